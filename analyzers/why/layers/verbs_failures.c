/* Reading failed calls, and weighing what they cost. */
#include "why/layers/nccl.h"
#include "why/layers/verbs.h"

#include <string.h>

bool process_succeeded(const struct process *process)
{
    return process->state == PROCESS_EXITED && process->status.exit_status == 0;
}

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
    FOR_EACH_POINTER(const struct path, path, why->paths)
        if ((path->fabric == FABRIC_TCP || path->fabric == FABRIC_UDP) && ranks_contain(&path->ranks, process->rank) &&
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

const char *call_detail(const struct call *call, const char *key)
{
    const char *value = detail(call->arguments, key);
    return value ? value : detail(call->results, key);
}

int64_t call_number(const struct call *call, const char *key)
{
    return detail_number(call->arguments, key, detail_number(call->results, key, UNKNOWN_NUMBER));
}

const struct rdma_device *call_device(const struct process *process, const struct call *call)
{
    const char *name = call_detail(call, "device");
    return name ? process_rdma_device(process, name) : NULL;
}

enum fabric call_fabric(const struct process *process, const struct call *call)
{
    const struct rdma_device *device = call_device(process, call);
    return device && device_fabric(device) == FABRIC_EFA ? FABRIC_EFA : FABRIC_VERBS;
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

const struct call *next_failed_call(const struct process *process, enum ft_layer layer, guint *position)
{
    while (*position < process->calls->len) {
        const struct call *call = process->calls->pdata[(*position)++];
        if (call->failed && call->op->layer == layer)
            return call;
    }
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

uint64_t successes_of(const struct process *process, const char *part)
{
    uint64_t calls = 0;
    uint64_t failures = 0;
    FOR_EACH(const struct usage, usage, process->usage)
        if (usage->series->kind == FT_KIND_CALL && is_verb_with(usage->series->op, part))
            calls += usage->count;
    FOR_EACH(const struct failure, failure, process->failures)
        if (is_verb_with(failure->op, part))
            failures += failure->count;
    return calls > failures ? calls - failures : 0;
}
