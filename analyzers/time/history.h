/* Everything in a trace that has a time of its own: what a timeline can show. */
#ifndef HISTORY_H
#define HISTORY_H

#include "time/time.h"

struct happening {
    const struct process *process;
    uint16_t thread;
    const struct op *op;
    enum ft_kind kind;
    const struct site *site;   /* or NULL */
    uint64_t start_ns, end_ns; /* from the start of the run */
    uint64_t bytes;
    const char *peer;        /* see peer_name() */
    const struct call *call; /* a control call's or failure's details, or NULL */
    bool failed, unfinished;
};

/* Returns false to stop. */
typedef bool happening_visitor(const struct happening *happening, void *data);

/*
 * Visits a process's control calls, failures and unfinished calls, and then each operation of a `full` trace or the
 * slowest of a profile. `gaps` is for operations_note_gaps().
 */
void history_visit(const struct run *run, const struct process *process, happening_visitor *visit, void *data,
                   struct ranks *gaps);

#endif
