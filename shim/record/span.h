/*
 * Data calls: counted and timed into the thread's profile, with no lock, system call or allocation on the usual path.
 *
 *     struct ft_span span;
 *     if (!ft_span_begin(&span, &send_op, FT_CALLER, FT_TIME_ALWAYS))
 *         return next(...);
 *     const int result = next(...);
 *     ft_span_end(&span, &(struct ft_transfer){.bytes = size, .peer = rank, .failed = result != 0});
 *
 * Nothing here changes errno.
 */
#ifndef FT_SPAN_H
#define FT_SPAN_H

#include "core/clock.h"
#include "core/thread.h"
#include "record/profile.h"

enum ft_timing {
    FT_TIME_ALWAYS,  /* two clock reads */
    FT_TIME_POST,    /* one, so that `start_ns` can be the time of a post; the second only on a sample of calls */
    FT_TIME_SAMPLED, /* none, but for a sample of calls: for polls, and posts that have no completion */
};

struct ft_span {
    struct ft_thread *thread;
    uint64_t start_ns; /* 0 if not read */
    uintptr_t site;    /* 0 when nested: the enclosing operation stands for it */
    ft_nesting outer;
    uint16_t op;
    uint16_t weight; /* how many calls this one's time stands for; 0: it is not timed */
    enum ft_timing timing;
};

#define FT_NO_TRANSFER (&(struct ft_transfer){.peer = FT_PEER_NONE})

FT_INLINE void ft_span_enter(struct ft_span *span, struct ft_thread *thread, ft_nesting outer, ft_nesting own,
                             uintptr_t site, enum ft_timing timing, uint16_t weight)
{
    *span = (struct ft_span){thread, 0, outer ? 0 : site, outer, (uint16_t)own, weight, timing};
    thread->nesting = (outer & ~(ft_nesting)UINT16_MAX) | own;
    if (timing != FT_TIME_SAMPLED || weight)
        span->start_ns = ft_now();
    if (FT_LIKELY(!outer)) {
        struct ft_event_thread *row = thread->row;
        row->op = span->op;
        row->site = site;
        if (timing == FT_TIME_ALWAYS)
            row->since_ns = span->start_ns;
        row->state = FT_THREAD_INSIDE;
    }
}

/* True, and counted, if this call of the operation with id `op` is left out of the timed sample. */
FT_INLINE bool ft_sampler_skips(struct ft_thread *thread, uint16_t op)
{
    uint32_t *skip = &thread->samplers[op].skip;
    if (FT_UNLIKELY(!*skip))
        return false;
    --*skip;
    return true;
}

/*
 * Begins the usual call, which is not the first and is not in the timed sample, so that the compiler can leave out all
 * that deals with those. False, with nothing changed, for any other: pass it to an FT_OUT_OF_LINE function.
 */
FT_INLINE bool ft_span_begin_usual(struct ft_span *span, struct ft_op *op, uintptr_t site, enum ft_timing timing)
{
    struct ft_thread *thread = ft_current_thread;
    const ft_nesting own = ft_op_nesting(op);
    if (FT_UNLIKELY(timing == FT_TIME_ALWAYS || !thread) || !ft_sampler_skips(thread, (uint16_t)own))
        return false;
    ft_span_enter(span, thread, thread->nesting, own, site, timing, 0);
    return true;
}

/* False if the call is not being recorded; then the span must not be ended. */
FT_INLINE bool ft_span_begin(struct ft_span *span, struct ft_op *op, uintptr_t site, enum ft_timing timing)
{
    struct ft_thread *thread = ft_thread_for(op);
    if (FT_UNLIKELY(!thread))
        return false;
    const ft_nesting own = ft_op_nesting(op);
    uint16_t weight = 1;
    if (timing != FT_TIME_ALWAYS)
        weight = ft_sampler_skips(thread, (uint16_t)own) ? 0 : thread->samplers[(uint16_t)own].weight + 1;
    ft_span_enter(span, thread, thread->nesting, own, site, timing, weight);
    return true;
}

/* For a rare path that wants a pointer. Member by member, so that on the usual one the span can stay in registers. */
#define FT_SPAN_COPY(span)                                                                              \
    (&(const struct ft_span){(span)->thread, (span)->start_ns, (span)->site, (span)->outer, (span)->op, \
                             (span)->weight, (span)->timing})

/* Before a call that may block: what a hung thread will be seen to wait for. */
FT_INLINE void ft_span_waits_for(const struct ft_span *span, int32_t peer, int32_t tag, uint32_t context)
{
    if (FT_LIKELY(!span->outer)) {
        span->thread->row->peer = peer;
        span->thread->row->tag = tag;
        span->thread->row->context = context;
    }
}

/* Ends the span as `kind`. `end_ns` is the time if the caller has read it, else 0. Returns it if known now, else 0. */
FT_INLINE uint64_t ft_span_end_as(const struct ft_span *span, enum ft_kind kind, const struct ft_transfer *transfer,
                                  uint64_t end_ns)
{
    struct ft_thread *thread = span->thread;
    const struct ft_key key = {span->site, span->op, (uint16_t)span->outer, kind};
    if (span->weight && !end_ns)
        end_ns = ft_now();
    thread->nesting = span->outer;
    struct ft_series *series = ft_profile_count(thread, &key, transfer);
    if (span->timing == FT_TIME_ALWAYS)
        ft_profile_time(thread, series, &key, transfer, span->start_ns, end_ns, 1);
    else if (FT_UNLIKELY(span->weight))
        ft_profile_sample(thread, series, key, *transfer, span->start_ns, end_ns);
    if (FT_LIKELY(!span->outer)) {
        struct ft_event_thread *row = thread->row;
        if (kind == FT_KIND_CALL) {
            row->since_ns = end_ns ? end_ns : span->start_ns;
            row->state = FT_THREAD_OUTSIDE;
        } else {
            if (FT_UNLIKELY(span->weight)) {
                row->polled_ns = end_ns;
                if (!row->since_ns)
                    row->since_ns = span->start_ns;
            }
            row->state = FT_THREAD_POLLING;
        }
    }
    return end_ns;
}

FT_INLINE uint64_t ft_span_end(const struct ft_span *span, const struct ft_transfer *transfer)
{
    return ft_span_end_as(span, FT_KIND_CALL, transfer, 0);
}

/* Ends a poll that found nothing. */
FT_INLINE void ft_span_end_empty(const struct ft_span *span)
{
    ft_span_end_as(span, FT_KIND_EMPTY, FT_NO_TRANSFER, 0);
}

/* Ends a post that the library pushed back. */
FT_INLINE void ft_span_end_refused(const struct ft_span *span, uint8_t channel)
{
    ft_span_end_as(span, FT_KIND_REFUSED, &(struct ft_transfer){.peer = FT_PEER_NONE, .channel = channel}, 0);
}

/* The row in which to add up what the span's call exchanged with `peer`; never NULL. This is what makes a path. */
FT_INLINE struct ft_event_traffic *ft_span_traffic(const struct ft_span *span, uint8_t channel, int32_t peer)
{
    return ft_profile_traffic(span->thread, (uint16_t)(span->outer >> FT_NESTING_LAYER_SHIFT), channel, peer);
}

/* Counts one message to `peer`. */
FT_INLINE void ft_span_sent(const struct ft_span *span, uint8_t channel, int32_t peer, uint64_t bytes)
{
    struct ft_event_traffic *traffic = ft_span_traffic(span, channel, peer);
    traffic->sent++;
    traffic->sent_bytes += bytes;
}

#endif
