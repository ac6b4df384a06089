/* The per-operation events of a `full` trace, read a packet at a time. */
#ifndef OPERATIONS_H
#define OPERATIONS_H

#include "trace/model.h"

struct operations;

/* One thread's operations, in the order they ended. Empty if it has none. Holds no descriptor between reads. */
struct operations *operations_open(const struct process *process, const struct thread *thread);

/* The next one, valid until the next call, or NULL. Resolve its ids with process_op() and process_site(). */
const struct ft_event_operation *operations_next(struct operations *operations);

/* Whether the stream was missing, or ended in damage or before the thread's last operation. */
bool operations_incomplete(const struct operations *operations);

void operations_free(struct operations *operations);
DEFINE_AUTO(operations)

/* Where that thread's stream is, if it has one. */
char *operations_path(const struct process *process, const struct thread *thread);

#endif
