/* The LTTng-UST sink: it replays the journal through tracepoints, beside the built-in writer. */
#ifndef FT_SINK_H
#define FT_SINK_H

#include "core/compiler.h"
#include "record/lttng/provider/provider.h"

#include <stdatomic.h>

/* NULL unless this process records and a session daemon's socket was there when it began to. */
FT_SHARED const struct ft_provider *_Atomic ft_lttng_provider;

/* Sends what has been appended to the journal since the last call. Keeps errno. */
void ft_lttng_catch_up(void);

/*
 * Sends the whole journal in its last state. `at_once`: the process is about to end without destructors, so its other
 * threads are kept out of tracepoints. Safe in a signal handler.
 */
void ft_lttng_finish(bool at_once);

/* Sends one operation of `full` mode. Only where ft_lttng_provider is set. */
void ft_lttng_operation(uint16_t thread, const struct ft_event_operation *event);

/* close(), which spares the descriptors of liblttng-ust once that is loaded. */
int ft_lttng_close(int descriptor, int (*real_close)(int descriptor));

#endif
