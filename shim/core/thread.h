/* Operations, and the state that each thread records them in. */
#ifndef FT_THREAD_H
#define FT_THREAD_H

#include "core/compiler.h"
#include "events.h"
#include "histogram.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* The calls that a thread is inside: the innermost one's id, and above it their layer bits and FT_IN_CONTROL_CALL. */
typedef uint32_t ft_nesting;
enum { FT_NESTING_LAYER_SHIFT = 16 };

/* One function of a traced API. */
struct ft_op {
    _Atomic ft_nesting nesting; /* of a thread that is inside only this; its id is 0 until first recorded */
    uint8_t layer;
    uint8_t role;
    const char *name;
};

/* static struct ft_op send_op = FT_OP(MPI, SEND, "MPI_Send"); */
#define FT_OP(layer, role, name)                                                                         \
    {                                                                                                    \
        FT_LAYER_BIT(FT_LAYER_##layer) << FT_NESTING_LAYER_SHIFT, FT_LAYER_##layer, FT_ROLE_##role, name \
    }

struct ft_series {
    uintptr_t site;
    uint64_t tag; /* 0: free */
    struct ft_event_series *row;
    uint32_t *cell_offsets; /* by bucket, from the start of the journal; 0: none yet */
};

struct ft_traffic_slot {
    uint64_t key; /* 0: free */
    struct ft_event_traffic *row;
};

struct ft_sampler {
    uint32_t skip;   /* calls to leave untimed before the next timed one */
    uint16_t weight; /* how many calls that one stands for, less one */
    uint16_t taken;  /* samples so far, up to a limit */
};

enum { FT_SLOT_BITS = 11, FT_SERIES_SLOTS = 1 << FT_SLOT_BITS, FT_TRAFFIC_SLOTS = 1 << FT_SLOT_BITS };
enum { FT_SLOWEST_KEPT = 8 };

struct ft_thread {
    ft_nesting nesting;
    uint32_t call; /* the innermost control call that was kept; 0: none */
    struct ft_event_thread *row;
    char *journal;
    uint64_t notable_ns;    /* an operation at least this long is among the slowest; 0 in `full` mode */
    uint64_t next_point_ns; /* when the timeline is due another point */
    uint32_t random;
    uint16_t index;
    bool full;
    struct ft_profile *profile; /* what only the slow paths need */
    struct ft_operations *operations;
    struct ft_thread *next_idle;
    struct ft_sampler samplers[FT_MAX_OPS];
    struct ft_series series[FT_SERIES_SLOTS];
    struct ft_traffic_slot traffic[FT_TRAFFIC_SLOTS];
};

/* NULL until the thread records something, and while it is quiet. */
FT_SHARED FT_THREAD_LOCAL struct ft_thread *ft_current_thread;

FT_COLD struct ft_thread *ft_prepare(struct ft_op *op);

/* This thread's state even while it is quiet, or NULL. */
struct ft_thread *ft_own_thread(void);

/* The operation that has been given `id`. */
struct ft_op *ft_op_with_id(uint16_t id);

/* For the recorder: before any thread records, at exit, and in a forked child. */
void ft_threads_start(void);
void ft_threads_finish(void);
void ft_threads_forget(void);

/* Whether any thread that has recorded something is still running. */
bool ft_threads_alive(void);

FT_INLINE ft_nesting ft_op_nesting(struct ft_op *op)
{
    return atomic_load_explicit(&op->nesting, memory_order_relaxed);
}

FT_INLINE uint16_t ft_op_id(struct ft_op *op)
{
    return (uint16_t)ft_op_nesting(op);
}

/* This thread's state, with `op` known to the trace, or NULL if `op` is not being recorded. Starts the recorder. */
FT_INLINE struct ft_thread *ft_thread_for(struct ft_op *op)
{
    struct ft_thread *thread = ft_current_thread;
    return FT_LIKELY(thread && ft_op_id(op)) ? thread : ft_prepare(op);
}

/* The layer bits of the calls that this thread is inside, with FT_IN_CONTROL_CALL. */
FT_INLINE unsigned ft_enclosing(void)
{
    const struct ft_thread *thread = ft_current_thread;
    return thread ? thread->nesting >> FT_NESTING_LAYER_SHIFT : 0;
}

/* Whether this thread is inside a call of `layer`: how a layer keeps its library's calls to itself uncounted. */
FT_INLINE bool ft_inside(enum ft_layer layer)
{
    return ft_enclosing() & FT_LAYER_BIT(layer);
}

#endif
