#include "compare/launch.h"

#include "render/json.h"
#include "time/time.h"
#include "trace/load.h"

#include <inttypes.h>

static const char *scope_phrase(enum scope scope)
{
    return scope == SCOPE_BETWEEN_HOSTS ? "between hosts" : "within a host";
}

const char *fabric_metric(enum scope scope)
{
    return intern_printf("fabric %s", scope_phrase(scope));
}

const char *fabrics_text(unsigned fabrics)
{
    g_autoptr(GString) text = g_string_new("");
    for (enum fabric fabric = 0; fabric < FABRIC_COUNT; fabric++)
        if (fabrics & FABRIC_BIT(fabric))
            g_string_append_printf(text, "%s%s", text->len ? "," : "", fabric_id(fabric));
    return fabrics ? intern(text->str) : NULL;
}

const struct trait *launch_trait(const struct launch *launch, const char *name)
{
    return g_hash_table_lookup(launch->traits, name);
}

/* The first of a name stays, so callers add the weightiest first. */
void launch_add_trait(struct launch *launch, const struct trait *trait)
{
    if (trait->value && !launch_trait(launch, trait->name))
        g_hash_table_insert(launch->traits, (void *)trait->name, g_memdup2(trait, sizeof *trait));
}

static void add(struct launch *launch, enum aspect aspect, const char *name, const char *value, const char *note)
{
    launch_add_trait(launch, &(struct trait){.aspect = aspect, .name = name, .value = value, .note = note});
}

static void add_reason(struct launch *launch, const char *reason)
{
    if (reason)
        g_hash_table_add(launch->reasons, (void *)intern(reason));
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* The strings of a set, sorted and joined; NULL if there is none. */
static const char *set_text(GHashTable *set, const char *separator)
{
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(set), compare_names);
    g_autoptr(GString) text = g_string_new("");
    for (const GList *name = names; name; name = name->next)
        g_string_append_printf(text, "%s%s", (const char *)name->data, name->next ? separator : "");
    return names ? intern(text->str) : NULL;
}

static const char *stack_text(const struct path *path)
{
    g_autoptr(GString) text = g_string_new("");
    FOR_EACH_POINTER(const char, entry, path->stack)
        g_string_append_printf(text, "%s%s", text->len ? " > " : "", entry);
    if (path->device && *path->device)
        g_string_append_printf(text, " on %s", path->device);
    return intern(text->str);
}

static void add_paths(struct launch *launch, const struct why *why, enum scope scope)
{
    g_autoptr(GHashTable) stacks = g_hash_table_new(NULL, NULL);
    const char *first_reason = NULL;
    FOR_EACH_POINTER(const struct path, path, why->paths) {
        if (path->scope != scope || path->fabric == FABRIC_SELF)
            continue;
        const char *reason = path->reason && *path->reason ? intern(path->reason) : NULL;
        if (!(launch->fabrics[scope] & FABRIC_BIT(path->fabric)))
            launch->fabric_reasons[scope][path->fabric] = reason;
        launch->fabrics[scope] |= FABRIC_BIT(path->fabric);
        first_reason = first_reason ? first_reason : reason;
        g_hash_table_add(stacks, (void *)stack_text(path));
        add_reason(launch, reason);
    }
    add(launch, ASPECT_FABRIC, fabric_metric(scope), fabrics_text(launch->fabrics[scope]), first_reason);
    add(launch, ASPECT_PROVIDER, intern_printf("stack %s", scope_phrase(scope)), set_text(stacks, "; "), NULL);
}

static void add_diagnosis(struct launch *launch, const struct why *why)
{
    add_paths(launch, why, SCOPE_BETWEEN_HOSTS);
    add_paths(launch, why, SCOPE_WITHIN_HOST);
    FOR_EACH_POINTER(const struct candidate, candidate, why->candidates)
        add_reason(launch, candidate->reason);
    FOR_EACH_POINTER(const struct why_not, why_not, why->why_nots)
        add_reason(launch, why_not->reason);
    FOR_EACH_POINTER(const struct finding, finding, why->findings) {
        if (finding->severity == SEVERITY_NOTE)
            continue;
        const struct trait trait = {
            .aspect = ASPECT_FINDING,
            .name = intern_printf("finding %s", cause_id(finding->cause)),
            .value = severity_id(finding->severity),
            .note = intern(finding->summary),
            .is_cause = !cause_is_about_time(finding->cause) || finding->lost != FABRIC_OTHER,
        };
        launch_add_trait(launch, &trait);
        if (!trait.is_cause)
            continue;
        add_reason(launch, finding->summary);
        add_reason(launch, finding->fix);
        FOR_EACH_POINTER(const char, evidence, finding->evidence)
            add_reason(launch, evidence);
    }
    FOR_EACH_POINTER(const struct error, error, why->errors) {
        if (!error->probing)
            add(launch, ASPECT_ERROR, intern_printf("error %s %s", error->op->name, error->name), "failed",
                error->example ? call_describe(error->example) : NULL);
    }
}

static const char *ending_of(const struct why *why)
{
    const struct finding *finding = why->findings->len ? why->findings->pdata[0] : NULL;
    const struct unfinished *unfinished = why->unfinished->len ? why->unfinished->pdata[0] : NULL;
    if (finding && finding->severity == SEVERITY_ERROR)
        return intern(finding->summary);
    return unfinished && unfinished->summary ? intern(unfinished->summary) : NULL;
}

static const char *gap_of(const struct run *run)
{
    const int traced = (int)run->processes->len;
    int damaged = 0;
    FOR_EACH_POINTER(const struct process, process, run->processes)
        damaged += process->damaged;
    if (traced < run->ranks)
        return intern_printf("%d of its %d ranks left no readable trace", run->ranks - traced, run->ranks);
    damaged += run->unreadable_streams;
    return damaged ? intern_printf("the trace of %s is damaged", format_plural((uint64_t)damaged, "rank")) : NULL;
}

/* "0-3 | 4-7": the ranks of each host, whatever the hosts are called. */
static const char *layout_of(const struct run *run)
{
    enum { MAX_SHOWN = 60 };
    g_autoptr(GString) text = g_string_new("");
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_EACH_POINTER(const struct process, first, run->processes) {
        if (!g_hash_table_add(seen, first->host))
            continue;
        struct ranks ranks = {0};
        FOR_EACH_POINTER(const struct process, process, first->host->processes)
            ranks_add(&ranks, process->rank);
        g_string_append_printf(text, "%s%s", text->len ? " | " : "", ranks_text(&ranks));
        ranks_clear(&ranks);
    }
    if (text->len <= MAX_SHOWN)
        return intern(text->str);
    return intern_printf("%.*s... (%s, digest %08x)", MAX_SHOWN, text->str, format_plural(run->hosts->len, "host"),
                         g_string_hash(text));
}

static const char *recording_of(const struct process *process)
{
    g_autoptr(GString) text = g_string_new(process->identity.full ? "full" : "profile");
    for (enum ft_layer layer = 0; layer < FT_LAYER_COUNT; layer++)
        if (process->identity.disabled_layers & FT_LAYER_BIT(layer))
            g_string_append_printf(text, ", no %s", ft_layer_name(layer));
    return intern(text->str);
}

static void add_identity(struct launch *launch, const struct run *run)
{
    g_autoptr(GHashTable) models = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) arguments = g_hash_table_new(NULL, NULL);
    FOR_EACH_POINTER(const struct process, process, run->processes) {
        const char *model = process_detail(process, "cpu", "model", "value");
        g_hash_table_add(models, (void *)(model ? model : "unknown"));
        g_hash_table_add(arguments, (void *)intern_printf("%" PRIx64, process->identity.arguments_hash));
    }
    struct ranks all = {0};
    FOR_EACH_POINTER(const struct process, process, run->processes)
        ranks_add(&all, process->rank);

    add(launch, ASPECT_RUN, "program", run->program, NULL);
    add(launch, ASPECT_RUN, "ranks", intern_printf("%d", run->ranks), NULL);
    add(launch, ASPECT_RUN, "binary", launch->build ? intern_printf("build %.12s", launch->build) : NULL, NULL);
    add(launch, ASPECT_RUN, "arguments", intern_printf("hash %08x", g_str_hash(set_text(arguments, ""))), NULL);
    add(launch, ASPECT_RUN, TRAIT_LAYOUT, layout_of(run), NULL);
    add(launch, ASPECT_RUN, TRAIT_RECORDING, recording_of(run->processes->pdata[0]), NULL);
    add(launch, ASPECT_OUTCOME, "outcome", outcome_name(run->outcome), launch->ending);
    add(launch, ASPECT_LIBRARY, "MPI", run->mpi, NULL);
    add(launch, ASPECT_HOST, "hosts", hosts_text(run, &all), NULL);
    add(launch, ASPECT_HOST, TRAIT_CPU, set_text(models, "; "), NULL);
    ranks_clear(&all);
}

static void clear_series(void *series)
{
    distribution_clear(&((struct series *)series)->times);
}

static void add_series(struct launch *launch, const struct run *run)
{
    const struct process *first = run->processes->pdata[0];
    g_autoptr(GHashTable) sources = g_hash_table_new(NULL, NULL);
    FOR_EACH_POINTER(const struct series, series, run->series) {
        if (series->paused)
            continue;
        struct series copy = *series;
        copy.times = (struct distribution){0};
        distribution_merge(&copy.times, &series->times);
        g_array_append_val(launch->series, copy);

        if (!series->site || !same_text(series->site->module->path, first->identity.executable))
            continue;
        launch->build = *series->site->module->build_id ? series->site->module->build_id : NULL;
        const char *file = site_locate(series->site)->file;
        if (file) {
            g_autofree char *name = g_path_get_basename(file);
            g_hash_table_add(sources, (void *)intern(name));
        }
    }
    launch->sources = set_text(sources, "/");
}

struct launch *launch_summarise(const struct run *run)
{
    AUTO(why) why = why_build(run);
    struct launch *launch = g_new(struct launch, 1);
    *launch = (struct launch){
        .id = run->id,
        .job = intern_printf("%s on %s", run->program, format_plural((uint64_t)run->ranks, "rank")),
        .ranks = run->ranks,
        .hosts = (int)run->hosts->len,
        .outcome = run->outcome,
        .ending = run->outcome == OUTCOME_FINISHED ? NULL : ending_of(why),
        .gap = gap_of(run),
        .duration_ns = run->duration_ns,
        .traits = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
        .reasons = g_hash_table_new(NULL, NULL),
        .series = g_array_new(false, false, sizeof(struct series)),
        .run = json_run(run),
    };
    g_array_set_clear_func(launch->series, clear_series);
    add_series(launch, run);
    add_identity(launch, run);
    add_diagnosis(launch, why);
    launch_add_facts(launch, run);
    return launch;
}

void launch_free(struct launch *launch)
{
    g_hash_table_unref(launch->traits);
    g_hash_table_unref(launch->reasons);
    g_array_unref(launch->series);
    json_decref(launch->run);
    g_free(launch);
}

struct launch *launch_open(const char *trace, GError **error)
{
    AUTO(run) run = run_open(trace, error);
    return run ? launch_summarise(run) : NULL;
}

GPtrArray *launches_open(const char *trace, bool with_percentiles, GError **error)
{
    g_autoptr(GPtrArray) runs = find_runs(trace, error);
    if (!runs)
        return NULL;
    g_autoptr(GPtrArray) launches = g_ptr_array_new_with_free_func((GDestroyNotify)launch_free);
    FOR_EACH_POINTER(const struct stored_run, stored, runs) {
        AUTO(run) run = run_load(stored, error);
        if (!run)
            return NULL;
        struct launch *launch = launch_summarise(run);
        if (!with_percentiles)
            FOR_EACH(struct series, series, launch->series)
                clear_series(series);
        g_ptr_array_add(launches, launch);
    }
    return g_steal_pointer(&launches);
}

GPtrArray *launches_by_job(const GPtrArray *launches)
{
    GPtrArray *jobs = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    FOR_EACH_POINTER(struct launch, launch, launches) {
        GPtrArray *job = g_hash_table_lookup(by_name, launch->job);
        if (!job) {
            job = g_ptr_array_new();
            g_ptr_array_add(jobs, job);
            g_hash_table_insert(by_name, (void *)launch->job, job);
        }
        g_ptr_array_add(job, launch);
    }
    return jobs;
}
