/* Finding the runs that a TRACE operand means. */
#include "trace/load.h"

#include "launch_id.h"
#include "trace/foreign.h"
#include "trace/process.h"
#include "trace/streams.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <sys/stat.h>

/* An LTTng snapshot sent through a relay lies seven folders down. */
enum { MAX_DEPTH = 8 };

struct search {
    GHashTable *profiles; /* by the folder of their run: GPtrArray of paths */
    GPtrArray *foreign;   /* folders that hold some other CTF trace */
    const char *trouble;  /* the first folder that could not be listed, and why */
    bool saw_anything, saw_own_metadata;
};

static void add_profile(struct search *search, const char *host_folder, char *path)
{
    char *run_folder = g_path_get_dirname(host_folder);
    GPtrArray *paths = g_hash_table_lookup(search->profiles, run_folder);
    if (paths) {
        g_free(run_folder);
    } else {
        paths = g_ptr_array_new_with_free_func(g_free);
        g_hash_table_insert(search->profiles, run_folder, paths);
    }
    g_ptr_array_add(paths, path);
}

static void scan(struct search *search, const char *folder, int depth)
{
    DIR *listing = opendir(folder);
    if (!listing) {
        if (errno != ENOTDIR && errno != ENOENT && !search->trouble)
            search->trouble = intern_printf("cannot read %s: %s", folder, g_strerror(errno));
        return;
    }
    bool has_profile = false, has_metadata = false;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (entry->d_name[0] == '.')
            continue;
        search->saw_anything = true;
        g_autofree char *path = g_build_filename(folder, entry->d_name, NULL);
        if (entry->d_type != DT_DIR && g_str_has_suffix(entry->d_name, FT_PROFILE_SUFFIX)) {
            has_profile = true;
            add_profile(search, folder, g_steal_pointer(&path));
        } else if (strcmp(entry->d_name, FT_METADATA_FILE) == 0) {
            has_metadata = true;
        } else if (depth < MAX_DEPTH && (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN ||
                                         (entry->d_type == DT_LNK && depth == 0))) {
            scan(search, path, depth + 1);
        }
    }
    closedir(listing);
    if (has_metadata && !has_profile) {
        if (has_own_metadata(folder))
            search->saw_own_metadata = true;
        else
            g_ptr_array_add(search->foreign, g_strdup(folder));
    }
}

static void scan_from(struct search *search, const char *folder)
{
    g_autofree char *absolute = g_canonicalize_filename(folder, NULL);
    scan(search, absolute, 0);
}

static void stored_run_free(void *stored)
{
    g_ptr_array_unref(((struct stored_run *)stored)->profiles);
    g_free(stored);
}

/* Describes a run's folder by its first readable stream, and returns its launch's id. */
static const char *describe(struct stored_run *stored, const char *folder, const GPtrArray *paths)
{
    g_autofree char *name = g_path_get_basename(folder);
    *stored = (struct stored_run){.id = intern(name), .job = ""};
    FOR_EACH_POINTER(const char, path, paths) {
        struct ft_event_process identity;
        struct ft_event_status status;
        if (process_peek(path, &identity, &status, NULL)) {
            stored->job = identity.job;
            stored->started_epoch_ns = identity.started_ns + (uint64_t)identity.epoch_offset_ns;
            return identity.run;
        }
    }
    struct stat status;
    if (stat(folder, &status) == 0)
        stored->started_epoch_ns = (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
    return intern(folder);
}

static int by_path(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static int by_start(gconstpointer left, gconstpointer right)
{
    const struct stored_run *a = *(struct stored_run *const *)left, *b = *(struct stored_run *const *)right;
    const int order = COMPARE(a->started_epoch_ns, b->started_epoch_ns);
    return order ? order : strcmp(a->id, b->id);
}

/* A stream that was copied into two places counts once. Its host's folder and its own name identify it. */
static void add_new_streams(GPtrArray *profiles, GHashTable *seen, const char *launch, const char *folder,
                            const GPtrArray *paths)
{
    FOR_EACH_POINTER(const char, path, paths) {
        if (g_hash_table_add(seen, g_strconcat(launch, path + strlen(folder), NULL)))
            g_ptr_array_add(profiles, g_strdup(path));
    }
}

static GPtrArray *group_by_launch(GHashTable *profiles, bool is_copy)
{
    GPtrArray *runs = g_ptr_array_new_with_free_func(stored_run_free);
    g_autoptr(GHashTable) by_launch = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GList) folders = g_list_sort(g_hash_table_get_keys(profiles), (GCompareFunc)strcmp);
    for (const GList *folder = folders; folder; folder = folder->next) {
        GPtrArray *paths = g_hash_table_lookup(profiles, folder->data);
        g_ptr_array_sort(paths, by_path);
        struct stored_run described;
        const char *launch = describe(&described, folder->data, paths);
        struct stored_run *stored = g_hash_table_lookup(by_launch, launch);
        if (!stored) {
            described.is_copy = is_copy;
            described.profiles = g_ptr_array_new_with_free_func(g_free);
            stored = g_memdup2(&described, sizeof described);
            g_hash_table_insert(by_launch, (void *)launch, stored);
            g_ptr_array_add(runs, stored);
        }
        add_new_streams(stored->profiles, seen, launch, folder->data, paths);
    }
    g_ptr_array_sort(runs, by_start);
    return runs;
}

static bool explain_emptiness(const struct search *search, const char *name, GError **error)
{
    if (search->trouble)
        return fail(error, "%s", search->trouble);
    if (search->saw_own_metadata)
        return fail(error, "%s is damaged: it has a trace's metadata but none of its streams", name);
    if (search->saw_anything)
        return fail(error, "%s is not a fabtrace trace: it holds no recorded run", name);
    return fail(error, "%s is empty: no run was recorded there", name);
}

/* `name` is what the user calls the folders. */
static GPtrArray *runs_in(const char *const *folders, const char *name, bool is_copy, GError **error)
{
    g_autoptr(GHashTable) profiles =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) foreign = g_ptr_array_new_with_free_func(g_free);
    struct search search = {.profiles = profiles, .foreign = foreign};
    for (const char *const *folder = folders; *folder; folder++)
        scan_from(&search, *folder);
    /* Nothing from a pack goes to libbabeltrace2, which may abort on it. */
    if (!g_hash_table_size(profiles) && foreign->len && !is_copy) {
        const char *converted = scratch_folder(error);
        if (!converted || !lttng_convert(foreign, converted, error))
            return NULL;
        scan_from(&search, converted);
        is_copy = true;
    }
    if (g_hash_table_size(profiles))
        return group_by_launch(profiles, is_copy);
    explain_emptiness(&search, name, error);
    return NULL;
}

/* As a pattern for glob(): %u is this user and %j any job. */
static char *folder_pattern(const char *setting)
{
    GString *pattern = g_string_new(NULL);
    for (const char *at = setting; *at; at++) {
        if (at[0] == '%' && (at[1] == 'u' || at[1] == 'j')) {
            const char *user = g_getenv("USER");
            g_string_append(pattern, *++at == 'j' ? "*" : user && *user ? user : g_get_user_name());
            continue;
        }
        at += at[0] == '%' && at[1] == '%';
        if (strchr("*?[\\", *at))
            g_string_append_c(pattern, '\\');
        g_string_append_c(pattern, *at);
    }
    return g_string_free(pattern, FALSE);
}

static const char *default_folder(void)
{
    const char *setting = g_getenv("FABTRACE_DIR");
    return setting && *setting ? setting : "./" FT_DEFAULT_FOLDER;
}

static GPtrArray *runs_by_default(GError **error)
{
    g_autofree char *pattern = folder_pattern(default_folder());
    glob_t folders;
    if (glob(pattern, 0, NULL, &folders) != 0) {
        fail(error, "%s does not exist: record a run first, or name a trace or set FABTRACE_DIR", default_folder());
        return NULL;
    }
    GPtrArray *runs = runs_in((const char *const *)folders.gl_pathv, default_folder(), false, error);
    globfree(&folders);
    return runs;
}

static bool is_named(const struct stored_run *stored, const char *name)
{
    const size_t length = strlen(name);
    if (strncmp(stored->job, name, length) == 0 && (!stored->job[length] || stored->job[length] == '.'))
        return true;
    return strcmp(stored->id, name) == 0 || (length == FT_LAUNCH_ID_LENGTH && g_str_has_suffix(stored->id, name));
}

static GPtrArray *runs_of_job(const char *name, GError **error)
{
    g_autoptr(GPtrArray) runs = *name ? runs_by_default(NULL) : NULL;
    for (guint i = runs ? runs->len : 0; i-- > 0;) {
        if (!is_named(runs->pdata[i], name))
            g_ptr_array_remove_index(runs, i);
    }
    if (runs && runs->len)
        return g_steal_pointer(&runs);
    fail(error, "%s does not exist, and no run in %s has it as its job id", name, default_folder());
    return NULL;
}

GPtrArray *find_runs(const char *trace, GError **error)
{
    if (!trace)
        return runs_by_default(error);
    struct stat status;
    if (stat(trace, &status) != 0) {
        if (errno == ENOENT && !strchr(trace, '/'))
            return runs_of_job(trace, error);
        if (errno == ENOENT)
            fail(error, "%s does not exist", trace);
        else
            fail(error, "cannot read %s: %s", trace, g_strerror(errno));
        return NULL;
    }
    const char *folder = trace;
    if (!S_ISDIR(status.st_mode) && !((folder = scratch_folder(error)) && pack_extract(trace, folder, error)))
        return NULL;
    return runs_in((const char *const[]){folder, NULL}, trace, folder != trace, error);
}
