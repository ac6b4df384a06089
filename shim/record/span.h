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

FT_INLINE uint16_t ft_sample(struct ft_thread *thread, uint16_t op)
{
    struct ft_sampler *sampler = &thread->samplers[op];
    if (FT_UNLIKELY(!sampler->skip))
        return (uint16_t)(sampler->weight + 1);
    sampler->skip--;
    return 0;
}

/* False if the call is not being recorded; then the span must not be ended. */
FT_INLINE bool ft_span_begin(struct ft_span *span, struct ft_op *op, uintptr_t site, enum ft_timing timing)
{
    struct ft_thread *thread = ft_thread_for(op);
    if (FT_UNLIKELY(!thread))
        return false;
    const ft_nesting outer = thread->nesting;
    const uint16_t id = ft_op_id(op);
    *span = (struct ft_span){.thread = thread, .site = outer ? 0 : site, .outer = outer, .op = id, .timing = timing};
    span->weight = timing == FT_TIME_ALWAYS ? 1 : ft_sample(thread, id);
    thread->nesting = (outer & ~(ft_nesting)UINT16_MAX) | FT_LAYER_BIT(op->layer) << FT_NESTING_LAYER_SHIFT | id;
    if (timing != FT_TIME_SAMPLED || span->weight)
        span->start_ns = ft_now();
    if (!outer) {
        struct ft_event_thread *row = thread->row;
        row->op = id;
        row->site = site;
        if (timing == FT_TIME_ALWAYS)
            row->since_ns = span->start_ns;
        row->state = FT_THREAD_INSIDE;
    }
    return true;
}

/* Before a call that may block: what a hung thread will be seen to wait for. */
FT_INLINE void ft_span_waits_for(const struct ft_span *span, int32_t peer, int32_t tag, uint32_t context)
{
    if (!span->outer) {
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
    if (!span->outer) {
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
    ft_span_end_as(span, FT_KIND_EMPTY, &(struct ft_transfer){.peer = FT_PEER_NONE}, 0);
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
