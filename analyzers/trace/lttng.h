/* The parts of lttng_convert(). */
#ifndef LTTNG_H
#define LTTNG_H

#include "codec.h"
#include "trace/support.h"

/* Puts processes' streams back together from LTTng's per-CPU ones, where rows come many times and events may lack. */
struct assembly;

/* Runs go into `folder`. */
struct assembly *assembly_new(const char *folder);

/* Event `number` of a process's profile stream. It replaces what came with that number before. */
void assembly_add_record(struct assembly *assembly, uint64_t process, uint32_t number, const struct ft_record *record);
void assembly_add_operation(struct assembly *assembly, uint64_t process, uint16_t thread,
                            const struct ft_event_operation *operation);

void assembly_set_operations_sent(struct assembly *assembly, uint64_t process, uint64_t count);

/* Events that LTTng discarded. It does not say whose they were. */
void assembly_add_lost(struct assembly *assembly, uint64_t events);

/* Writes what is left, and frees the assembly. */
bool assembly_finish(struct assembly *assembly, GError **error);

/* The same text for folders that hold parts of one trace (rotations, snapshots); NULL if `folder` is not CTF. */
char *lttng_trace_group(const char *folder);

/* Feeds the fabtrace events of one trace, whose parts are `folders` (char *), to the assembly in time order. */
bool lttng_read(const GPtrArray *folders, struct assembly *assembly, GError **error);

#endif
