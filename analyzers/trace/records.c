#include "trace/records.h"

#include "trace/objects.h"
#include "trace/process.h"

/* Above what the shim writes, and low enough that look-ups in a forged stream stay cheap. */
enum { MAX_PEER_ID = 1024, MAX_CALL_DEPTH = 64 };
static const unsigned most_events[FT_EVENT_IDS] = {
    [FT_EVENT_module] = 1024, [FT_EVENT_failure] = 1024, [FT_EVENT_fact] = MAX_FACTS,
    [FT_EVENT_log] = 8192,    [FT_EVENT_enter] = 65536,
};

struct reading {
    struct process *process;
    GArray *host_facts, *series_rows, *cells_rows;
    GHashTable *calls, *threads; /* by id: struct call *, and the position in process->threads plus one */
    unsigned events[FT_EVENT_IDS];
};

void event_detach(unsigned id, void *event)
{
    const struct ft_event_class *class = ft_event_class(id);
    for (const struct ft_field *field = class->fields; field < class->fields + class->field_count; field++) {
        void *member = (char *)event + field->offset;
        struct ft_words *words = member;
        if (field->type == FT_FIELD_STRING)
            *(const char **)member = intern(*(const char **)member);
        else if (field->type == FT_FIELD_WORDS)
            words->items = g_memdup2(words->items, words->length * sizeof *words->items);
    }
}

void rows_free(unsigned id, GArray *rows)
{
    const struct ft_event_class *class = ft_event_class(id);
    for (const struct ft_field *field = class->fields; field < class->fields + class->field_count; field++) {
        for (guint i = 0; field->type == FT_FIELD_WORDS && i < rows->len; i++)
            g_free((void *)((struct ft_words *)(void *)(rows->data + i * class->struct_size + field->offset))->items);
    }
    g_array_unref(rows);
}

static void *element(GArray *array, guint index)
{
    if (index >= array->len)
        g_array_set_size(array, index + 1);
    return array->data + (size_t)index * g_array_get_element_size(array);
}

static bool add_op(struct process *process, const struct ft_event_op *event)
{
    if (!event->id || event->id > FT_MAX_OPS || event->layer >= FT_LAYER_COUNT || event->role >= FT_ROLE_COUNT)
        return false;
    static GHashTable *ops;
    const struct op op = {intern(event->name), event->layer, event->role};
    if (event->id >= process->ops->len)
        g_ptr_array_set_size(process->ops, event->id + 1);
    process->ops->pdata[event->id] = (void *)intern_object(&ops, &op, sizeof op);
    process->layers_used |= FT_LAYER_BIT(event->layer);
    return true;
}

static bool add_module(struct process *process, const struct ft_event_module *event)
{
    const struct mapping mapping = {event->start, event->end, event->bias, module_intern(event->path, event->build_id)};
    g_array_append_val(process->mappings, mapping);
    return true;
}

static bool add_channel(struct process *process, const struct ft_event_channel *event)
{
    if (event->layer >= FT_LAYER_COUNT)
        return false;
    const struct numbered_channel channel = {
        event->id, {event->layer, intern(event->name), intern(event->device), intern_lines(event->details)}};
    if (event->id && !process_channel(process, event->id))
        g_array_append_val(process->channels, channel);
    return true;
}

static bool add_peer(struct process *process, const struct ft_event_peer *event)
{
    if (event->id < 0 || event->id > MAX_PEER_ID)
        return false;
    *(struct peer *)element(process->peers, (guint)event->id) =
        (struct peer){intern(event->address), event->local != 0};
    return true;
}

static struct call *call_numbered(const struct reading *reading, uint32_t id)
{
    return id ? g_hash_table_lookup(reading->calls, GUINT_TO_POINTER(id)) : NULL;
}

static bool add_fact(struct reading *reading, const struct ft_record *record)
{
    const struct ft_event_fact *event = &record->event.fact;
    const struct fact fact = {intern(event->topic), intern(event->subject), intern_lines(event->details),
                              call_numbered(reading, event->call), record->header.timestamp};
    g_array_append_val(event->host_wide ? reading->host_facts : reading->process->facts, fact);
    return true;
}

static bool add_log(struct reading *reading, const struct ft_record *record)
{
    const struct ft_event_log *event = &record->event.log;
    if (event->layer >= FT_LAYER_COUNT || event->level > FT_LOG_INFO)
        return false;
    const struct log_line line = {intern(event->source),    intern(event->text), call_numbered(reading, event->call),
                                  record->header.timestamp, event->layer,        event->level};
    g_array_append_val(reading->process->logs, line);
    return true;
}

static bool add_enter(struct reading *reading, const struct ft_record *record)
{
    const struct ft_event_enter *event = &record->event.enter;
    const struct process *process = reading->process;
    const struct call call = {.op = process_op(process, event->op),
                              .inside = process_op(process, event->inside),
                              .parent = call_numbered(reading, event->parent),
                              .site = process_site(process, event->site),
                              .arguments = intern_lines(event->details),
                              .results = intern(""),
                              .error = intern(""),
                              .message = intern(""),
                              .start_ns = event->start_ns,
                              .thread = record->header.thread};
    int depth = 0;
    for (const struct call *outer = call.parent; outer; outer = outer->parent)
        depth++;
    if (!call.op || depth > MAX_CALL_DEPTH)
        return false;
    struct call *kept = g_memdup2(&call, sizeof call);
    g_ptr_array_add(process->calls, kept);
    g_hash_table_insert(reading->calls, GUINT_TO_POINTER(event->call), kept);
    return true;
}

static const struct site **resolve_stack(const struct process *process, const struct ft_words *addresses)
{
    const struct site **stack = g_new0(const struct site *, addresses->length + 1);
    for (size_t i = 0, depth = 0; i < addresses->length; i++) {
        stack[depth] = process_site(process, addresses->items[i]);
        depth += stack[depth] != NULL;
    }
    return stack;
}

static bool add_leave(struct reading *reading, const struct ft_event_leave *event)
{
    struct call *call = call_numbered(reading, event->call);
    if (!call || call->finished) /* its `enter` was lost */
        return true;
    call->finished = true;
    call->failed = event->failed;
    call->duration_ns = event->duration_ns;
    call->code = event->code;
    call->error = intern(event->error);
    call->message = intern(event->message);
    call->results = intern_lines(event->details);
    if (event->stack.length)
        call->stack = resolve_stack(reading->process, &event->stack);
    return true;
}

static bool add_failure(struct process *process, const struct ft_event_failure *event)
{
    const struct failure failure = {process_op(process, event->op),
                                    intern(event->error),
                                    event->code,
                                    event->count,
                                    event->first_ns,
                                    event->last_ns};
    if (failure.op)
        g_array_append_val(process->failures, failure);
    return failure.op;
}

static struct thread *thread_numbered(struct reading *reading, uint16_t index)
{
    GArray *threads = reading->process->threads;
    guint position = GPOINTER_TO_UINT(g_hash_table_lookup(reading->threads, GUINT_TO_POINTER(index)));
    if (!position) {
        const struct thread thread = {.index = index,
                                      .timeline = g_array_new(FALSE, FALSE, sizeof(struct ft_timeline_point))};
        position = g_array_append_val(threads, thread)->len;
        g_hash_table_insert(reading->threads, GUINT_TO_POINTER(index), GUINT_TO_POINTER(position));
    }
    return element(threads, position - 1);
}

static bool add_timeline(struct reading *reading, const struct ft_record *record)
{
    const struct ft_words *words = &record->event.timeline.points;
    const struct ft_timeline_point *points = (const void *)words->items;
    const size_t capacity = words->length * sizeof *words->items / sizeof *points;
    guint count = 0;
    while (count < capacity && points[count].time_ns > (count ? points[count - 1].time_ns : 0))
        count++;
    g_array_append_vals(g_array_set_size(thread_numbered(reading, record->header.thread)->timeline, 0), points, count);
    return true;
}

static bool add_row(struct process *process, struct ft_record *record)
{
    const unsigned id = record->header.id;
    if (!process->rows[id])
        process->rows[id] = g_array_new(FALSE, FALSE, (guint)ft_event_class(id)->struct_size);
    event_detach(id, &record->event);
    g_array_append_vals(process->rows[id], &record->event, 1);
    return true;
}

/* False if the event makes no sense. */
static bool add_record(struct reading *reading, struct ft_record *record)
{
    struct process *process = reading->process;
    const union ft_event *event = &record->event;
    const uint16_t thread = record->header.thread;
    const unsigned id = record->header.id;
    if (thread > FT_MAX_THREADS || (most_events[id] && ++reading->events[id] > most_events[id]))
        return false;
    switch (id) {
    case FT_EVENT_op:
        return add_op(process, &event->op);
    case FT_EVENT_module:
        return add_module(process, &event->module);
    case FT_EVENT_channel:
        return add_channel(process, &event->channel);
    case FT_EVENT_peer:
        return add_peer(process, &event->peer);
    case FT_EVENT_fact:
        return add_fact(reading, record);
    case FT_EVENT_log:
        return add_log(reading, record);
    case FT_EVENT_enter:
        return add_enter(reading, record);
    case FT_EVENT_leave:
        return add_leave(reading, &event->leave);
    case FT_EVENT_failure:
        return add_failure(process, &event->failure);
    case FT_EVENT_timeline:
        return add_timeline(reading, record);
    case FT_EVENT_thread:
        thread_numbered(reading, thread)->row = event->thread;
        return event->thread.state <= FT_THREAD_ENDED;
    case FT_EVENT_series:
        return g_array_append_vals(reading->series_rows,
                                   &(struct series_row){event->series, thread, process->mappings->len}, 1);
    case FT_EVENT_cells:
        return g_array_append_vals(reading->cells_rows, &(struct cells_row){event->cells.cells, thread}, 1);
    case FT_EVENT_traffic:
        return g_array_append_vals(process->traffic, &event->traffic, 1);
    case FT_EVENT_slowest: {
        struct operation slow = {.thread = thread};
        memcpy(&slow.event, &event->slowest, sizeof slow.event);
        struct thread *owner = thread_numbered(reading, thread);
        owner->latest_slow_ns = MAX(owner->latest_slow_ns, slow.event.end_ns);
        return slow.event.kind < FT_KIND_COUNT && g_array_append_val(process->slowest, slow);
    }
    case FT_EVENT_process:
    case FT_EVENT_status:
    case FT_EVENT_operation:
    case FT_EVENT_repeat:
        return false;
    default:
        return add_row(process, record);
    }
}

/* These rows were updated after they were written, so they may name things that were defined later. */
static void resolve_rows(struct process *process)
{
    FOR_EACH(struct thread, thread, process->threads) {
        thread->op = process_op(process, thread->row.op);
        thread->site = process_site(process, thread->row.site);
        thread->row.state = MIN(thread->row.state, FT_THREAD_ENDED);
    }
    for (guint i = process->slowest->len; i-- > 0;) {
        struct operation *slow = element(process->slowest, i);
        slow->op = process_op(process, slow->event.op);
        slow->inside = process_op(process, slow->event.inside);
        slow->site = process_site(process, slow->event.site);
        if (!slow->op)
            g_array_remove_index_fast(process->slowest, i);
    }
}

void records_read(struct subtotals *subtotals, struct process *process, struct profile_stream *stream,
                  GArray *host_facts)
{
    g_autoptr(GArray) series_rows = g_array_new(FALSE, FALSE, sizeof(struct series_row));
    g_autoptr(GArray) cells_rows = g_array_new(FALSE, FALSE, sizeof(struct cells_row));
    g_autoptr(GHashTable) calls = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
    struct reading reading = {process, host_facts, series_rows, cells_rows, calls, threads};

    struct ft_record record;
    enum ft_decoded decoded;
    do
        decoded = profile_stream_next(stream, &record);
    while (decoded == FT_DECODED && add_record(&reading, &record));
    resolve_rows(process);
    process->damaged = !subtotals_add(subtotals, process, series_rows, cells_rows) || decoded != FT_DECODED_END;
}
