#include "record/pending.h"

#include "record/journal.h"

#include <errno.h>
#include <stdlib.h>

enum { FIRST_CAPACITY = 16, MAX_CAPACITY = 1 << 22 };

/* Calls `visit` for each request of the ring whose newest is `newest`, oldest first. It may relink them. */
static void walk_ring(struct ft_pending *pending, uint32_t newest,
                      void (*visit)(struct ft_pending *pending, uint32_t number, void *data), void *data)
{
    for (uint32_t number = 0, next = newest ? pending->requests[newest].next : 0; number != newest;) {
        number = next;
        next = pending->requests[number].next;
        visit(pending, number, data);
    }
}

static void relink(struct ft_pending *pending, uint32_t number, void *unused)
{
    (void)unused;
    ft_pending_link(pending, number);
}

/* Room doubles, but memory is touched only as it is used, and a bucket for two places costs 4 bytes a request. */
static bool double_room(struct ft_pending *pending)
{
    const uint32_t capacity = pending->capacity ? 2 * pending->capacity : FIRST_CAPACITY;
    if (capacity > MAX_CAPACITY)
        return false;
    struct ft_request *requests = realloc(pending->requests, capacity * sizeof *requests);
    if (!requests)
        return false;
    pending->requests = requests;
    uint32_t *buckets = calloc(capacity / 2, sizeof *buckets);
    if (!buckets)
        return false;
    uint32_t *old_buckets = pending->buckets;
    const uint32_t old_count = pending->capacity / 2;
    pending->buckets = buckets;
    pending->bucket_mask = capacity / 2 - 1;
    pending->capacity = capacity;
    for (uint32_t i = 0; i < old_count; i++)
        walk_ring(pending, old_buckets[i], relink, NULL);
    free(old_buckets);
    return true;
}

bool ft_pending_grow(struct ft_pending *pending)
{
    FT_KEEP_ERRNO;
    const bool grown = double_room(pending);
    if (!grown)
        ft_count_lost(1);
    return grown;
}

void ft_pending_undo(struct ft_pending *pending, uint64_t key)
{
    const uint32_t newest = pending->count ? *ft_pending_bucket(pending, key) : 0;
    struct ft_request *before_match = NULL;
    for (uint32_t before = newest, number = 0; number != newest; before = number) {
        number = pending->requests[before].next;
        if (pending->requests[number].key == key)
            before_match = &pending->requests[before];
    }
    if (before_match)
        ft_pending_unlink(pending, before_match);
}

struct sweep {
    bool (*visit)(struct ft_request *request, void *data);
    void *data;
};

static void keep_or_free(struct ft_pending *pending, uint32_t number, void *data)
{
    const struct sweep *sweep = data;
    if (!sweep->visit(&pending->requests[number], sweep->data)) {
        ft_pending_link(pending, number);
        return;
    }
    pending->requests[number].next = pending->free;
    pending->free = number;
    pending->count--;
}

void ft_pending_sweep(struct ft_pending *pending, bool (*visit)(struct ft_request *request, void *data), void *data)
{
    for (uint32_t i = 0; pending->count && i <= pending->bucket_mask; i++) {
        const uint32_t newest = pending->buckets[i];
        pending->buckets[i] = 0;
        walk_ring(pending, newest, keep_or_free, &(struct sweep){visit, data});
    }
}

void ft_pending_clear(struct ft_pending *pending)
{
    FT_KEEP_ERRNO;
    free(pending->requests);
    free(pending->buckets);
    memset(pending, 0, offsetof(struct ft_pending, lock));
}
