#include "trace/operations.h"

#include "trace/streams.h"

/* Small, since an analysis may have a stream open for every rank. */
enum { BUFFER_BYTES = 16 << 10 };

struct operations {
    const struct process *process;
    char *path;
    uint64_t next_packet; /* offsets in the file */
    uint64_t unread, content_end;
    size_t at, filled; /* offsets in the buffer */
    bool ended, damaged;
    uint64_t time_ns, expected_ns; /* how far it has come, and must come */
    struct ft_event_operation shapes[FT_OPERATION_SLOTS];
    char buffer[BUFFER_BYTES];
};

char *operations_path(const struct process *process, const struct thread *thread)
{
    const int stem = (int)(strlen(process->path) - strlen(FT_PROFILE_SUFFIX));
    return g_strdup_printf("%.*s.%u" FT_OPERATIONS_SUFFIX, stem, process->path, thread->index);
}

/* The end of the thread's latest operation that the profile knows of. A kill can leave its row half changed. */
static uint64_t latest_known_ns(const struct process *process, const struct thread *thread)
{
    const bool is_between_calls = thread->row.state == FT_THREAD_OUTSIDE && process->state != PROCESS_VANISHED;
    return MAX(is_between_calls ? thread->row.since_ns : 0, thread->latest_slow_ns);
}

struct operations *operations_open(const struct process *process, const struct thread *thread)
{
    struct operations *operations = g_new0(struct operations, 1);
    operations->process = process;
    operations->path = operations_path(process, thread);
    operations->ended = !g_file_test(operations->path, G_FILE_TEST_EXISTS);
    operations->expected_ns = process->identity.full ? latest_known_ns(process, thread) : 0;
    return operations;
}

static bool stop(struct operations *operations, bool damaged)
{
    operations->ended = true;
    operations->damaged = damaged;
    return false;
}

static bool next_packet(struct operations *operations)
{
    struct ft_packet_header header;
    const gssize got = stream_read_at(operations->path, &header, sizeof header, operations->next_packet, NULL);
    if (got != sizeof header || !packet_header_check(&header, FT_STREAM_OPERATIONS, NULL))
        return stop(operations, got != 0);
    operations->unread = operations->next_packet + sizeof header;
    operations->content_end = operations->next_packet + header.content_bits / 8;
    operations->next_packet += header.packet_bits / 8;
    return true;
}

/* Gets a whole event into the buffer, unless the packet or the stream ends first. */
static bool refill(struct operations *operations)
{
    const size_t left = operations->filled - operations->at;
    while (!left && operations->unread == operations->content_end) {
        if (!next_packet(operations))
            return false;
    }
    const size_t wanted = MIN(BUFFER_BYTES - left, operations->content_end - operations->unread);
    if (!wanted)
        return true;
    memmove(operations->buffer, operations->buffer + operations->at, left);
    const gssize got = stream_read_at(operations->path, operations->buffer + left, wanted, operations->unread, NULL);
    if (got <= 0)
        return stop(operations, true);
    operations->unread += (uint64_t)got;
    operations->at = 0;
    operations->filled = left + (size_t)got;
    return true;
}

const struct ft_event_operation *operations_next(struct operations *operations)
{
    if (operations->ended || (operations->filled - operations->at < FT_OPERATION_BYTES && !refill(operations)))
        return NULL;
    const char *bytes = operations->buffer + operations->at;
    const size_t size = bytes[0] == FT_EVENT_repeat ? FT_REPEAT_BYTES : FT_OPERATION_BYTES;
    if ((bytes[0] != FT_EVENT_repeat && bytes[0] != FT_EVENT_operation) || size > operations->filled - operations->at) {
        stop(operations, true);
        return NULL;
    }
    operations->at += size;

    /* Both kinds end with their slot. */
    struct ft_event_operation *event = &operations->shapes[(uint8_t)bytes[size - 1]];
    if (bytes[0] == FT_EVENT_operation) {
        memcpy(event, bytes + 1, size - 1);
    } else {
        uint32_t times[2];
        memcpy(times, bytes + 1, sizeof times);
        event->end_ns = operations->time_ns + (uint32_t)(times[0] - (uint32_t)operations->time_ns);
        event->duration_ns = times[1];
    }
    operations->time_ns = event->end_ns;
    return event;
}

void operations_add_gap(const struct operations *operations, struct ranks *gaps)
{
    const bool ended_early = operations->ended && operations->time_ns < operations->expected_ns;
    if ((operations->damaged || ended_early) && !operations->process->status.lost_events)
        ranks_add(gaps, operations->process->rank);
}

void operations_note_gaps(struct run *run, struct ranks *gaps)
{
    if (ranks_count(gaps))
        run_note(run, "Some operations of %s are missing: their streams are damaged, cut short or absent.",
                 ranks_phrase(gaps));
    ranks_clear(gaps);
}

void operations_free(struct operations *operations)
{
    g_free(operations->path);
    g_free(operations);
}
