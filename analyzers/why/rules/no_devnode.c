/* no-devnode: sysfs lists the device, but its node under /dev/infiniband is missing or forbidden. */
#include "why/layers/verbs.h"

#include <errno.h>

static const char *fix_for(const char *path, bool missing)
{
    if (missing)
        return "In a container, pass the nodes in (docker run --device /dev/infiniband; in Kubernetes, request the "
               "RDMA or EFA resource). On a host, have udev create them: udevadm trigger.";
    return intern_printf("chmod 666 %s, as rdma-core's udev rules do; in a container or a Slurm job, also allow it in "
                         "the device cgroup.",
                         shell_word(path));
}

static struct finding *report(struct why *why, const struct process *process, const struct device_node *node,
                              enum fabric lost, const char *summary)
{
    const bool missing = same_text(node->error, "ENOENT");
    struct finding *finding = why_add_finding(why, process,
                                              &(struct finding){.cause = CAUSE_NO_DEVNODE,
                                                                .severity = loss_severity(why, process),
                                                                .confidence = CONFIRMED,
                                                                .lost = lost,
                                                                .summary = summary,
                                                                .fix = fix_for(node->name, missing)});
    if (missing || !*node->mode)
        finding_add_evidence(finding, "%s: %s, although sysfs lists the device", node->name, node->error);
    else
        finding_add_evidence(finding, "%s: %s; its mode is %s, its owner %" G_GINT64_FORMAT, node->name, node->error,
                             node->mode, node->uid);
    return finding;
}

static const struct call *refused_open(const struct process *process, const struct rdma_device *device)
{
    FOR_EACH_CALL(call, process, "ibv_open_device")
        if (call->failed && (call->code == EACCES || call->code == EPERM || call->code == ENOENT) &&
            detail_is(call->arguments, "device", device->name))
            return call;
    return NULL;
}

static void check_connection_manager(struct why *why, const struct process *process)
{
    const struct device_node *node = process_device_node(process, "/dev/infiniband/rdma_cm");
    if (!node || !*node->error || used_rdma(why, process) || !active_port_of_fabric(process, FABRIC_VERBS))
        return;
    FOR_EACH_FAILED_CALL(call, process, FT_LAYER_RDMACM) {
        const char *summary = same_text(node->error, "ENOENT")
                                  ? "The RDMA connection manager's device node is missing: it was not passed in, or "
                                    "rdma_ucm is not loaded."
                                  : "The RDMA connection manager's device node is forbidden to the process.";
        finding_add_evidence(report(why, process, node, FABRIC_VERBS, summary), "%s", call_describe(call));
        return;
    }
}

static void find_no_devnode(struct why *why, const struct process *process)
{
    /* A container is often given only some of the host's devices. */
    const bool has_another = has_usable_device(process);
    FOR_EACH_OF(rdma_device, device, process) {
        const struct call *refused = refused_open(process, device);
        if (device_obstacle(process, device) != OBSTACLE_NO_NODE || (has_another && !refused))
            continue;
        struct finding *finding = report(why, process, uverbs_node(process, device), device_fabric(device),
                                         intern_printf("%s.", obstacle_text(process, device)));
        if (refused)
            finding_add_evidence(finding, "%s", call_describe(refused));
    }
    if (has_another)
        check_connection_manager(why, process);
}
PROCESS_RULE(find_no_devnode);
