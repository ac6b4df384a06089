#include "why/symptoms.h"

enum { BUSY_BYTES = 1 << 20 };

/* With less of the busy link's capacity in use, a second link would gain little. */
static const double telling_share = 0.25;

static uint64_t bytes_of_host(const struct host *host, const struct rdma_device *device)
{
    uint64_t bytes = 0;
    FOR_EACH_POINTER(const struct process, process, host->processes)
        bytes += bytes_sent_on_device(process, device->name);
    return bytes;
}

static bool are_alike(const struct process *process, const struct rdma_device *a, const struct rdma_device *b)
{
    const struct rdma_port *first = active_port(process, a->name);
    const struct rdma_port *second = active_port(process, b->name);
    return first && second && a->driver == b->driver && a->product == b->product &&
           first->link_layer == second->link_layer && first->rate == second->rate;
}

static const struct setting *restricting_setting(const struct process *process)
{
    static const char *const names[] = {"UCX_NET_DEVICES", "FI_VERBS_IFACE", "FI_VERBS_DEVICE_NAME",
                                        "FI_EFA_IFACE",    "NCCL_IB_HCA",    "OMPI_MCA_btl_openib_if_include",
                                        "MV2_IBA_HCA",     "PSM3_NIC",       NULL};
    return first_user_setting(process, names);
}

static void check_host(struct why *why, const struct host *host)
{
    const struct process *process = host_process(host);
    const struct rdma_device *busiest = NULL;
    uint64_t most = BUSY_BYTES - 1;
    FOR_EACH_OF(rdma_device, device, process) {
        const uint64_t bytes = bytes_of_host(host, device);
        if (bytes > most) {
            busiest = device;
            most = bytes;
        }
    }
    g_autoptr(GString) idle = g_string_new(NULL);
    FOR_EACH_OF(rdma_device, device, process)
        if (busiest && are_alike(process, busiest, device) && bytes_of_host(host, device) == 0)
            g_string_append_printf(idle, "%s%s", idle->len ? ", " : "", device->name);
    if (!busiest || idle->len == 0)
        return;

    /* Bits a nanosecond are gigabits a second. */
    const double gigabits = (double)most * CHAR_BIT / (double)MAX(why->run->duration_ns, 1);
    const struct rdma_port *port = active_port(process, busiest->name);
    const struct setting *setting = restricting_setting(process);
    struct finding *finding = why_add_host_finding(
        why, host,
        &(struct finding){
            .cause = CAUSE_IDLE_RAILS,
            .severity = gigabits >= telling_share * port_gigabits(port) ? SEVERITY_WARNING : SEVERITY_NOTE,
            .confidence = CONFIRMED,
            .summary =
                intern_printf("%s carried nothing, while %s, of the same kind, was in use.", idle->str, busiest->name),
            .fix = setting ? intern_printf("If they reach the same hosts, add them to %s.", setting_describe(setting))
                           : "If they reach the same hosts, spread the ranks over the adapters (UCX_NET_DEVICES or "
                             "FI_VERBS_IFACE for each rank), or stripe large messages: UCX_MAX_RNDV_RAILS=2.",
        });
    finding_add_evidence(finding, "on %s, %s sent %s: %.2g Gb/s over the run, on a link of %s", host->name,
                         busiest->name, format_bytes(most), gigabits, port->rate);
}

static void idle_rails(struct why *why)
{
    FOR_EACH_POINTER(const struct host, host, why->run->hosts)
        check_host(why, host);
}
RUN_RULE(idle_rails);
