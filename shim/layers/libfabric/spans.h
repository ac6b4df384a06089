/* Beginning the span of a libfabric data call. */
#ifndef FT_OFI_SPANS_H
#define FT_OFI_SPANS_H

#include "record/span.h"

/* For the general path of a wrapper, so that the short one saves no registers for it. */
#define OFI_OUT_OF_LINE __attribute__((noinline))
#define OFI_UNPACK(...) __VA_ARGS__

#define OFI_NO_TRANSFER (&(struct ft_transfer){.peer = FT_PEER_NONE})

/* Begins a span, unless libfabric is calling itself. */
FT_INLINE bool ofi_span_begin(struct ft_span *span, struct ft_op *op, uintptr_t site, enum ft_timing timing)
{
    return !ft_inside(FT_LAYER_LIBFABRIC) && ft_span_begin(span, op, site, timing);
}

FT_INLINE struct ft_span ofi_quick_span(struct ft_thread *thread, uint16_t op, uintptr_t site, ft_nesting outer,
                                        enum ft_timing timing)
{
    return (struct ft_span){.thread = thread, .site = outer ? 0 : site, .outer = outer, .op = op, .timing = timing};
}

/*
 * The same for the usual call, which is not the first and is not in the timed sample, so that the compiler can leave
 * out all that deals with those. False, with nothing changed, for any other.
 */
FT_INLINE bool ofi_quick_begin(struct ft_span *span, struct ft_op *op, uintptr_t site, enum ft_timing timing)
{
    const ft_nesting inside = FT_LAYER_BIT(FT_LAYER_LIBFABRIC) << FT_NESTING_LAYER_SHIFT;
    struct ft_thread *thread = ft_current_thread;
    const uint16_t id = ft_op_id(op);
    if (FT_UNLIKELY(timing == FT_TIME_ALWAYS || !thread || (thread->nesting & inside) || !thread->samplers[id].skip))
        return false;
    thread->samplers[id].skip--;
    const ft_nesting outer = thread->nesting;
    *span = ofi_quick_span(thread, id, site, outer, timing);
    thread->nesting = (outer & ~(ft_nesting)UINT16_MAX) | inside | id;
    if (timing == FT_TIME_POST)
        span->start_ns = ft_now();
    if (!outer) {
        struct ft_event_thread *row = thread->row;
        row->op = id;
        row->site = site;
        row->state = FT_THREAD_INSIDE;
    }
    return true;
}

#endif
