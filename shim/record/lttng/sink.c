/*
 * New events go out as they are appended, changed rows at intervals and at the end. From time to time everything goes
 * out again, so that a snapshot, a session started late or one that discarded events still holds a whole profile.
 */
#include "record/lttng/sink.h"

#include "core/clock.h"
#include "core/lock.h"
#include "core/map.h"
#include "core/recorder.h"
#include "core/thread.h"
#include "record/journal.h"
#include "record/lttng/load.h"
#include "record/operations.h"

#include <errno.h>
#include <stdlib.h>

/* Rows are sent more rarely as the run grows: after an eighth of its time so far, up to this long. */
#define LONGEST_INTERVAL_NS (10 * FT_SECOND)
enum { INTERVAL_DIVISOR = 8, FIRST_HASHES = 1024, PATIENCE_MS = 200 };

enum pass {
    NEW_EVENTS,
    LIVENESS, /* also the small rows that say where each thread is, and that the process lives */
    CHANGED_ROWS,
    EVERYTHING,
    LAST /* everything, without allocating: it may run in a signal handler */
};

const struct ft_provider *_Atomic ft_lttng_provider;
static uint64_t process_id;

/* By thread index. Only that thread writes it. */
static struct sender {
    _Alignas(FT_CACHE_LINE) _Atomic uint64_t count;
    atomic_bool in_tracepoint;
} senders[FT_MAX_THREADS + 1];
static atomic_uint senders_used;

/* No tracepoint may begin. LTTng waits for ever for an event whose thread was ended half-way through writing it. */
static atomic_bool dying;

static struct replay {
    struct ft_lock lock;
    bool started;
    size_t offset;    /* in the journal, of the first event that has not been sent */
    uint32_t number;  /* of that event */
    uint64_t *hashes; /* of the events as last sent, by number */
    size_t hash_count;
    size_t bytes_since_everything;
    bool sent_everything; /* since the session began, by a heartbeat: LTTng enables tracepoints one by one */
    uint64_t started_ns, next_rows_ns;
} replay;

/* Whether event `number` differs from when this was last asked. True also when out of memory. */
static bool has_changed(uint32_t number, const char *payload, size_t size)
{
    if (number >= replay.hash_count) {
        const size_t count = 2 * (size_t)number + FIRST_HASHES;
        uint64_t *hashes = realloc(replay.hashes, count * sizeof *hashes);
        if (!hashes)
            return true;
        memset(hashes + replay.hash_count, 0, (count - replay.hash_count) * sizeof *hashes);
        replay.hashes = hashes;
        replay.hash_count = count;
    }
    const uint64_t hash = ft_hash_bytes(0, payload, size);
    const bool changed = hash != replay.hashes[number];
    replay.hashes[number] = hash;
    return changed;
}

static bool is_row(unsigned id)
{
#define IS_THIS_ROW(row_id, name) || id == (row_id)
    return false FT_ROW_EVENTS(IS_THIS_ROW);
}

static bool is_due(enum pass pass, const struct ft_record *record, uint32_t number, const char *payload)
{
    if (pass == LAST)
        return true;
    const unsigned id = record->header.id;
    const bool is_new = pass == EVERYTHING || number >= replay.number;
    if (!is_new && pass == LIVENESS && id != FT_EVENT_status && id != FT_EVENT_thread)
        return false;
    return (is_row(id) && has_changed(number, payload, record->header.size)) || is_new;
}

static void send_operation_count(const struct ft_provider *provider)
{
    uint64_t count = 0;
    for (size_t i = 0; i < senders_used; i++)
        count += atomic_load_explicit(&senders[i].count, memory_order_relaxed);
    if (count)
        provider->operations_sent(process_id, count);
}

/* Operations that found no room in our own files still went to LTTng. */
static void discount_built_in_losses(struct ft_event_status *status)
{
    const uint64_t lost = ft_operations_lost();
    status->lost_events -= lost < status->lost_events ? lost : status->lost_events;
}

/* With the lock held. */
static void send_events(const struct ft_provider *provider, enum pass pass)
{
    size_t size;
    const char *journal = ft_journal_content(&size);
    size_t offset = pass == NEW_EVENTS ? replay.offset : sizeof(struct ft_packet_header);
    uint32_t number = pass == NEW_EVENTS ? replay.number : 0;
    struct ft_record record;
    for (; ft_decode_next(journal, size, &offset, &record) == FT_DECODED; number++) {
        if (!is_due(pass, &record, number, journal + record.offset + sizeof record.header))
            continue;
        /* Decoded anew, so that no change falls between what is sent and the hash that stands for it. */
        size_t again = record.offset;
        ft_decode_next(journal, size, &again, &record);
        if (record.header.id == FT_EVENT_status)
            discount_built_in_losses(&record.event.status);
        const struct ft_origin origin = {process_id, record.header.timestamp, number, record.header.thread};
        provider->profile_event(&origin, record.header.id, &record.event);
        replay.bytes_since_everything += sizeof record.header + record.header.size;
    }
    replay.offset = offset;
    replay.number = number;
    if (pass != NEW_EVENTS)
        send_operation_count(provider);
    if (pass == EVERYTHING)
        replay.bytes_since_everything = 0;
}

void ft_lttng_catch_up(void)
{
    const struct ft_provider *provider = ft_lttng_provider;
    /* Whoever holds the lock, or else the next heartbeat, sends this event. */
    if (!provider || !provider->enabled() || !ft_try_lock(&replay.lock))
        return;
    FT_KEEP_ERRNO;
    if (replay.started && !dying)
        send_events(provider, NEW_EVENTS);
    ft_unlock(&replay.lock);
}

void ft_lttng_operation(uint16_t thread, const struct ft_event_operation *event)
{
    /* Filling a sub-buffer wakes the consumer with a system call. */
    const int kept_errno = errno;
    for (unsigned used = senders_used; FT_UNLIKELY(used <= thread);)
        atomic_compare_exchange_weak(&senders_used, &used, thread + 1U);
    struct sender *sender = &senders[thread];
    const struct ft_provider *provider = atomic_load_explicit(&ft_lttng_provider, memory_order_relaxed);
    atomic_store_explicit(&sender->in_tracepoint, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    /* One that is held back is counted too, and so reads as lost. */
    if (FT_UNLIKELY(atomic_load_explicit(&dying, memory_order_relaxed)) ||
        provider->operation(process_id, thread, event))
        atomic_store_explicit(&sender->count, atomic_load_explicit(&sender->count, memory_order_relaxed) + 1,
                              memory_order_relaxed);
    atomic_store_explicit(&sender->in_tracepoint, false, memory_order_release);
    errno = kept_errno;
}

static void start_sink(void)
{
    const struct ft_provider *provider = ft_lttng_provider ? ft_lttng_provider : ft_lttng_load();
    if (!provider)
        return;
    size_t size;
    process_id = ((const struct ft_packet_header *)(const void *)ft_journal_content(&size))->process;
    replay = (struct replay){.started = true, .offset = sizeof(struct ft_packet_header), .started_ns = ft_now()};
    ft_lttng_provider = provider;
    ft_lttng_catch_up();
}
FT_HOOK(FT_AT_START, start_sink);

static enum pass pass_due(void)
{
    const uint64_t now = ft_now();
    if (!replay.sent_everything || replay.bytes_since_everything > replay.offset) {
        replay.sent_everything = true;
        return EVERYTHING;
    }
    if (now < replay.next_rows_ns)
        return LIVENESS;
    const uint64_t interval = ft_elapsed(replay.started_ns, now) / INTERVAL_DIVISOR;
    replay.next_rows_ns = now + (interval < LONGEST_INTERVAL_NS ? interval : LONGEST_INTERVAL_NS);
    return CHANGED_ROWS;
}

static void send_at_heartbeat(void)
{
    const struct ft_provider *provider = ft_lttng_provider;
    if (!provider || !ft_try_lock(&replay.lock))
        return;
    if (dying)
        dying = false; /* no beat comes so soon that the process could still be ending */
    else if (!provider->enabled())
        replay.sent_everything = false;
    else if (replay.started)
        send_events(provider, pass_due());
    ft_unlock(&replay.lock);
}
FT_HOOK(FT_AT_HEARTBEAT, send_at_heartbeat);

static bool has_replay_lock(void)
{
    return ft_try_lock(&replay.lock);
}

static bool others_have_left_tracepoints(void)
{
    const struct ft_thread *own = ft_own_thread();
    for (size_t i = 0; i < senders_used; i++)
        if (senders[i].in_tracepoint && !(own && own->index == i))
            return false;
    return true;
}

/* Bounded, since a signal handler that exits may have interrupted what it would wait for. */
static bool wait_until(bool (*condition)(void))
{
    for (int waited_ms = 0; waited_ms < PATIENCE_MS; waited_ms++) {
        if (condition())
            return true;
        nanosleep(&(struct timespec){.tv_nsec = FT_MILLISECOND}, NULL);
    }
    return false;
}

void ft_lttng_finish(bool at_once)
{
    const struct ft_provider *provider = ft_lttng_provider;
    if (!provider || !provider->enabled() || !wait_until(has_replay_lock))
        return;
    dying = at_once;
    if (replay.started)
        send_events(provider, LAST);
    /* By now, a thread that began a tracepoint before it could see `dying` is seen to have. */
    if (at_once)
        wait_until(others_have_left_tracepoints);
    ft_unlock(&replay.lock);
}

static void forget_parent(void)
{
    replay = (struct replay){0};
    memset(senders, 0, senders_used * sizeof *senders);
    senders_used = 0;
    dying = false;
}
FT_HOOK(FT_AT_FORK, forget_parent);
