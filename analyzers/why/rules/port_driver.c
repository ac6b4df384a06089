/* port-driver: the link is down, no subnet manager has set it up, or a kernel driver is missing. */
#include "why/layers/verbs.h"

static void report_port(struct why *why, const struct process *process, const struct rdma_port *port,
                        enum severity severity, const struct call *failure)
{
    const struct rdma_device *device = process_rdma_device(process, port->device);
    struct finding finding = {.cause = CAUSE_PORT_DRIVER, .severity = severity, .confidence = CONFIRMED};
    finding.lost = device ? device_fabric(device) : FABRIC_VERBS;
    const struct interface *interface = process_interface(process, port->netdev);
    const bool is_ethernet = same_text(port->link_layer, "Ethernet");
    if (!is_ethernet && same_text(port->phys_state, "LinkUp") && !same_text(port->state, "DOWN")) {
        finding.summary = intern_printf("%s has a link, but no subnet manager has activated it.", port->name);
        finding.fix = "Start a subnet manager on the fabric (systemctl start opensm, or on a switch); sminfo shows "
                      "whether one answers.";
    } else if (is_ethernet && interface && !interface->up) {
        finding.summary = intern_printf("%s is down, because its interface %s is.", port->name, port->netdev);
        finding.fix = intern_printf("ip link set %s up", shell_word(port->netdev));
    } else {
        finding.summary = intern_printf("%s is down.", port->name);
        finding.fix =
            intern_printf("Check the cable and the switch port; ibstat %s shows the link.", shell_word(port->device));
    }
    struct finding *added = why_add_finding(why, process, &finding);
    finding_add_evidence(added, "%s: state %s, physical state %s", port->name, port->state, port->phys_state);
    if (failure)
        finding_add_evidence(added, "%s", call_describe(failure));
}

static void report_no_uverbs(struct why *why, const struct process *process, const struct rdma_device *device)
{
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){.cause = CAUSE_PORT_DRIVER,
                          .severity = loss_severity(why, process),
                          .confidence = CONFIRMED,
                          .lost = device_fabric(device),
                          .summary = intern_printf("%s.", obstacle_text(process, device)),
                          .fix = "modprobe ib_uverbs, and list it in /etc/modules-load.d so that it loads at boot."});
    finding_add_evidence(finding, "%s is in /sys/class/infiniband, but not in /sys/class/infiniband_verbs",
                         device->name);
}

static void report_adapter(struct why *why, const struct process *process, const struct adapter *adapter)
{
    static const struct {
        const char *kind, *modules;
        enum fabric fabric;
    } drivers[] = {
        {"EFA", "efa ib_uverbs", FABRIC_EFA},
        {"Omni-Path", "hfi1 ib_uverbs", FABRIC_OMNI_PATH},
        {"Mellanox", "mlx5_ib ib_uverbs", FABRIC_VERBS},
        {"InfiniBand", "ib_uverbs", FABRIC_VERBS},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(drivers); i++) {
        if (!same_text(adapter->kind, drivers[i].kind))
            continue;
        const char *modules = same_text(adapter->driver, "mlx4_core") ? "mlx4_ib ib_uverbs" : drivers[i].modules;
        struct finding *finding = why_add_finding(
            why, process,
            &(struct finding){.cause = CAUSE_PORT_DRIVER,
                              .severity = loss_severity(why, process),
                              .confidence = CONFIRMED,
                              .lost = drivers[i].fabric,
                              .summary =
                                  intern_printf("The host has an RDMA adapter (%s), but its RDMA driver is not loaded.",
                                                adapter->kind),
                              .fix = intern_printf("modprobe -a %s; if that fails, dmesg says why.", modules)});
        finding_add_evidence(finding, "PCI %s (%04x:%04x) has %s%s, and no entry in /sys/class/infiniband",
                             adapter->name, (unsigned)adapter->vendor, (unsigned)adapter->product,
                             *adapter->driver ? "the driver " : "no driver", adapter->driver);
    }
}

static void report_port_event(struct why *why, const struct process *process, const struct call *event)
{
    const char *device = call_detail(event, "device");
    const struct rdma_port *port = call_port(process, event);
    if (!device || !process_fact(process, "verbs-source", device))
        return;
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){.cause = CAUSE_PORT_DRIVER,
                          .severity = process_succeeded(process) ? SEVERITY_WARNING : SEVERITY_ERROR,
                          .confidence = CONFIRMED,
                          .summary = intern_printf("%s went down during the run.", port ? port->name : device),
                          .fix = "Check the cable and the switch port; dmesg has the time of each link change."});
    finding_add_evidence(finding, "%s", call_describe(event));
}

/* A program that is told which port to use looks at that one only, and gives up. */
static const struct rdma_port *only_port_queried(const struct process *process)
{
    const struct rdma_port *only = NULL;
    FOR_EACH_CALL(call, process, "ibv_query_port") {
        const struct rdma_port *port = call_port(process, call);
        if (!port || port_is_active(port))
            return NULL;
        only = port;
    }
    return only;
}

static void find_port_driver(struct why *why, const struct process *process)
{
    FOR_EACH_FAILED_CALL(call, process, FT_LAYER_VERBS) {
        const struct rdma_port *port = call_port(process, call);
        if (same_text(call->error, "IBV_EVENT_PORT_ERR")) {
            report_port_event(why, process, call);
        } else if (port && !port_is_active(port) && call->op->role != FT_ROLE_DISCOVER) {
            report_port(why, process, port, failure_severity(why, process), call);
            return;
        }
    }

    /* A spare port without a cable is normal, so with one usable port the others are no fault. */
    if (has_usable_device(process)) {
        const struct rdma_port *port = only_port_queried(process);
        if (port && loss_severity(why, process) == SEVERITY_ERROR)
            report_port(why, process, port, SEVERITY_ERROR, NULL);
        return;
    }
    FOR_EACH_OF(rdma_device, device, process)
        if (device_obstacle(process, device) == OBSTACLE_NO_UVERBS)
            report_no_uverbs(why, process, device);
    if (!active_port(process, NULL))
        FOR_EACH_OF(rdma_port, port, process)
            report_port(why, process, port, loss_severity(why, process), NULL);
    FOR_EACH_OF(adapter, adapter, process)
        report_adapter(why, process, adapter);
}
PROCESS_RULE(find_port_driver);
