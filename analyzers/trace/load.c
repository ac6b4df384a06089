/* Reading a stored run's streams, in parallel, into the model. */
#include "trace/load.h"

#include "trace/clocks.h"
#include "trace/process.h"
#include "trace/series.h"
#include "trace/streams.h"
#include "trace/summary.h"

#include <stdio.h>
#include <unistd.h>

enum { MAX_READERS = 16, PROGRESS_AFTER_US = 300000, PROGRESS_EVERY_US = 100000, PROGRESS_WIDTH = 30 };

struct stream {
    const char *path;
    struct process *process;
    GArray *host_facts;
    GError *error;
};

struct readers {
    struct run *run;
    struct stream *streams;
    int count;
    int taken;
};

static bool read_next(struct readers *readers, struct subtotals *subtotals)
{
    const int index = g_atomic_int_add(&readers->taken, 1);
    if (index >= readers->count)
        return false;
    struct stream *stream = &readers->streams[index];
    stream->process = process_read(subtotals, stream->path, &stream->host_facts, &stream->error);
    return true;
}

static void *read_rest(void *readers)
{
    struct subtotals *subtotals = subtotals_new(((struct readers *)readers)->run);
    while (read_next(readers, subtotals))
        continue;
    subtotals_finish(subtotals);
    return NULL;
}

static void read_with_progress(struct readers *readers)
{
    static const char bar[PROGRESS_WIDTH + 1] = "##############################";
    const bool on_terminal = isatty(STDERR_FILENO);
    bool shown = false;
    struct subtotals *subtotals = subtotals_new(readers->run);
    for (int64_t due = g_get_monotonic_time() + PROGRESS_AFTER_US; read_next(readers, subtotals);) {
        if (!on_terminal || g_get_monotonic_time() < due)
            continue;
        const int done = MIN(g_atomic_int_get(&readers->taken), readers->count);
        fprintf(stderr, "\rReading [%-*.*s] %d of %d", PROGRESS_WIDTH,
                (int)((int64_t)done * PROGRESS_WIDTH / readers->count), bar, done, readers->count);
        due = g_get_monotonic_time() + PROGRESS_EVERY_US;
        shown = true;
    }
    subtotals_finish(subtotals);
    if (shown)
        fputs("\r\033[K", stderr);
}

/* An array of struct stream, in the order of `paths`. */
static GArray *read_streams(struct run *run, const GPtrArray *paths)
{
    GArray *streams = g_array_new(FALSE, FALSE, sizeof(struct stream));
    FOR_EACH_POINTER(const char, path, paths)
        g_array_append_vals(streams, &(struct stream){.path = path}, 1);
    struct readers readers = {run, (struct stream *)(void *)streams->data, (int)streams->len, 0};

    enum { STREAMS_WORTH_A_THREAD = 16 };
    GThread *helpers[MAX_READERS];
    const guint helper_count = MIN(MIN(g_get_num_processors(), MAX_READERS) - 1, paths->len / STREAMS_WORTH_A_THREAD);
    for (guint i = 0; i < helper_count; i++)
        helpers[i] = g_thread_try_new("reader", read_rest, &readers, NULL);
    read_with_progress(&readers);
    for (guint i = 0; i < helper_count; i++) {
        if (helpers[i])
            g_thread_join(helpers[i]);
    }
    return streams;
}

static void host_free(void *pointer)
{
    struct host *host = pointer;
    g_ptr_array_unref(host->processes);
    g_array_unref(host->facts);
    g_free(host);
}

static struct host *host_named(struct run *run, GHashTable *hosts, const char *name)
{
    struct host *host = g_hash_table_lookup(hosts, name);
    if (!host) {
        host = g_new0(struct host, 1);
        host->name = name;
        host->processes = g_ptr_array_new();
        host->facts = g_array_new(FALSE, FALSE, sizeof(struct fact));
        g_hash_table_insert(hosts, (void *)name, host);
        g_ptr_array_add(run->hosts, host);
    }
    return host;
}

static int by_name(gconstpointer a, gconstpointer b)
{
    return strverscmp((*(struct host *const *)a)->name, (*(struct host *const *)b)->name);
}

/* Returns a sentence on the first stream that could not be read, or NULL. */
static const char *gather_processes(struct run *run, GArray *streams)
{
    g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
    const char *problem = NULL;
    FOR_EACH(struct stream, stream, streams) {
        if (!stream->process) {
            if (!run->unreadable_streams++)
                problem = intern_printf("%s: %s", stream->path, stream->error->message);
            g_error_free(stream->error);
            continue;
        }
        stream->process->host = host_named(run, hosts, stream->process->identity.host);
        GArray *facts = stream->process->host->facts;
        g_array_append_vals(facts, stream->host_facts->data, MIN(stream->host_facts->len, MAX_FACTS - facts->len));
        g_array_unref(stream->host_facts);
        g_ptr_array_add(run->processes, stream->process);
    }
    g_ptr_array_sort(run->hosts, by_name);
    return problem;
}

/* The schema is built in, so only other CTF readers need the metadata. One host's stands for all. */
static void check_metadata(struct run *run)
{
    const struct process *process = run->processes->pdata[0];
    g_autofree char *folder = g_path_get_dirname(process->path);
    if (!has_own_metadata(folder))
        run_note(run, "The metadata of %s is missing or damaged, so other CTF readers cannot open this trace.",
                 process->host->name);
}

struct run *run_load(const struct stored_run *stored, GError **error)
{
    struct run *run = g_new0(struct run, 1);
    run->id = stored->id;
    run->read_at = g_get_real_time();
    run->processes = g_ptr_array_new_with_free_func((GDestroyNotify)process_free);
    run->hosts = g_ptr_array_new_with_free_func(host_free);
    run->notes = g_ptr_array_new();
    series_begin(run);

    g_autoptr(GArray) streams = read_streams(run, stored->profiles);
    const char *problem = gather_processes(run, streams);
    if (!run->processes->len) {
        fail(error, "no stream of run %s can be read; %s", run->id, problem ? problem : "it has none");
        run_free(run);
        return NULL;
    }
    if (problem)
        run_note(run, "%d of %u streams could not be read; %s.", run->unreadable_streams, streams->len, problem);

    run_number_ranks(run);
    FOR_EACH_POINTER(struct process, process, run->processes)
        g_ptr_array_add(process->host->processes, process);
    series_sort(run);
    run_align_clocks(run);
    run_summarise(run, !stored->is_copy);
    check_metadata(run);
    return run;
}

struct run *run_open(const char *trace, GError **error)
{
    g_autoptr(GPtrArray) runs = find_runs(trace, error);
    return runs ? run_load(runs->pdata[runs->len - 1], error) : NULL;
}

/* Histograms are merged as they are read, to bound memory, so another selection means reading them again. */
void run_select(struct run *run, bool (*wanted)(const struct process *process, void *data), void *data)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    FOR_EACH_POINTER(struct process, process, run->processes) {
        process->selected = wanted(process, data);
        if (process->selected)
            g_ptr_array_add(paths, process->path);
    }
    series_reset(run);
    g_autoptr(GArray) streams = read_streams(run, paths);
    FOR_EACH(struct stream, stream, streams) {
        g_clear_pointer(&stream->process, process_free);
        g_clear_pointer(&stream->host_facts, g_array_unref);
        g_clear_error(&stream->error);
    }
    series_sort(run);
}

void run_free(struct run *run)
{
    g_ptr_array_unref(run->processes);
    g_ptr_array_unref(run->hosts);
    g_ptr_array_unref(run->series);
    g_ptr_array_unref(run->notes);
    g_hash_table_unref(run->series_index);
    g_free(run);
}
