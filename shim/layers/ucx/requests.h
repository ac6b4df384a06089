/*
 * Seeing UCX's requests complete. Each post's callback is replaced by a relay, which notes the time and calls the
 * original. A relay is bound to one of the program's callbacks for good, so calling it never depends on a look-up.
 */
#ifndef FT_UCX_REQUESTS_H
#define FT_UCX_REQUESTS_H

#include "layers/ucx/ucx.h"
#include "record/pending.h"

/* What a callback's third argument says of the length. */
enum ft_ucx_shape { FT_UCX_NO_LENGTH, FT_UCX_TAG_INFO, FT_UCX_LENGTH };

struct ft_ucx_relay {
    ft_function *callback; /* the program's, or NULL */
    ft_function *relay;
    enum ft_ucx_shape shape;
};

/* A function that starts operations. */
struct ft_ucx_poster {
    struct ft_op op;
    enum ft_ucx_shape shape;
    const struct ft_ucx_relay *_Atomic latest;
};

FT_COLD ft_function *ft_ucx_find_relay(struct ft_ucx_poster *poster, ft_function *callback);

/* What to give UCX in place of `callback`, which may be NULL. NULL if the program has too many different ones. */
FT_INLINE ft_function *ft_ucx_relay(struct ft_ucx_poster *poster, ft_function *callback)
{
    const struct ft_ucx_relay *latest = atomic_load_explicit(&poster->latest, memory_order_acquire);
    return FT_LIKELY(latest && latest->callback == callback) ? latest->relay : ft_ucx_find_relay(poster, callback);
}

ucs_status_t ft_ucx_request_status(void *request);

/* Requests are spread over tables by the page that they lie in, so that threads with a worker each rarely meet. */
enum { FT_UCX_TABLE_BITS = 6, FT_UCX_PAGE_BITS = 12 };

struct ft_ucx_table {
    _Alignas(FT_CACHE_LINE) struct ft_pending requests;
};

FT_SHARED struct ft_ucx_table ft_ucx_tables[1 << FT_UCX_TABLE_BITS];

FT_INLINE struct ft_pending *ft_ucx_table_of(const void *request)
{
    return &ft_ucx_tables[ft_hash_bits((uintptr_t)request >> FT_UCX_PAGE_BITS, FT_UCX_TABLE_BITS)].requests;
}

/* Adds `request` to its table, which is locked. */
FT_INLINE struct ft_request *ft_ucx_add_request(struct ft_pending *table, void *request, struct ft_ucx_poster *poster,
                                                const struct ft_span *span, const struct ft_transfer *transfer)
{
    struct ft_request *added = ft_pending_add(table, (uintptr_t)request, span, transfer);
    if (FT_LIKELY(added)) {
        added->user = (uintptr_t)poster;
        if (span->timing == FT_TIME_SAMPLED && !span->weight)
            added->start_ns = ft_now();
    }
    return added;
}

void ft_ucx_follow_any(void *request, struct ft_ucx_poster *poster, const struct ft_span *span,
                       const struct ft_transfer *transfer, ucp_ep_h unsettled);

/*
 * Follows `request`, which a post with a relay has just returned. Its callback may already have run. `unsettled` is
 * its endpoint if that is waiting to hear of a completion, else NULL.
 */
FT_INLINE void ft_ucx_follow(void *request, struct ft_ucx_poster *poster, const struct ft_span *span,
                             const struct ft_transfer *transfer, ucp_ep_h unsettled)
{
    struct ft_pending *table = ft_ucx_table_of(request);
    ft_biased_lock(&table->lock);
    const bool is_usual = FT_LIKELY(!unsettled) && FT_LIKELY(!ft_pending_before(table, (uintptr_t)request));
    if (is_usual)
        ft_ucx_add_request(table, request, poster, span, transfer);
    ft_biased_unlock(&table->lock);
    if (!is_usual)
        ft_ucx_follow_any(
            request, poster, FT_SPAN_COPY(span),
            &(struct ft_transfer){.bytes = transfer->bytes, .peer = transfer->peer, .channel = transfer->channel},
            unsettled);
}

#endif
