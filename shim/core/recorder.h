/* The recorder's life: it starts at the first call into a fabric and ends with the process. */
#ifndef FT_RECORDER_H
#define FT_RECORDER_H

#include "core/compiler.h"
#include "vocabulary.h"

#include <stdbool.h>

/* Whether the user's settings let `layer` be traced. Starts nothing. */
bool ft_layer_enabled(enum ft_layer layer);

/* Starts the recorder if need be. True if it is recording. A layer's first operation does this by itself. */
bool ft_start(void);

/* Whether this process is using a fabric and being recorded. The sockets and system layers never start it. */
bool ft_recording(void);

/* True in one process of the launch on each host, which records what is true of the whole host. */
bool ft_first_on_host(void);

/* Replaces the rank and size that the launcher's variables gave. */
void ft_set_rank(int rank, int size);

/* Operations made while paused are recorded apart, and left out of times. */
void ft_pause(bool paused);

/* Marks the process as aborting and saves its trace. For a call that will not return, such as MPI_Abort. */
void ft_aborting(int status);

/* The same for an ending that may come from a signal handler or a damaged heap, so no hook runs. */
void ft_dying(enum ft_ending ending, int status);

/* Between these two, this thread's calls into libraries are the shim's own and go unrecorded. They nest. */
void ft_quiet_begin(void);
void ft_quiet_end(void);

enum ft_moment {
    FT_AT_START,     /* on the program's thread, once recording; again in a forked child that records */
    FT_AT_HEARTBEAT, /* on the recorder's thread, about every half second, while the program's threads run */
    FT_AT_END,       /* at exit or MPI_Abort, on that thread, before the trace is closed */
    FT_AT_FORK,      /* in the child, which has one thread: release locks and forget rows, which are the parent's */
};

struct ft_hook {
    enum ft_moment moment;
    void (*run)(void);
};

/* Has `function` run at `moment`, quietly. Order is not defined. */
#define FT_HOOK(moment, function)                                                                                   \
    static const struct ft_hook ft_hook_##moment##_##function = {moment, function};                                 \
    static const struct ft_hook *const ft_listed_##moment##_##function __attribute__((used, section("ft_hooks"))) = \
        &ft_hook_##moment##_##function

#endif
