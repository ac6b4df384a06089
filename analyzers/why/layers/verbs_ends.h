/* Finding the other end of a queue pair among the run's processes, by the address that a failed call names. */
#ifndef WHY_VERBS_ENDS_H
#define WHY_VERBS_ENDS_H

#include "why/layers/verbs.h"

/* How a process set up its paths from one port: a `verbs-source` fact. */
struct end {
    const struct process *process;
    const struct rdma_port *port; /* or NULL */
    const char *details;
};

/* A failed completion or connection, with what is known of its peer. */
struct broken_path {
    const struct process *process;
    const struct call *call;
    const struct rdma_port *port; /* or NULL */
    const char *source, *peer;    /* addresses, or NULL */
    GArray *peers;                /* struct end: those at the peer's address, in other processes if there are any */
};

/* Calls `judge` for each failed verbs call that names a peer, until it returns true for that process. */
void for_each_broken_path(struct why *why, bool (*judge)(struct why *why, const struct broken_path *path));

/* Whether the peer never answered: the path could not be set up, or timed out before its first completion. */
bool never_answered(const struct broken_path *path);

/* Whether the peer was traced, and every process at its address outlived the failure. */
bool peer_was_alive(const struct why *why, const struct broken_path *path);

/* Whether `process` may still have been running at `time`, a host_time(). */
bool may_have_lived_until(const struct process *process, int64_t time);

bool is_roce(const struct broken_path *path);

#endif
