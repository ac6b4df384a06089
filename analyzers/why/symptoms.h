/* Signs of trouble that several rules look for. */
#ifndef SYMPTOMS_H
#define SYMPTOMS_H

#include "why/host.h"

/* Whether the process exited with status 0; whether it aborted, was killed or exited otherwise. A running one is
 * neither. */
bool process_succeeded(const struct process *process);
bool process_ended_badly(const struct process *process);

bool all_succeeded(const struct run *run);

/* Whether MPI_Init or one of its kin returned successfully. */
bool mpi_initialised(const struct process *process);

/* The MPI_Init that the process failed in or never left, or NULL. */
const struct call *unfinished_init(const struct process *process);

/* A fault is an error if the run did not finish, and otherwise a warning. */
enum severity severity_by_outcome(const struct why *why);

/* The same by one process: an error if it ended badly. */
enum severity severity_by_exit(const struct process *process);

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

#endif
