/* Signs of trouble that several rules look for. */
#ifndef SYMPTOMS_H
#define SYMPTOMS_H

#include "why/host.h"

/* Whether the process aborted, was killed or exited with an error. */
bool process_ended_badly(const struct process *process);

/* The MPI_Init that the process failed in or never left, or NULL. */
const struct call *unfinished_init(const struct process *process);

/* A fault is an error if the run did not finish, and otherwise a warning. */
enum severity severity_by_outcome(const struct why *why);

/* The first failed call whose name starts with `prefix` and whose error is in `errors` (between commas), or NULL. */
const struct call *failed_call(const struct process *process, const char *prefix, const char *errors);

/* The first logged line that has `text` and, unless it is NULL, `also`; or NULL. */
const struct log_line *logged_line(const struct process *process, const char *text, const char *also);

/* 'ucx logged "..." during ucp_init'. Interned. */
const char *log_describe(const struct log_line *line);

/* Adds all the host's processes to a finding. Returns it if it is new, as why_add_finding() does. */
struct finding *why_add_host_finding(struct why *why, const struct host *host, const struct finding *finding);

/* One of the host's processes, through which to read the host's facts. */
static inline const struct process *host_process(const struct host *host)
{
    return host->processes->pdata[0];
}

/* How much a port's counter rose during the run, or UNKNOWN_NUMBER. */
int64_t counter_rise(const struct process *process, const struct rdma_port *port, const char *counter);

/* A port's rate in Gb/s, or 0. */
double port_gigabits(const struct rdma_port *port);

/* The bytes that the process sent on an RDMA device, by the count of the layer that saw most. */
uint64_t bytes_sent_on_device(const struct process *process, const char *device);

/* Whether the trace is `fabtrace doctor`'s, which has no program and no traffic. */
bool is_doctor_run(const struct run *run);

/* Whether the host has no network at all. */
bool has_only_loopback(const struct process *process);

#endif
