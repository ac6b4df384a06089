/*
 * Matching completions to posts. Requests with equal keys come out in the order they went in, so one table serves
 * both an API that names its requests (the key is the name) and a queue that completes in order (one key for all).
 *
 * A table is not thread-safe: where the API lets threads use it at once, hold `lock`. Add a request *before* the
 * real post if another thread could see its completion first, and take it out again if the post fails.
 */
#ifndef FT_PENDING_H
#define FT_PENDING_H

#include "core/biased_lock.h"
#include "record/span.h"

struct ft_request {
    uint64_t key;
    uint64_t start_ns;
    uintptr_t site;
    uint64_t bytes;
    uint64_t user; /* the layer's own, like `flags` */
    int32_t peer;
    uint32_t next;
    uint16_t op, inside;
    uint16_t flags;
    uint8_t channel;
};

/* Zeroed is empty. Requests are numbered from 1; each chain is a ring, and its bucket names the newest. */
struct ft_pending {
    struct ft_request *requests;
    uint32_t *buckets;
    uint32_t bucket_mask;
    uint32_t count, used, capacity, free;
    struct ft_biased_lock lock;
};

FT_COLD bool ft_pending_grow(struct ft_pending *pending);

FT_INLINE uint32_t *ft_pending_bucket(const struct ft_pending *pending, uint64_t key)
{
    return &pending->buckets[ft_hash(key) & pending->bucket_mask];
}

FT_INLINE void ft_pending_link(struct ft_pending *pending, uint32_t number)
{
    struct ft_request *request = &pending->requests[number];
    uint32_t *newest = ft_pending_bucket(pending, request->key);
    request->next = number;
    if (FT_UNLIKELY(*newest)) {
        request->next = pending->requests[*newest].next;
        pending->requests[*newest].next = number;
    }
    *newest = number;
}

/*
 * Adds the request that `span` is posting. The result is valid until the next addition. NULL, counted as a lost
 * event, when memory or the limit of four million requests runs out.
 */
FT_INLINE struct ft_request *ft_pending_add(struct ft_pending *pending, uint64_t key, const struct ft_span *span,
                                            const struct ft_transfer *transfer)
{
    uint32_t number = pending->free;
    if (FT_LIKELY(number))
        pending->free = pending->requests[number].next;
    else if (pending->used + 1 < pending->capacity || ft_pending_grow(pending))
        number = ++pending->used;
    else
        return NULL;
    pending->requests[number] = (struct ft_request){.key = key,
                                                    .start_ns = span->start_ns,
                                                    .site = span->site,
                                                    .bytes = transfer->bytes,
                                                    .peer = transfer->peer,
                                                    .op = span->op,
                                                    .inside = (uint16_t)span->outer,
                                                    .channel = transfer->channel};
    ft_pending_link(pending, number);
    pending->count++;
    return &pending->requests[number];
}

/* The request before the oldest one with `key` in its ring, or NULL. */
FT_INLINE struct ft_request *ft_pending_before(const struct ft_pending *pending, uint64_t key)
{
    const uint32_t newest = pending->count ? *ft_pending_bucket(pending, key) : 0;
    if (!newest)
        return NULL;
    struct ft_request *before = &pending->requests[newest];
    while (FT_UNLIKELY(pending->requests[before->next].key != key)) {
        if (before->next == newest)
            return NULL;
        before = &pending->requests[before->next];
    }
    return before;
}

FT_INLINE struct ft_request *ft_pending_unlink(struct ft_pending *pending, struct ft_request *before)
{
    const uint32_t number = before->next;
    struct ft_request *request = &pending->requests[number];
    uint32_t *newest = ft_pending_bucket(pending, request->key);
    if (FT_LIKELY(*newest == number))
        *newest = FT_LIKELY(before == request) ? 0 : (uint32_t)(before - pending->requests);
    before->next = request->next;
    request->next = pending->free;
    pending->free = number;
    pending->count--;
    return request;
}

/* The oldest request with `key`, or NULL. */
FT_INLINE struct ft_request *ft_pending_find(const struct ft_pending *pending, uint64_t key)
{
    const struct ft_request *before = ft_pending_before(pending, key);
    return before ? &pending->requests[before->next] : NULL;
}

/* Takes out the oldest request with `key`. The result, or NULL, is valid until the next addition. */
FT_INLINE struct ft_request *ft_pending_take(struct ft_pending *pending, uint64_t key)
{
    struct ft_request *before = ft_pending_before(pending, key);
    return before ? ft_pending_unlink(pending, before) : NULL;
}

/* Copies the oldest request with `key` and, with `take`, takes it out. False if there is none. */
FT_INLINE bool ft_pending_copy(struct ft_pending *pending, uint64_t key, bool take, struct ft_request *copy)
{
    struct ft_request *before = ft_pending_before(pending, key);
    if (FT_UNLIKELY(!before))
        return false;
    *copy = pending->requests[before->next]; /* first: a wide load stalls on a narrow store just before it */
    if (take)
        ft_pending_unlink(pending, before);
    return true;
}

/* Takes out the newest request with `key`: for a post that failed after all. */
void ft_pending_undo(struct ft_pending *pending, uint64_t key);

/* Calls `visit` for each request, those with equal keys oldest first, and takes out those for which it returns true. */
void ft_pending_sweep(struct ft_pending *pending, bool (*visit)(struct ft_request *request, void *data), void *data);

/* Frees the table's memory and leaves it empty. */
void ft_pending_clear(struct ft_pending *pending);

/* Records that `request` completed at `now_ns`, having moved `transfer`, in the profile of the thread that saw it. */
FT_INLINE void ft_complete_as(struct ft_thread *thread, const struct ft_request *request,
                              const struct ft_transfer *transfer, uint64_t now_ns)
{
    const struct ft_key key = {request->site, request->op, request->inside, FT_KIND_COMPLETION};
    ft_profile_time(thread, ft_profile_count(thread, &key, transfer), &key, transfer, request->start_ns, now_ns, 1);
}

FT_INLINE void ft_complete(struct ft_thread *thread, const struct ft_request *request, uint64_t bytes, bool failed,
                           uint64_t now_ns)
{
    const struct ft_transfer transfer = {
        .bytes = bytes, .peer = request->peer, .channel = request->channel, .failed = failed};
    ft_complete_as(thread, request, &transfer, now_ns);
}

/* Counts a completion whose post cannot be told for certain, without a time. */
FT_INLINE void ft_complete_untimed(struct ft_thread *thread, const struct ft_request *request, uint64_t bytes,
                                   bool failed)
{
    const struct ft_key key = {request->site, request->op, request->inside, FT_KIND_COMPLETION};
    const struct ft_transfer transfer = {.bytes = bytes, .channel = request->channel, .failed = failed};
    ft_profile_count(thread, &key, &transfer)->row->flags |= FT_SERIES_SAMPLED;
}

#endif
