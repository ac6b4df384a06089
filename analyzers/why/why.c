#include "why/why.h"

#include "time/balance.h"
#include "why/layer.h"
#include "why/merge.h"

extern const struct rule *const __start_why_rules[];
extern const struct rule *const __stop_why_rules[];

const struct why_layer *why_layer(enum ft_layer layer)
{
#define LAYER_ENTRY(id, name) &why_layer_##id,
    static const struct why_layer *const layers[] = {FT_LAYERS(LAYER_ENTRY)};
    return layers[layer];
}

static guint hash_identity(gconstpointer identity)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < IDENTITY_WORDS; i++)
        hash = (hash ^ ((const struct identity *)identity)->words[i]) * UINT64_C(0x9E3779B97F4A7C15);
    return (guint)(hash >> 32);
}

static gboolean same_identity(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(struct identity)) == 0;
}

void *why_merge(struct why *why, GPtrArray *list, struct identity identity, const void *entry, size_t size,
                bool *is_new)
{
    identity.words[IDENTITY_WORDS - 1] = (uintptr_t)list;
    void *found = g_hash_table_lookup(why->index, &identity);
    if (is_new)
        *is_new = !found;
    if (!found) {
        found = g_memdup2(entry, size);
        g_ptr_array_add(list, found);
        g_hash_table_insert(why->index, g_memdup2(&identity, sizeof identity), found);
    }
    return found;
}

const struct share *why_share(const struct why *why, const struct process *process)
{
    return g_hash_table_lookup(why->shares, process);
}

static struct share *share_new(void)
{
    struct share *share = g_new(struct share, 1);
    *share = (struct share){g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new()};
    return share;
}

static void share_free(void *data)
{
    struct share *share = data;
    g_ptr_array_unref(share->paths);
    g_ptr_array_unref(share->candidates);
    g_ptr_array_unref(share->findings);
    g_free(share);
}

void why_join(const struct process *process, struct ranks *ranks, GPtrArray *list, void *entry)
{
    if (ranks_contain(ranks, process->rank))
        return;
    ranks_add(ranks, process->rank);
    g_ptr_array_add(list, entry);
}

void why_add_candidate(struct why *why, const struct process *process, const struct candidate *candidate)
{
    const struct candidate entry = {candidate->layer, intern(candidate->name), candidate->fabric, candidate->verdict,
                                    intern(candidate->reason)};
    const struct identity identity = {{entry.layer, (uintptr_t)entry.name, entry.verdict, (uintptr_t)entry.reason}};
    struct candidate *merged = why_merge(why, why->candidates, identity, &entry, sizeof entry, NULL);
    why_join(process, &merged->ranks, why_share(why, process)->candidates, merged);
}

void why_add_why_not(struct why *why, const struct process *process, enum fabric fabric, const char *reason)
{
    const struct why_not entry = {fabric, intern(reason)};
    const struct identity identity = {{fabric, (uintptr_t)entry.reason}};
    struct why_not *merged = why_merge(why, why->why_nots, identity, &entry, sizeof entry, NULL);
    ranks_add(&merged->ranks, process->rank);
}

static struct finding *merge_finding(struct why *why, const struct finding *finding, bool *is_new)
{
    struct finding entry = *finding;
    entry.summary = intern(finding->summary);
    entry.fix = intern(finding->fix);
    entry.ranks = (struct ranks){0};
    const struct identity identity = {{entry.cause, entry.severity, entry.confidence, (uintptr_t)entry.summary}};
    struct finding *merged = why_merge(why, why->findings, identity, &entry, sizeof entry, is_new);
    if (*is_new)
        merged->evidence = g_ptr_array_new();
    return merged;
}

static void join_finding(struct why *why, const struct process *process, struct finding *finding)
{
    why_join(process, &finding->ranks, why_share(why, process)->findings, finding);
}

struct finding *why_add_finding(struct why *why, const struct process *process, const struct finding *finding)
{
    bool is_new;
    struct finding *merged = merge_finding(why, finding, &is_new);
    join_finding(why, process, merged);
    return is_new ? merged : NULL;
}

struct finding *why_add_host_finding(struct why *why, const struct host *host, const struct finding *finding)
{
    bool is_new;
    struct finding *merged = merge_finding(why, finding, &is_new);
    FOR_EACH_POINTER(const struct process, process, host->processes)
        join_finding(why, process, merged);
    return is_new ? merged : NULL;
}

struct finding *why_add_ranks_finding(struct why *why, const struct ranks *ranks, const struct finding *finding)
{
    bool is_new;
    struct finding *merged = merge_finding(why, finding, &is_new);
    FOR_EACH(const struct rank_range, range, ranks->ranges)
        for (int64_t rank = range->first; rank <= range->last; rank++) {
            const struct process *process = run_process(why->run, rank);
            if (process)
                join_finding(why, process, merged);
        }
    return is_new ? merged : NULL;
}

const struct finding *why_finding_of(const struct why *why, const struct process *process, enum cause cause)
{
    const struct finding *worst = NULL;
    FOR_EACH_POINTER(const struct finding, finding, why_share(why, process)->findings)
        if (finding->cause == cause && (!worst || finding_compare(finding, worst) < 0))
            worst = finding;
    return worst;
}

void finding_add_evidence(struct finding *finding, const char *format, ...)
{
    if (!finding)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(finding->evidence, (void *)intern(text));
}

static int by_layer_and_verdict(gconstpointer left, gconstpointer right)
{
    const struct candidate *a = *(struct candidate *const *)left, *b = *(struct candidate *const *)right;
    return a->layer != b->layer ? COMPARE(a->layer, b->layer) : COMPARE(a->verdict, b->verdict);
}

int finding_compare(const struct finding *a, const struct finding *b)
{
    if (a->severity != b->severity)
        return COMPARE(a->severity, b->severity);
    if (a->confidence != b->confidence)
        return COMPARE(a->confidence, b->confidence);
    return a->cause != b->cause ? COMPARE(a->cause, b->cause) : COMPARE(ranks_first(&a->ranks), ranks_first(&b->ranks));
}

static int worst_first(gconstpointer left, gconstpointer right)
{
    return finding_compare(*(struct finding *const *)left, *(struct finding *const *)right);
}

static const struct finding *root_of(const struct finding *finding)
{
    for (int steps = 0; finding->follows_from && steps < CAUSE_COUNT; steps++)
        finding = finding->follows_from;
    return finding;
}

/* A root cause stands where the worst of its family would, with its consequences after it. */
static void order_findings(GPtrArray *findings)
{
    g_ptr_array_sort(findings, worst_first);
    g_autoptr(GPtrArray) families = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_root = g_hash_table_new(NULL, NULL);
    FOR_EACH_POINTER(struct finding, finding, findings) {
        const struct finding *root = root_of(finding);
        GPtrArray *family = g_hash_table_lookup(by_root, root);
        if (!family) {
            family = g_ptr_array_new();
            g_hash_table_insert(by_root, (void *)root, family);
            g_ptr_array_add(families, family);
        }
        g_ptr_array_insert(family, finding == root ? 0 : -1, finding);
    }
    guint placed = 0;
    FOR_EACH_POINTER(const GPtrArray, family, families) {
        memcpy(findings->pdata + placed, family->pdata, family->len * sizeof *family->pdata);
        placed += family->len;
    }
}

static void apply_rules(struct why *why)
{
    FOR_EACH_POINTER(const struct process, process, why->run->processes) {
        for (const struct rule *const *rule = __start_why_rules; rule < __stop_why_rules; rule++) {
            if ((*rule)->for_process)
                (*rule)->for_process(why, process);
        }
    }
    for (const struct rule *const *rule = __start_why_rules; rule < __stop_why_rules; rule++) {
        if ((*rule)->for_run)
            (*rule)->for_run(why);
    }
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        for (const struct rule *const *rule = __start_why_rules; rule < __stop_why_rules; rule++) {
            if ((*rule)->for_leftovers && (*rule)->cause == cause)
                (*rule)->for_leftovers(why);
        }
    }
}

struct why *why_build(const struct run *run)
{
    struct why *why = g_new0(struct why, 1);
    why->run = run;
    GPtrArray **const lists[] = {&why->paths,    &why->candidates, &why->errors,
                                 &why->findings, &why->unfinished, &why->why_nots};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        *lists[i] = g_ptr_array_new_with_free_func(g_free);
    why->index = g_hash_table_new_full(hash_identity, same_identity, g_free, NULL);
    why->routes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    why->shares = g_hash_table_new_full(NULL, NULL, NULL, share_free);

    FOR_EACH_POINTER(const struct process, process, run->processes) {
        g_hash_table_insert(why->shares, (void *)process, share_new());
        for (enum ft_layer layer = 0; layer < FT_LAYER_COUNT; layer++) {
            if (why_layer(layer)->add_candidates)
                why_layer(layer)->add_candidates(why, process);
        }
    }
    g_ptr_array_sort(why->candidates, by_layer_and_verdict);
    why_find_paths(why);
    why_find_errors(why);
    why_find_unfinished(why);
    why->balance = balance_build(run);
    apply_rules(why);
    why_add_costs(why);
    order_findings(why->findings);
    why_conclude(why);
    order_findings(why->findings);
    return why;
}

void why_free(struct why *why)
{
    FOR_EACH_POINTER(struct path, path, why->paths) {
        g_ptr_array_unref(path->stack);
        ranks_clear(&path->ranks);
    }
    FOR_EACH_POINTER(struct candidate, candidate, why->candidates)
        ranks_clear(&candidate->ranks);
    FOR_EACH_POINTER(struct error, error, why->errors)
        ranks_clear(&error->ranks);
    FOR_EACH_POINTER(struct finding, finding, why->findings) {
        g_ptr_array_unref(finding->evidence);
        ranks_clear(&finding->ranks);
    }
    FOR_EACH_POINTER(struct unfinished, unfinished, why->unfinished) {
        ranks_clear(&unfinished->ranks);
        ranks_clear(&unfinished->waits_for);
    }
    FOR_EACH_POINTER(struct why_not, why_not, why->why_nots)
        ranks_clear(&why_not->ranks);
    GPtrArray *const lists[] = {why->paths,    why->candidates, why->errors,
                                why->findings, why->unfinished, why->why_nots};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_unref(lists[i]);
    balance_free(why->balance);
    g_hash_table_unref(why->index);
    g_hash_table_unref(why->routes);
    g_hash_table_unref(why->shares);
    g_free(why);
}
