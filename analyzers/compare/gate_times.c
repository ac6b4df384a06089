/* The times of the call sites that matter, with each launch as one sample. */
#include "compare/call_sites.h"
#include "compare/gate.h"

#include <math.h>

static const double gated_share = 0.05; /* of communication time */
enum { OPERATIONS_FOR_P99 = 1000 };

/* One job's launches that ran under the same conditions, and their accounts. */
struct timed_job {
    const char *job;
    GPtrArray *baseline;
    struct sides sides;
    struct call_sites *sites;
    GHashTable *gated; /* the names of the sites that are judged one by one */
    GPtrArray *accounts, *phases;
    double communication_ns[SIDES];
};

static const char *condition(const struct launch *launch, const char *name)
{
    return launch_trait(launch, name)->value;
}

/* The name of the first condition in which two launches differ, or NULL. */
static const char *differing_condition(const struct launch *a, const struct launch *b)
{
    static const char *const names[] = {TRAIT_CPU, TRAIT_LAYOUT, TRAIT_RECORDING};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (!same_text(condition(a, names[i]), condition(b, names[i])))
            return names[i];
    return NULL;
}

static void refuse(struct gate *gate, const char *metric, const char *a, const char *b, const char *reason)
{
    gate_add(gate, &(struct change){
                       .metric = metric,
                       .baseline = text_value(a),
                       .candidate = text_value(b),
                       .verdict = GATE_INCONCLUSIVE,
                       .detail = intern_printf("Times were not compared: %s. --facts-only skips them.", reason),
                   });
}

/* Launches left over from an earlier build would hide a regression of this one. */
static bool candidate_is_uniform(struct gate *gate, const GPtrArray *launches)
{
    const struct launch *first = launches->pdata[0];
    FOR_EACH_POINTER(const struct launch, launch, launches) {
        const char *name = differing_condition(first, launch);
        if (name) {
            refuse(gate, name, NULL, intern_printf("%s; %s", condition(first, name), condition(launch, name)),
                   intern_printf("the candidate's launches differ in %s", name));
            return false;
        }
        if (launch->build != first->build) {
            refuse(gate, "binary", NULL, "several builds",
                   intern_printf("the candidate's launches %s and %s are of different builds", first->id, launch->id));
            return false;
        }
    }
    return true;
}

/* NULL, with the difference named, if there is none. */
static GPtrArray *comparable_baselines(struct gate *gate, const struct sides *job)
{
    const GPtrArray *all = job->launches[BASELINE];
    const struct launch *candidate = job->launches[CANDIDATE]->pdata[0];
    g_autoptr(GPtrArray) comparable = g_ptr_array_new();
    FOR_EACH_POINTER(struct launch, launch, all)
        if (!differing_condition(launch, candidate))
            g_ptr_array_add(comparable, launch);
    if (comparable->len == 0) {
        const char *name = differing_condition(all->pdata[0], candidate);
        refuse(gate, name, condition(all->pdata[0], name), condition(candidate, name),
               intern_printf("the %s differs", name));
        return NULL;
    }
    if (comparable->len < all->len)
        gate_note(gate, "Only %u of the %u baseline launches of %s have the candidate's CPU model, layout and mode.",
                  comparable->len, all->len, candidate->job);
    return g_steal_pointer(&comparable);
}

static bool matters(const struct timed_job *timed, const struct account *account)
{
    for (enum side side = 0; side < SIDES; side++) {
        const double ns = account_median(account, side, MEASURE_TOTAL);
        if (ns > 0 && ns >= gated_share * timed->communication_ns[side])
            return true;
    }
    return false;
}

/* Small sites, and those on one side only (new, gone or renamed), are judged together, so that none escapes. */
static const char *name_gated_sites(const struct series *series, enum side side, const void *data)
{
    const struct timed_job *timed = data;
    const char *name = name_by_call_site(series, side, timed->sites);
    return !name || g_hash_table_contains(timed->gated, name) ? name : intern("other call sites");
}

static void account_sites(struct timed_job *timed)
{
    timed->phases = accounts_by(&timed->sides, name_by_phase, NULL);
    FOR_EACH_POINTER(const struct account, phase, timed->phases)
        for (enum side side = 0; same_text(phase->name, PHASE_COMMUNICATION) && side < SIDES; side++)
            timed->communication_ns[side] = account_median(phase, side, MEASURE_TOTAL);

    timed->sites = call_sites_match(&timed->sides);
    timed->gated = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) each_site = accounts_by(&timed->sides, name_by_call_site, timed->sites);
    FOR_EACH_POINTER(const struct account, site, each_site)
        if (site->members[BASELINE]->len && site->members[CANDIDATE]->len && matters(timed, site))
            g_hash_table_add(timed->gated, (void *)site->name);
    timed->accounts = accounts_by(&timed->sides, name_gated_sites, timed);
}

static void clear_timed_job(void *pointer)
{
    struct timed_job *timed = pointer;
    g_ptr_array_unref(timed->accounts);
    g_ptr_array_unref(timed->phases);
    g_hash_table_unref(timed->gated);
    call_sites_free(timed->sites);
    g_ptr_array_unref(timed->baseline);
}

static bool has_p99(const struct timed_job *timed, const struct account *account)
{
    return g_hash_table_contains(timed->gated, account->name) &&
           account_least(account, BASELINE, MEASURE_COUNT) >= OPERATIONS_FOR_P99 &&
           account_least(account, CANDIDATE, MEASURE_COUNT) >= OPERATIONS_FOR_P99;
}

static int count_metrics(const struct timed_job *timed)
{
    int metrics = 0;
    FOR_EACH_POINTER(const struct account, account, timed->accounts)
        if (matters(timed, account))
            metrics += has_p99(timed, account) ? 2 : 1;
    return metrics;
}

static struct change medians_of(const struct account *account, enum measure measure)
{
    return (struct change){
        .metric = intern_printf("%s %s", account->name, measure_name(measure)),
        .baseline = amount_value(VALUE_NS, account_median(account, BASELINE, measure)),
        .candidate = amount_value(VALUE_NS, account_median(account, CANDIDATE, measure)),
    };
}

static const char *what_would_decide(const struct shift *shift, const struct account *account)
{
    const guint have = MIN(account->launches[BASELINE], account->launches[CANDIDATE]);
    if (shift->launches_needed == 0)
        return "No practical number of launches would settle it: the tolerance is too fine for this noise.";
    const int more = MAX(shift->launches_needed - (int)have, 1);
    if (isinf(shift->high))
        return intern_printf("Too few launches: times need at least %d a side (%d more).", shift->launches_needed,
                             more);
    return intern_printf("About %d launches a side (%d more) should settle it.", shift->launches_needed, more);
}

/* Lines move between builds, so a site's own account is divided by size alone. */
static const struct series *blame_in(const struct timed_job *timed, const struct account *account)
{
    const bool is_one_site = g_hash_table_contains(timed->gated, account->name);
    return account_main_growth(account, MEASURE_TOTAL, is_one_site ? name_by_size : name_by_location);
}

static void judge(struct gate *gate, const struct timed_job *timed, const struct account *account, enum measure measure,
                  struct shift_test test)
{
    /* The least change can carry a percentile over the edge of a bucket, and so move it by a bucket's width. */
    test.resolution = measure == MEASURE_P99 ? 1.0 / FT_SUB_BUCKETS : 0;
    g_autofree double *before = account_values(account, BASELINE, measure);
    g_autofree double *after = account_values(account, CANDIDATE, measure);
    struct change change = medians_of(account, measure);
    change.timed = true;
    change.shift = shift_between((struct samples){before, account->launches[BASELINE]},
                                 (struct samples){after, account->launches[CANDIDATE]}, &test);
    change.verdict = change.shift.verdict;
    change.blame = blame_in(timed, account);
    if (change.verdict == GATE_INCONCLUSIVE)
        change.detail = what_would_decide(&change.shift, account);
    gate_add(gate, &change);
}

static void show(struct gate *gate, const struct account *account, enum measure measure)
{
    const struct change change = medians_of(account, measure);
    gate_show(gate, &change);
}

static void judge_job(struct gate *gate, const struct timed_job *timed, const struct shift_test *test)
{
    gate->job = timed->job;
    if (timed->communication_ns[CANDIDATE] <= 0) {
        refuse(gate, "communication", NULL, NULL, "the candidate did not communicate");
        return;
    }
    FOR_EACH_POINTER(const struct account, account, timed->accounts) {
        if (!matters(timed, account))
            continue;
        judge(gate, timed, account, MEASURE_TOTAL, *test);
        if (has_p99(timed, account))
            judge(gate, timed, account, MEASURE_P99, *test);
        if (g_hash_table_contains(timed->gated, account->name))
            show(gate, account, MEASURE_P50);
    }
    FOR_EACH_POINTER(const struct account, phase, timed->phases)
        show(gate, phase, MEASURE_TOTAL);
}

void gate_compare_times(struct gate *gate, const struct sides *jobs, size_t count, double tolerance)
{
    g_autoptr(GArray) timed_jobs = g_array_new(false, false, sizeof(struct timed_job));
    g_array_set_clear_func(timed_jobs, clear_timed_job);
    struct shift_test test = {.tolerance = tolerance};
    for (size_t i = 0; i < count; i++) {
        const GPtrArray *candidate = jobs[i].launches[CANDIDATE];
        gate->job = gate_job_name(gate, candidate);
        GPtrArray *baseline = candidate_is_uniform(gate, candidate) ? comparable_baselines(gate, &jobs[i]) : NULL;
        if (!baseline)
            continue;
        struct timed_job timed = {.job = gate->job, .baseline = baseline, .sides = {{baseline, candidate}}};
        account_sites(&timed);
        test.metrics += count_metrics(&timed);
        g_array_append_val(timed_jobs, timed);
    }
    FOR_EACH(const struct timed_job, timed, timed_jobs)
        judge_job(gate, timed, &test);
}
