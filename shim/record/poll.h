/*
 * The short path of a poll that is outside the timed sample, and whose site has found nothing before.
 *
 *     struct ft_poll poll;
 *     if (!ft_poll_begin(&poll, &poll_op, FT_CALLER))
 *         return general_poll(..., FT_CALLER);    // FT_OUT_OF_LINE, with ft_span_begin()
 *     const int found = next(...);
 *     if (!found)
 *         ft_poll_end_empty(&poll);
 *     else
 *         ...                                     // ends `poll.span` like any other
 */
#ifndef FT_POLL_H
#define FT_POLL_H

#include "record/span.h"

struct ft_poll {
    struct ft_span span;
    uint64_t *empty_count;
};

/* False, with nothing changed, for any other poll. `outer` is the thread's nesting. */
FT_INLINE bool ft_poll_begin_in(struct ft_poll *poll, struct ft_thread *thread, ft_nesting outer, struct ft_op *op,
                                uintptr_t site)
{
    const ft_nesting own = ft_op_nesting(op);
    const struct ft_key key = {outer ? 0 : site, (uint16_t)own, (uint16_t)outer, FT_KIND_EMPTY};
    const uint64_t tag = ft_series_tag(&key, FT_NO_TRANSFER);
    const struct ft_series *series = ft_series_home(thread, key.site, tag);
    if (!ft_series_is(series, key.site, tag) || !ft_sampler_skips(thread, key.op))
        return false;
    poll->empty_count = &series->row->count;
    ft_span_enter(&poll->span, thread, outer, own, site, FT_TIME_SAMPLED, 0);
    return true;
}

FT_INLINE bool ft_poll_begin(struct ft_poll *poll, struct ft_op *op, uintptr_t site)
{
    struct ft_thread *thread = ft_current_thread;
    return FT_LIKELY(thread) && ft_poll_begin_in(poll, thread, thread->nesting, op, site);
}

FT_INLINE void ft_poll_end_empty(const struct ft_poll *poll)
{
    struct ft_thread *thread = poll->span.thread;
    ++*poll->empty_count;
    thread->nesting = poll->span.outer;
    if (FT_LIKELY(!poll->span.outer))
        thread->row->state = FT_THREAD_POLLING;
}

#endif
