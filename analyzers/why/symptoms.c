#include "why/symptoms.h"

#include <string.h>

bool process_succeeded(const struct process *process)
{
    return process->state == PROCESS_EXITED && process->status.exit_status == 0;
}

bool process_ended_badly(const struct process *process)
{
    return process->state == PROCESS_ABORTED || process->state == PROCESS_VANISHED ||
           (process->state == PROCESS_EXITED && process->status.exit_status != 0);
}

bool all_succeeded(const struct run *run)
{
    FOR_EACH_POINTER(const struct process, process, run->processes)
        if (!process_succeeded(process))
            return false;
    return true;
}

bool mpi_initialised(const struct process *process)
{
    return call_succeeded(process_call_with_role(process, FT_ROLE_INIT));
}

const struct call *unfinished_init(const struct process *process)
{
    const struct call *init = process_call_with_role(process, FT_ROLE_INIT);
    return init && !call_succeeded(init) ? init : NULL;
}

enum severity severity_by_outcome(const struct why *why)
{
    return why->run->outcome == OUTCOME_FINISHED ? SEVERITY_WARNING : SEVERITY_ERROR;
}

enum severity severity_by_exit(const struct process *process)
{
    return process_ended_badly(process) ? SEVERITY_ERROR : SEVERITY_WARNING;
}

int64_t counter_rise(const struct process *process, const struct rdma_port *port, const char *counter)
{
    int64_t start = UNKNOWN_NUMBER;
    int64_t end = UNKNOWN_NUMBER;
    FOR_EACH(const struct fact, fact, process->host->facts) {
        if (fact->subject != port->name || !same_text(fact->topic, "port-counters"))
            continue;
        const int64_t value = detail_number(fact->details, counter, UNKNOWN_NUMBER);
        if (detail_is(fact->details, "when", "end"))
            end = value;
        else if (start == UNKNOWN_NUMBER)
            start = value;
    }
    return start >= 0 && end >= start ? end - start : UNKNOWN_NUMBER;
}

double port_gigabits(const struct rdma_port *port)
{
    const double rate = g_ascii_strtod(port->rate, NULL);
    return rate > 0 ? rate : 0;
}

/* Layers add to a device's name: "mlx5_0:1", "rdmap0s6-rdm". */
static bool names_device(const char *text, const char *device)
{
    return g_str_has_prefix(text, device) && !g_ascii_isalnum(text[strlen(device)]);
}

uint64_t bytes_sent_on_device(const struct process *process, const char *device)
{
    uint64_t bytes[FT_LAYER_COUNT] = {0};
    uint64_t most = 0;
    FOR_EACH(const struct ft_event_traffic, row, process->traffic) {
        const struct channel *channel = row->channel ? process_channel(process, row->channel) : NULL;
        if (channel && names_device(channel->device, device)) {
            bytes[channel->layer] += row->sent_bytes;
            most = MAX(most, bytes[channel->layer]);
        }
    }
    return most;
}

bool is_doctor_run(const struct run *run)
{
    return same_text(run->program, "fabtrace") && process_fact(run->processes->pdata[0], "doctor", NULL);
}
