/* The connection manager carries no traffic of its own; it only fails. */
#include "why/layer.h"
#include "why/layers/verbs.h"

static bool is_probing(const struct why *why, const struct process *process, const struct failure *failure,
                       const struct call *example)
{
    /* Both ends disconnect, and the second finds nothing to do. */
    if (same_text(failure->op->name, "rdma_disconnect"))
        return true;
    if (failure_severity(why, process) == SEVERITY_NOTE)
        return true;
    if (!example || !example->inside || g_str_has_prefix(failure->error, "RDMA_CM_EVENT_"))
        return false;

    /* Libraries try every interface of the host, and try even where there is no device. */
    if (!process_rdma_device(process, NULL))
        return true;
    return has_usable_device(process) && !port_lacking_address(process) &&
           (same_text(failure->op->name, "rdma_bind_addr") || used_rdma(why, process));
}

const struct why_layer why_layer_RDMACM = {.is_probing = is_probing};
