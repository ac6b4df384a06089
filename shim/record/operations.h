/* `full` mode: each thread's stream of per-operation events. */
#ifndef FT_OPERATIONS_H
#define FT_OPERATIONS_H

#include "core/thread.h"

/* NULL when out of memory. */
struct ft_operations *ft_operations_new(unsigned thread);

/* Appends an event, or counts it as lost. May change its `end_ns` and `slot`. */
void ft_operations_add(struct ft_operations *operations, struct ft_event_operation *event);

void ft_operations_trim(struct ft_operations *operations);

/* For the writer: saves the packets that are full, and once the process is ending, the others. 0 or -errno. */
int ft_operations_save(void);
void ft_operations_include_open_packets(void);

void ft_operations_forget(void);

/* How many of the process's lost events were operations that did not reach these streams. */
uint64_t ft_operations_lost(void);

#endif
