/* The per-operation events of a `full` trace, read a packet at a time. */
#ifndef OPERATIONS_H
#define OPERATIONS_H

#include "trace/model.h"
#include "trace/ranks.h"

struct operations;

/* One thread's operations, in the order they ended. Empty if it has none. Holds no descriptor between reads. */
struct operations *operations_open(const struct process *process, const struct thread *thread);

/* The next one, valid until the next call, or NULL. Resolve its ids with process_op() and process_site(). */
const struct ft_event_operation *operations_next(struct operations *operations);

/*
 * Adds the process's rank to `gaps` if the stream was missing, or ended in damage or before the thread's last
 * operation. Lost events do not count: the run has a note on those already.
 */
void operations_add_gap(const struct operations *operations, struct ranks *gaps);

/* Adds a note on those ranks to the run, and clears them. */
void operations_note_gaps(struct run *run, struct ranks *gaps);

void operations_free(struct operations *operations);
DEFINE_AUTO(operations)

/* Where that thread's stream is, if it has one. */
char *operations_path(const struct process *process, const struct thread *thread);

#endif
