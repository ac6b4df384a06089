/* A thread's profile: rows of the journal that it alone updates. Layers reach it through span.h and pending.h. */
#ifndef FT_PROFILE_H
#define FT_PROFILE_H

#include "core/clock.h"
#include "core/map.h"
#include "core/thread.h"

/* What one operation moved. */
struct ft_transfer {
    uint64_t bytes;
    int32_t peer;     /* a world rank in MPI, else from ft_peer(); or an enum ft_special_peer */
    int32_t tag;      /* MPI's, to match messages in `full` mode */
    uint32_t context; /* MPI's communicator, likewise */
    uint8_t channel;  /* from ft_channel(); 0 in MPI */
    bool failed;
};

struct ft_key {
    uintptr_t site;
    uint16_t op, inside;
    enum ft_kind kind;
};

/* Where the parts of a key lie in struct ft_series's tag; the operation is lowest. */
enum { FT_TAG_INSIDE = 16, FT_TAG_KIND = 32, FT_TAG_SIZE_CLASS = 40, FT_TAG_CHANNEL = 48, FT_TAG_FLAGS = 56 };

/* FT_SERIES_PAUSED << FT_TAG_FLAGS while the profile is paused, else 0. */
FT_SHARED _Atomic uint64_t ft_paused_tag;

bool ft_profile_open(struct ft_thread *thread);

/* At exit, for a thread that is not recording just now. */
void ft_profile_finish(struct ft_thread *thread);

/* In a forked child: the thread's rows are the parent's, and it must add no others. */
void ft_profile_abandon(struct ft_thread *thread);

struct ft_series *ft_profile_find_series(struct ft_thread *thread, uintptr_t site, uint64_t tag);
struct ft_event_traffic *ft_profile_find_traffic(struct ft_thread *thread, uint64_t key);
FT_COLD uint32_t ft_profile_add_cell(struct ft_thread *thread, struct ft_series *series, unsigned bucket);

/* Keeps an operation whole: for the slowest, the timeline and `full` mode. */
void ft_profile_note(struct ft_thread *thread, struct ft_event_operation *operation);

/* Times a sampled call, with its weight, and draws the next one. */
void ft_profile_sample(struct ft_thread *thread, struct ft_series *series, struct ft_key key,
                       struct ft_transfer transfer, uint64_t start_ns, uint64_t end_ns);

/* The first place to look for a key. */
FT_INLINE size_t ft_home_slot(uint64_t key)
{
    return ft_hash_bits(key, FT_SLOT_BITS);
}

FT_INLINE uint64_t ft_series_tag(const struct ft_key *key, const struct ft_transfer *transfer)
{
    return key->op | (uint64_t)key->inside << FT_TAG_INSIDE | (uint64_t)key->kind << FT_TAG_KIND |
           (uint64_t)ft_size_class_of(transfer->bytes) << FT_TAG_SIZE_CLASS |
           (uint64_t)transfer->channel << FT_TAG_CHANNEL | atomic_load_explicit(&ft_paused_tag, memory_order_relaxed);
}

FT_INLINE struct ft_series *ft_series_home(struct ft_thread *thread, uintptr_t site, uint64_t tag)
{
    return &thread->series[ft_home_slot(site + tag)];
}

FT_INLINE bool ft_series_is(const struct ft_series *series, uintptr_t site, uint64_t tag)
{
    return FT_LIKELY(series->tag == tag) && FT_LIKELY(series->site == site);
}

FT_INLINE struct ft_series *ft_profile_count(struct ft_thread *thread, const struct ft_key *key,
                                             const struct ft_transfer *transfer)
{
    const uint64_t tag = ft_series_tag(key, transfer);
    struct ft_series *series = ft_series_home(thread, key->site, tag);
    if (!ft_series_is(series, key->site, tag))
        series = ft_profile_find_series(thread, key->site, tag);
    struct ft_event_series *row = series->row;
    row->count++;
    row->bytes += transfer->bytes;
    if (FT_UNLIKELY(transfer->failed))
        row->errors++;
    return series;
}

FT_INLINE void ft_profile_time(struct ft_thread *thread, struct ft_series *series, const struct ft_key *key,
                               const struct ft_transfer *transfer, uint64_t start_ns, uint64_t end_ns, uint64_t weight)
{
    const uint64_t ns = ft_elapsed(start_ns, end_ns);
    struct ft_event_series *row = series->row;
    row->timed_ns += ns * weight;
    row->weight += weight;
    if (FT_UNLIKELY(ns > row->max_ns))
        row->max_ns = ns;

    const unsigned bucket = ft_bucket_of(ns);
    uint32_t offset = series->cell_offsets[bucket];
    if (FT_LIKELY(offset) || (offset = ft_profile_add_cell(thread, series, bucket))) {
        uint64_t *cell = (uint64_t *)(void *)(thread->journal + offset);
        uint64_t sum;
        if (FT_LIKELY(!__builtin_add_overflow(*cell, weight << FT_CELL_COUNT_SHIFT, &sum)))
            *cell = sum;
    }

    if (FT_UNLIKELY(ns >= thread->notable_ns || end_ns >= thread->next_point_ns) && key->kind != FT_KIND_EMPTY)
        ft_profile_note(thread,
                        &(struct ft_event_operation){end_ns, ns, key->site, transfer->bytes, transfer->peer,
                                                     transfer->tag, transfer->context, key->op, key->inside,
                                                     (uint8_t)key->kind, transfer->channel, transfer->failed, 0});
}

/* Where the parts of a traffic row's key lie; the peer is lowest. The top byte is the tag's flags. */
enum { FT_TRAFFIC_ENCLOSING = 32, FT_TRAFFIC_CHANNEL = 48, FT_TRAFFIC_IN_USE = 63 };

FT_INLINE struct ft_event_traffic *ft_profile_traffic(struct ft_thread *thread, uint16_t enclosing, uint8_t channel,
                                                      int32_t peer)
{
    const uint64_t key = (uint32_t)peer | (uint64_t)enclosing << FT_TRAFFIC_ENCLOSING |
                         (uint64_t)channel << FT_TRAFFIC_CHANNEL | UINT64_C(1) << FT_TRAFFIC_IN_USE |
                         atomic_load_explicit(&ft_paused_tag, memory_order_relaxed);
    const struct ft_traffic_slot *slot = &thread->traffic[ft_home_slot(key)];
    return FT_LIKELY(slot->key == key) ? slot->row : ft_profile_find_traffic(thread, key);
}

#endif
