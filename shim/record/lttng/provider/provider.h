/*
 * What libfabtrace-lttng.so offers the shim. It is a library apart because it needs liblttng-ust, which the shim must
 * neither depend on nor bring into a process unless a session daemon runs.
 */
#ifndef FT_PROVIDER_H
#define FT_PROVIDER_H

#include "events.h"

#include <stdbool.h>

#define FT_PROVIDER_FILE "libfabtrace-lttng.so"
#define FT_PROVIDER_SYMBOL "fabtrace_lttng_provider"

/* LTTng's streams are per CPU, so each event says whose it is. A row is sent again, with its number, as it changes. */
struct ft_origin {
    uint64_t process;
    uint64_t time_ns;
    uint32_t number; /* of the event in its process's profile stream, from 0 */
    uint16_t thread;
};

struct ft_provider {
    const char *version; /* FT_VERSION: it and the shim share structs */

    /* Whether a session wants the profile, or at least the event that begins it. */
    bool (*enabled)(void);
    void (*profile_event)(const struct ft_origin *origin, unsigned id, const union ft_event *event);

    /* False if no session wants operations. */
    bool (*operation)(uint64_t process, uint16_t thread, const struct ft_event_operation *event);

    /* How many were sent so far. LTTng's own count misses those that it overwrote, or discarded last. */
    void (*operations_sent)(uint64_t process, uint64_t count);

    /* Calls `real_close` unless the descriptor is liblttng-ust's, which aborts when it loses one. */
    int (*close)(int descriptor, int (*real_close)(int descriptor));
};

#endif
