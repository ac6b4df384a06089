/* Reading failed calls, and weighing what they cost. */
#include "why/layers/nccl.h"
#include "why/layers/verbs.h"

#include <string.h>

bool used_rdma(const struct why *why, const struct process *process)
{
    static const enum fabric fabrics[] = {FABRIC_VERBS, FABRIC_EFA, FABRIC_DAPL, FABRIC_CXI, FABRIC_OMNI_PATH};
    for (size_t i = 0; i < G_N_ELEMENTS(fabrics); i++)
        if (why_used(why, process, fabrics[i]))
            return true;
    return false;
}

bool fell_back(const struct why *why, const struct process *process)
{
    FOR_EACH_POINTER(const struct path, path, why_share(why, process)->paths)
        if (is_ip_fabric(path->fabric) &&
            (path->decided_by == DECIDED_FALLBACK || (path->decided_by != DECIDED_SETTING && !used_rdma(why, process))))
            return true;
    return false;
}

enum severity loss_severity(const struct why *why, const struct process *process)
{
    if (fell_back(why, process))
        return SEVERITY_WARNING;
    if (why_path_of(why, process, SCOPE_WITHIN_HOST) || why_path_of(why, process, SCOPE_BETWEEN_HOSTS))
        return SEVERITY_NOTE;
    if (!process_succeeded(process))
        return SEVERITY_ERROR;
    /* A tool that only looks at the devices wants to know; a job that needed no network lost nothing. */
    return why->run->mpi || collective_library(process) ? SEVERITY_NOTE : SEVERITY_WARNING;
}

enum severity failure_severity(const struct why *why, const struct process *process)
{
    /* A collective library that gives up has used sockets too, to meet the other ranks. */
    if (fell_back(why, process) && !collective_library(process))
        return SEVERITY_WARNING;
    return process_succeeded(process) ? loss_severity(why, process) : SEVERITY_ERROR;
}

const struct rdma_device *call_device(const struct process *process, const struct call *call)
{
    const char *name = call_detail(call, "device");
    return name ? process_rdma_device(process, name) : NULL;
}

enum fabric call_fabric(const struct process *process, const struct call *call)
{
    return verbs_fabric(call_device(process, call));
}

const struct rdma_port *call_port(const struct process *process, const struct call *call)
{
    return numbered_port(process, call_detail(call, "device"), call_number(call, "port"));
}

const struct rdma_port *numbered_port(const struct process *process, const char *device, int64_t number)
{
    FOR_EACH_OF(rdma_port, port, process)
        if (same_text(port->device, device) && port->number == number)
            return port;
    return NULL;
}

bool is_completion(const struct call *call)
{
    return g_str_has_prefix(call->error, "IBV_");
}

static bool is_verb_with(const struct op *op, const char *part)
{
    return op->layer == FT_LAYER_VERBS && strstr(op->name, part);
}

uint64_t verbs_successes(const struct process *process, const char *part)
{
    return count_successes(process, is_verb_with, part);
}
