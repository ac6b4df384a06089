/*
 * Requests in flight, found again by their context and direction. A program may give several the same context; then
 * their completions are counted but not timed, unless the provider completes them in order.
 */
#ifndef FT_OFI_REQUESTS_H
#define FT_OFI_REQUESTS_H

#include "record/pending.h"

#include <sys/uio.h>

enum ofi_request_flag {
    OFI_AMBIGUOUS = 1,     /* its completion cannot be told from another's */
    OFI_IN_ORDER = 2,      /* it completes after its endpoint's earlier requests */
    OFI_RECEIVE = 4,       /* its completion says how much arrived */
    OFI_MULTI_RECEIVE = 8, /* it completes once for each message */
    OFI_PEEK = 16,         /* it only looks for a message */
    OFI_BEHIND = 32,       /* an older request has its key */
};

/* A request's `user` is the state of the endpoint that it was posted to. */
struct ofi_requests {
    /* The latest transmit and receive, which tend to complete next, wait outside the table. Free if `op` is 0. */
    struct ft_request newest[2];
    struct ft_pending pending;
    bool serialized; /* needs no lock */
};

FT_INLINE uint64_t ofi_key(const void *context, bool receive)
{
    enum { DIRECTION_BIT = 63 };
    return (uintptr_t)context ^ (uint64_t)receive << DIRECTION_BIT;
}

FT_INLINE void ofi_lock(struct ofi_requests *requests)
{
    if (!requests->serialized)
        ft_biased_lock(&requests->pending.lock);
}

FT_INLINE void ofi_unlock(struct ofi_requests *requests)
{
    if (!requests->serialized)
        ft_biased_unlock(&requests->pending.lock);
}

/* Moves the newest requests into the table, so that it has them all. The lock is held. */
void ofi_file_newest(struct ofi_requests *requests);

/* Frees `place`, one of `newest`, for a request with `key`, and returns that request's flags. */
unsigned ofi_make_way(struct ofi_requests *requests, struct ft_request *place, uint64_t key, const void *endpoint,
                      unsigned flags);

FT_INLINE void ofi_expect(struct ofi_requests *requests, bool receive, uint64_t key, const struct ft_span *span,
                          const struct ft_transfer *transfer, const void *endpoint, unsigned flags)
{
    ofi_lock(requests);
    struct ft_request *request = &requests->newest[receive];
    if (request->op || requests->pending.count)
        flags = ofi_make_way(requests, request, key, endpoint, flags);
    request->key = key;
    request->start_ns = span->start_ns;
    request->site = span->site;
    request->bytes = transfer->bytes;
    request->user = (uintptr_t)endpoint;
    request->peer = transfer->peer;
    request->op = span->op;
    request->inside = (uint16_t)span->outer;
    request->flags = (uint16_t)flags;
    request->channel = transfer->channel;
    ofi_unlock(requests);
}

/* Takes out the latest request with `key`, whose post failed after all. */
void ofi_withdraw(struct ofi_requests *requests, uint64_t key);

FT_INLINE uint64_t ofi_total_size(const struct iovec *parts, size_t count)
{
    uint64_t total = 0;
    for (size_t i = 0; parts && i < count; i++)
        total += parts[i].iov_len;
    return total;
}

#endif
