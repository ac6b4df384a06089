/*
 * Late senders and receivers, from a `full` trace. All threads' operations are read together in time order, so only
 * the messages in flight are in memory.
 */
#include "time/meetings.h"
#include "trace/operations.h"

/* About 200 MB. A trace with more is missing one side of its messages. */
enum { MOST_IN_FLIGHT = 1 << 20 };

struct reader {
    struct operations *operations;
    const struct rank_time *rank;
    bool on_counted_thread;
    const struct ft_event_operation *event;
    int64_t end;         /* of the event, in host_time() */
    struct stall *stall; /* the call in which the latest completions were seen, while that is still to be read */
};

struct matcher {
    struct ledger ledger;
    struct meetings meetings;
    GHashTable *sizes;    /* of communicators, by communicator_key() */
    GHashTable *paused;   /* the ranks whose latest MPI_Pcontrol paused the profile */
    const char *pcontrol; /* that call's name, interned */
    GPtrArray *heap;      /* struct reader *, the earliest event on top */
    struct ranks gaps;
};

static int64_t event_start(const struct reader *reader)
{
    return (int64_t)((uint64_t)reader->end - reader->event->duration_ns);
}

static struct stall *current_stall(struct reader *reader)
{
    if (!reader->stall)
        reader->stall = stall_new(reader->rank, reader->on_counted_thread);
    reader->stall->end = reader->end;
    return reader->stall;
}

static void read_message(struct matcher *matcher, struct reader *reader, bool sending)
{
    const struct ft_event_operation *event = reader->event;
    if (event->peer < 0 || event->failed)
        return;
    const int self = reader->rank->process->rank;
    const int peer = process_peer_rank(reader->rank->process, event->peer);
    const struct envelope envelope = {sending ? self : peer, sending ? peer : self, event->tag, event->context};
    meet_message(&matcher->meetings, &envelope, sending, event_start(reader), current_stall(reader));
}

static void read_collective(struct matcher *matcher, struct reader *reader)
{
    const struct process *process = reader->rank->process;
    const gint64 key = communicator_key(process, reader->event->context);
    const int members = GPOINTER_TO_INT(g_hash_table_lookup(matcher->sizes, &key));
    if (members < 1)
        return;
    const struct envelope envelope = {-1, process->rank_base, reader->event->tag, reader->event->context};
    struct stall *stall = current_stall(reader);
    stall->start = event_start(reader);
    meet_collective(&matcher->meetings, &envelope, members, stall);
}

static void end_stall(struct matcher *matcher, struct reader *reader, const struct op *op)
{
    if (!reader->stall)
        return;
    struct stall *stall = current_stall(reader);
    stall->op = g_hash_table_contains(matcher->paused, reader->rank) ? NULL : op;
    stall->site = reader->event->site;
    stall->start = event_start(reader);
    stall_release(stall, &matcher->ledger);
    reader->stall = NULL;
}

static void read_event(struct matcher *matcher, struct reader *reader)
{
    const struct ft_event_operation *event = reader->event;
    const struct op *op = process_op(reader->rank->process, event->op);
    if (!op || op->layer != FT_LAYER_MPI)
        return;
    /* The completions that a call saw come just before it. A call that only posts has no context. */
    const bool is_call = event->kind == FT_KIND_CALL && !event->inside;
    if (event->context && (op->role == FT_ROLE_SEND || op->role == FT_ROLE_RECEIVE))
        read_message(matcher, reader, op->role == FT_ROLE_SEND);
    else if (event->context && is_call && op_synchronises(op))
        read_collective(matcher, reader);
    if (is_call)
        end_stall(matcher, reader, op);
    if (op->name == matcher->pcontrol && event->tag)
        g_hash_table_remove(matcher->paused, reader->rank);
    else if (op->name == matcher->pcontrol)
        g_hash_table_add(matcher->paused, (gpointer)reader->rank);
}

static bool advance(struct reader *reader)
{
    reader->event = operations_next(reader->operations);
    if (reader->event)
        reader->end = host_time(reader->rank->process->host, reader->event->end_ns);
    return reader->event != NULL;
}

static void close_reader(struct matcher *matcher, struct reader *reader)
{
    operations_add_gap(reader->operations, &matcher->gaps);
    if (reader->stall)
        stall_release(reader->stall, &matcher->ledger);
    operations_free(reader->operations);
    g_free(reader);
}

static int compare_readers(const void *a, const void *b)
{
    return COMPARE((*(struct reader *const *)a)->end, (*(struct reader *const *)b)->end);
}

static void open_readers(struct matcher *matcher, const struct balance *balance)
{
    FOR_EACH(const struct rank_time, rank, balance->ranks) {
        FOR_EACH(const struct thread, thread, rank->process->threads) {
            struct reader *reader = g_new0(struct reader, 1);
            reader->operations = operations_open(rank->process, thread);
            reader->rank = rank;
            reader->on_counted_thread = thread->index == rank->thread;
            if (rank->has_mpi && advance(reader))
                g_ptr_array_add(matcher->heap, reader);
            else
                close_reader(matcher, reader);
        }
        matcher->ledger.matching->incomplete |= rank->process->status.lost_events > 0;
    }
    g_ptr_array_sort(matcher->heap, compare_readers); /* a sorted array is a heap */
}

static void sink_top(GPtrArray *heap)
{
    struct reader **readers = (struct reader **)heap->pdata;
    for (guint parent = 0, child; (child = 2 * parent + 1) < heap->len; parent = child) {
        if (child + 1 < heap->len && readers[child + 1]->end < readers[child]->end)
            child++;
        if (readers[parent]->end <= readers[child]->end)
            break;
        struct reader *later = readers[parent];
        readers[parent] = readers[child];
        readers[child] = later;
    }
}

static GHashTable *communicator_sizes(const struct balance *balance)
{
    GHashTable *sizes = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    FOR_EACH(const struct rank_time, rank, balance->ranks) {
        FOR_EACH(const struct ft_event_communicator, communicator, rank->process->rows[FT_EVENT_communicator]) {
            const gint64 key = communicator_key(rank->process, communicator->context);
            g_hash_table_insert(sizes, g_memdup2(&key, sizeof key), GINT_TO_POINTER(communicator->size));
        }
    }
    return sizes;
}

struct matching *matching_build(const struct balance *balance, struct run *run)
{
    g_autoptr(GHashTable) sizes = communicator_sizes(balance);
    g_autoptr(GPtrArray) heap = g_ptr_array_new();
    g_autoptr(GHashTable) paused = g_hash_table_new(NULL, NULL);
    struct matcher matcher = {.sizes = sizes, .paused = paused, .pcontrol = intern("MPI_Pcontrol"), .heap = heap};
    ledger_open(&matcher.ledger, balance);
    meetings_open(&matcher.meetings, &matcher.ledger);
    open_readers(&matcher, balance);
    struct matching *matching = matcher.ledger.matching;
    matching->incomplete |= heap->len == 0;

    bool overflowed = false;
    while (heap->len) {
        struct reader *reader = heap->pdata[0];
        overflowed |= matcher.meetings.waiting >= MOST_IN_FLIGHT;
        if (!overflowed)
            read_event(&matcher, reader);
        if (overflowed || !advance(reader))
            close_reader(&matcher, g_ptr_array_remove_index_fast(heap, 0));
        sink_top(heap);
    }
    if (overflowed)
        run_note(run, "Over a million messages were unanswered at once; those after them are not matched.");
    matching->incomplete |= overflowed || ranks_count(&matcher.gaps);
    operations_note_gaps(run, &matcher.gaps);
    meetings_close(&matcher.meetings);
    return ledger_close(&matcher.ledger);
}
