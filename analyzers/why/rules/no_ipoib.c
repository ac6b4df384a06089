/* no-ipoib: the port is active, but the RDMA connection manager finds devices by IP address, and it has none. */
#include "why/layers/verbs.h"

static const struct call *failed_on_address(const struct process *process)
{
    static const char *const calls[] = {"rdma_bind_addr", "rdma_resolve_addr", "rdma_create_ep", NULL};
    FOR_EACH_FAILED_CALL(call, process, FT_LAYER_RDMACM)
        if (g_strv_contains(calls, call->op->name) || same_text(call->error, "RDMA_CM_EVENT_ADDR_ERROR"))
            return call;
    return NULL;
}

static const char *fix_for(const struct rdma_port *port, const struct interface *interface)
{
    if (!interface && same_text(port->link_layer, "InfiniBand"))
        return "modprobe ib_ipoib, and give the new interface an address. In a container, use the host's network.";
    if (!interface)
        return "Move the port's interface into the job's network namespace, or use the host's network.";
    return intern_printf("ip link set %s up && ip address add ADDRESS/PREFIX dev %s, on every host.",
                         shell_word(interface->name), shell_word(interface->name));
}

static void find_no_ipoib(struct why *why, const struct process *process)
{
    const struct rdma_port *port = port_lacking_address(process);
    if (!port || used_rdma(why, process))
        return;
    /* libfabric's verbs provider may not even try, when it finds no interface to try with. */
    const struct call *call = failed_on_address(process);
    if (!call && (!uses_layer(process, FT_LAYER_LIBFABRIC) || blocking_failure(process, NULL)))
        return;

    const struct interface *interface = process_interface(process, port->netdev);
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){.cause = CAUSE_NO_IPOIB,
                          .severity = loss_severity(why, process),
                          .confidence = CONFIRMED,
                          .lost = FABRIC_VERBS,
                          .summary = intern_printf("%s is active, but has no IP address, which the RDMA connection "
                                                   "manager needs.",
                                                   port->name),
                          .fix = fix_for(port, interface)});
    if (interface)
        finding_add_evidence(finding, "its interface %s %s", interface->name,
                             interface->up ? "has no address that is not link-local" : "is down");
    else
        finding_add_evidence(finding, "it has no network interface");
    if (call)
        finding_add_evidence(finding, "%s", call_describe(call));
}
PROCESS_RULE(find_no_ipoib);
