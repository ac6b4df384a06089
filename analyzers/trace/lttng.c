/*
 * Each host's trace is converted by a worker process: libbabeltrace2 is not thread-safe, and it may abort on a damaged
 * trace, which must not cost the other hosts theirs.
 */
#include "trace/lttng.h"

#include "trace/foreign.h"
#include "trace/strings.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COMPLAINT_SIZE = 512 };

/* In memory that the workers share. */
struct progress {
    guint taken; /* traces that some worker has begun */
    struct outcome_of_trace {
        bool finished;
        char complaint[COMPLAINT_SIZE];
    } outcomes[];
};

/* The folders grouped into whole traces: a GPtrArray of char * for each. */
static GPtrArray *group_parts(const GPtrArray *folders)
{
    GPtrArray *traces = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_group = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH_POINTER(char, folder, folders) {
        char *group = lttng_trace_group(folder);
        GPtrArray *parts = group ? g_hash_table_lookup(by_group, group) : NULL;
        if (!parts)
            g_ptr_array_add(traces, parts = g_ptr_array_new());
        if (group)
            g_hash_table_replace(by_group, group, parts);
        g_ptr_array_add(parts, folder);
    }
    return traces;
}

/* What was read before any damage is kept, and marked as incomplete. */
static void convert_trace(const GPtrArray *parts, const char *folder, struct outcome_of_trace *outcome)
{
    g_autoptr(GError) error = NULL;
    struct assembly *assembly = assembly_new(folder);
    if (!lttng_read(parts, assembly, &error))
        assembly_add_lost(assembly, 1);
    assembly_finish(assembly, error ? NULL : &error);
    g_strlcpy(outcome->complaint, error ? error->message : "", sizeof outcome->complaint);
    outcome->finished = true;
}

static pid_t start_worker(const GPtrArray *traces, const char *folder, struct progress *progress)
{
    const pid_t worker = fork();
    if (worker != 0)
        return worker;
    /* The library prints as it aborts; the parent says what that means. */
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    for (guint i; (i = (guint)g_atomic_int_add(&progress->taken, 1)) < traces->len;)
        convert_trace(traces->pdata[i], folder, &progress->outcomes[i]);
    _exit(0);
}

/* Workers that crashed are replaced until every trace has been tried. */
static bool run_workers(const GPtrArray *traces, const char *folder, struct progress *progress, GError **error)
{
    const guint count = MIN(g_get_num_processors(), traces->len);
    g_autofree pid_t *workers = g_new(pid_t, count);
    while (progress->taken < traces->len) {
        for (guint i = 0; i < count; i++)
            workers[i] = start_worker(traces, folder, progress);
        const int fork_errno = errno;
        for (guint i = 0; i < count; i++)
            while (workers[i] > 0 && waitpid(workers[i], NULL, 0) < 0 && errno == EINTR)
                continue;
        if (workers[0] < 0)
            return fail(error, "cannot start a process to read LTTng traces: %s", g_strerror(fork_errno));
    }
    return true;
}

static bool holds_a_run(const char *folder)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        if (*name != '.')
            return true;
    return false;
}

/* With nothing read, the first complaint is the error. Otherwise it is a warning, and the ranks show as missing. */
static bool report(const GPtrArray *traces, const struct progress *progress, const char *folder, GError **error)
{
    const char *first_folder = ((const GPtrArray *)traces->pdata[0])->pdata[0];
    const char *complaint = NULL;
    guint unreadable = 0;
    for (guint i = 0; i < traces->len; i++) {
        const struct outcome_of_trace *outcome = &progress->outcomes[i];
        if ((!outcome->finished || *outcome->complaint) && unreadable++ == 0)
            complaint = intern_printf("cannot read the LTTng trace %s: %s",
                                      (const char *)((const GPtrArray *)traces->pdata[i])->pdata[0],
                                      outcome->finished ? outcome->complaint : "it is damaged");
    }
    if (holds_a_run(folder)) {
        if (complaint)
            g_printerr("fabtrace: %s (%u of %u traces are affected)\n", complaint, unreadable, traces->len);
        return true;
    }
    if (complaint)
        return fail(error, "%s", complaint);
    return fail(error, "%s is a CTF trace without a fabtrace process in it; did its LTTng session enable 'fabtrace:*'?",
                first_folder);
}

bool lttng_convert(const GPtrArray *traces, const char *folder, GError **error)
{
    g_autoptr(GPtrArray) whole = group_parts(traces);
    const size_t size = sizeof(struct progress) + whole->len * sizeof(struct outcome_of_trace);
    struct progress *progress = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED)
        return fail(error, "cannot read LTTng traces: %s", g_strerror(errno));
    const bool converted = run_workers(whole, folder, progress, error) && report(whole, progress, folder, error);
    munmap(progress, size);
    return converted;
}
