#include "trace/process.h"

#include "trace/records.h"

enum { PEEK_BYTES = 16 << 10 };

static bool read_identity(struct profile_stream *stream, struct ft_event_process *identity,
                          struct ft_event_status *status, GError **error)
{
    struct ft_record first, second;
    const enum ft_decoded decoded = profile_stream_next(stream, &first);
    if (decoded == FT_DECODED_END)
        return fail(error, "its process ended before it recorded anything");
    if (decoded != FT_DECODED || first.header.id != FT_EVENT_process ||
        profile_stream_next(stream, &second) != FT_DECODED || second.header.id != FT_EVENT_status)
        return fail(error, "it is damaged: its first events cannot be read");
    *identity = first.event.process;
    *status = second.event.status;
    event_detach(FT_EVENT_process, identity);
    return true;
}

bool process_peek(const char *path, struct ft_event_process *identity, struct ft_event_status *status, GError **error)
{
    struct profile_stream stream;
    const bool read =
        profile_stream_read(&stream, path, PEEK_BYTES, error) && read_identity(&stream, identity, status, error);
    profile_stream_clear(&stream);
    return read;
}

static void call_free(void *call)
{
    g_free((void *)((struct call *)call)->stack);
    g_free(call);
}

#define NEW_ARRAY(type) g_array_new(FALSE, TRUE, sizeof(type))

static struct process *process_new(const char *path)
{
    const struct process process = {
        .selected = true,
        .path = g_strdup(path),
        .calls = g_ptr_array_new_with_free_func(call_free),
        .failures = NEW_ARRAY(struct failure),
        .facts = NEW_ARRAY(struct fact),
        .logs = NEW_ARRAY(struct log_line),
        .usage = NEW_ARRAY(struct usage),
        .traffic = NEW_ARRAY(struct ft_event_traffic),
        .threads = NEW_ARRAY(struct thread),
        .slowest = NEW_ARRAY(struct operation),
        .ops = g_ptr_array_new(),
        .channels = NEW_ARRAY(struct numbered_channel),
        .peers = NEW_ARRAY(struct peer),
        .mappings = NEW_ARRAY(struct mapping),
    };
    return g_memdup2(&process, sizeof process);
}

/* GLib rounds room up to a power of two, which would double a large run's memory. No more may be added after this. */
static void shrink_to_fit(GArray *array)
{
    g_autofree char *roomy = array->data;
    array->data = g_memdup2(roomy, (size_t)array->len * g_array_get_element_size(array));
}

static void trim(struct process *process)
{
    GArray *const large[] = {process->usage, process->traffic, process->facts, process->logs, process->slowest};
    for (size_t i = 0; i < G_N_ELEMENTS(large); i++)
        shrink_to_fit(large[i]);
}

struct process *process_read(struct subtotals *subtotals, const char *path, GArray **host_facts, GError **error)
{
    struct profile_stream stream;
    struct process *process = process_new(path);
    if (profile_stream_read(&stream, path, MAX_PROFILE_BYTES, error) &&
        read_identity(&stream, &process->identity, &process->status, error)) {
        process->uid = stream.process;
        *host_facts = NEW_ARRAY(struct fact);
        records_read(subtotals, process, &stream, *host_facts);
        trim(process);
    } else {
        g_clear_pointer(&process, process_free);
    }
    profile_stream_clear(&stream);
    return process;
}

void process_free(struct process *process)
{
    FOR_EACH(const struct thread, thread, process->threads)
        g_array_unref(thread->timeline);
    for (unsigned id = 0; id < FT_EVENT_IDS; id++) {
        if (process->rows[id])
            rows_free(id, process->rows[id]);
    }
    GArray *const arrays[] = {process->failures, process->facts,   process->logs,    process->usage,
                              process->traffic,  process->threads, process->slowest, process->channels,
                              process->peers,    process->mappings};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_ptr_array_unref(process->calls);
    g_ptr_array_unref(process->ops);
    g_free(process->path);
    g_free(process);
}
