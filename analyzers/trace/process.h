/* Reading one process from its profile stream. Private to trace/. */
#ifndef PROCESS_H
#define PROCESS_H

#include "trace/series.h"

/* Of a process, and of a host: twice what the shim writes. */
enum { MAX_FACTS = 8192 };

struct numbered_channel {
    unsigned id;
    struct channel channel;
};

struct mapping {
    uint64_t start, end, bias;
    const struct module *module;
};

/*
 * Reads the process and adds its series to `subtotals`; several threads may do so at once. What is true of its
 * host is left in `*host_facts`. NULL if not even its identity can be read.
 */
struct process *process_read(struct subtotals *subtotals, const char *path, GArray **host_facts, GError **error);
void process_free(struct process *process);

/* Reads only the identity and the status. */
bool process_peek(const char *path, struct ft_event_process *identity, struct ft_event_status *status, GError **error);

/* process_site() as of when the first `known` modules had been recorded. */
const struct site *process_site_among(const struct process *process, uint64_t return_address, guint known);

#endif
