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
};

/* A request's `user` is the state of the endpoint that it was posted to. */
struct ofi_requests {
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
        ft_lock(&requests->pending.lock);
}

FT_INLINE void ofi_unlock(struct ofi_requests *requests)
{
    if (!requests->serialized)
        ft_unlock(&requests->pending.lock);
}

/* For a request about to be added while `oldest` has its key: returns its flags. */
FT_INLINE unsigned ofi_share_key(struct ft_request *oldest, const void *endpoint, unsigned flags)
{
    const bool in_order = (flags & oldest->flags & OFI_IN_ORDER) && oldest->user == (uintptr_t)endpoint;
    if (in_order && !(oldest->flags & OFI_AMBIGUOUS))
        return flags;
    oldest->flags |= OFI_AMBIGUOUS;
    return flags | OFI_AMBIGUOUS;
}

FT_INLINE void ofi_expect(struct ofi_requests *requests, uint64_t key, const struct ft_span *span,
                          const struct ft_transfer *transfer, const void *endpoint, unsigned flags)
{
    ofi_lock(requests);
    struct ft_request *oldest = ft_pending_find(&requests->pending, key);
    if (FT_UNLIKELY(oldest))
        flags = ofi_share_key(oldest, endpoint, flags);
    struct ft_request *request = ft_pending_add(&requests->pending, key, span, transfer);
    if (FT_LIKELY(request)) {
        request->user = (uintptr_t)endpoint;
        request->flags = (uint16_t)flags;
    }
    ofi_unlock(requests);
}

FT_INLINE uint64_t ofi_total_size(const struct iovec *parts, size_t count)
{
    uint64_t total = 0;
    for (size_t i = 0; parts && i < count; i++)
        total += parts[i].iov_len;
    return total;
}

#endif
