/* The gate's result, and which launches are compared with which. */
#include "compare/gate.h"

struct gate *gate_new(const GPtrArray *baseline, const GPtrArray *candidate)
{
    struct gate *gate = g_new(struct gate, 1);
    *gate = (struct gate){
        .sides = {{baseline, candidate}},
        .changes = g_array_new(false, false, sizeof(struct change)),
        .shown = g_array_new(false, false, sizeof(struct change)),
        .context = g_array_new(false, false, sizeof(struct difference)),
        .notes = g_ptr_array_new(),
    };
    return gate;
}

void gate_free(struct gate *gate)
{
    g_array_unref(gate->changes);
    g_array_unref(gate->shown);
    g_array_unref(gate->context);
    g_ptr_array_unref(gate->notes);
    g_free(gate);
}

static const char *in_job(const struct gate *gate, const char *metric)
{
    return gate->job ? intern_printf("%s: %s", gate->job, metric) : metric;
}

static void append(const struct gate *gate, GArray *changes, const struct change *change)
{
    struct change named = *change;
    named.metric = in_job(gate, change->metric);
    g_array_append_val(changes, named);
}

void gate_add(struct gate *gate, const struct change *change)
{
    append(gate, gate->changes, change);
}

void gate_show(struct gate *gate, const struct change *change)
{
    append(gate, gate->shown, change);
}

void gate_note(struct gate *gate, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(gate->notes, (void *)intern_vprintf(format, arguments));
    va_end(arguments);
}

static int worst_first(const void *a, const void *b)
{
    return COMPARE(((const struct change *)b)->verdict, ((const struct change *)a)->verdict);
}

void gate_sort(struct gate *gate)
{
    g_array_sort(gate->changes, worst_first);
}

enum gate_verdict gate_verdict(const struct gate *gate)
{
    enum gate_verdict worst = GATE_PASS;
    FOR_EACH(const struct change, change, gate->changes)
        worst = MAX(worst, change->verdict);
    return worst;
}

static const struct launch *newest(const GPtrArray *launches)
{
    return launches->pdata[launches->len - 1];
}

const char *gate_job_name(const struct gate *gate, const GPtrArray *job)
{
    const char *name = newest(job)->job;
    FOR_EACH_POINTER(const struct launch, launch, gate->sides.launches[CANDIDATE])
        if (launch->job != name)
            return name;
    return NULL;
}

static bool is_whole(const struct launch *launch)
{
    return launch->outcome == OUTCOME_FINISHED && !launch->gap;
}

/* A launch that stopped early or lacks ranks did less work, so its counts and times say nothing. */
static GPtrArray *whole_launches(const GPtrArray *launches)
{
    GPtrArray *whole = g_ptr_array_new();
    FOR_EACH_POINTER(struct launch, launch, launches)
        if (is_whole(launch))
            g_ptr_array_add(whole, launch);
    return whole;
}

static const GPtrArray *same_job(const GPtrArray *baseline_jobs, const GPtrArray *job)
{
    const struct launch *candidate = newest(job);
    FOR_EACH_POINTER(const GPtrArray, other, baseline_jobs)
        if (newest(other)->job == candidate->job)
            return other;
    return NULL;
}

/* Two builds of one program often have two names, but the same source files. */
static bool is_renamed(const struct launch *baseline, const struct launch *candidate)
{
    return baseline->ranks == candidate->ranks && baseline->sources && baseline->sources == candidate->sources;
}

static void add_unmatched(struct gate *gate, const struct launch *baseline, const struct launch *candidate,
                          const char *detail)
{
    gate_add(gate, &(struct change){
                       .metric = "job",
                       .baseline = text_value(baseline ? baseline->job : NULL),
                       .candidate = text_value(candidate ? candidate->job : NULL),
                       .verdict = GATE_INCONCLUSIVE,
                       .detail = detail,
                   });
}

/* struct sides, one for each job that is on both. */
static GArray *pair_jobs(struct gate *gate, const GPtrArray *baseline_jobs, const GPtrArray *candidate_jobs)
{
    GArray *pairs = g_array_new(false, false, sizeof(struct sides));
    if (baseline_jobs->len == 1 && candidate_jobs->len == 1) {
        const struct sides pair = {{baseline_jobs->pdata[0], candidate_jobs->pdata[0]}};
        const struct launch *before = newest(pair.launches[BASELINE]);
        const struct launch *after = newest(pair.launches[CANDIDATE]);
        if (before->job == after->job || is_renamed(before, after))
            g_array_append_val(pairs, pair);
        else
            add_unmatched(gate, before, after, "Different programs or rank counts are not compared.");
        return pairs;
    }
    FOR_EACH_POINTER(const GPtrArray, job, candidate_jobs) {
        const struct sides pair = {{same_job(baseline_jobs, job), job}};
        if (pair.launches[BASELINE])
            g_array_append_val(pairs, pair);
        else
            add_unmatched(gate, NULL, newest(job), "The baseline has no whole launch of this program and rank count.");
    }
    FOR_EACH_POINTER(const GPtrArray, job, baseline_jobs)
        if (!same_job(candidate_jobs, job))
            add_unmatched(gate, newest(job), NULL, "The candidate has no launch of this program and rank count.");
    return pairs;
}

static void add_context(struct gate *gate, const struct sides *job)
{
    g_autoptr(GArray) differences = diff_traits(newest(job->launches[BASELINE]), newest(job->launches[CANDIDATE]));
    FOR_EACH(struct difference, difference, differences) {
        if (difference->aspect == ASPECT_FABRIC || difference->aspect == ASPECT_OUTCOME ||
            difference->aspect == ASPECT_ERROR)
            continue; /* these are judged */
        difference->metric = in_job(gate, difference->metric);
        g_array_append_val(gate->context, *difference);
    }
}

void gate_compare(struct gate *gate, const struct comparison *comparison)
{
    const GPtrArray *all_baselines = gate->sides.launches[BASELINE];
    g_autoptr(GPtrArray) baseline = whole_launches(all_baselines);
    if (baseline->len < all_baselines->len)
        gate_note(gate, "Left out of the baseline: %u of its %u launches, which did not finish or lack ranks.",
                  all_baselines->len - baseline->len, all_baselines->len);
    g_autoptr(GPtrArray) baseline_jobs = launches_by_job(baseline);
    g_autoptr(GPtrArray) candidate_jobs = launches_by_job(gate->sides.launches[CANDIDATE]);
    g_autoptr(GArray) pairs = pair_jobs(gate, baseline_jobs, candidate_jobs);

    g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GArray) timed = g_array_new(false, false, sizeof(struct sides));
    FOR_EACH(const struct sides, pair, pairs) {
        gate->job = gate_job_name(gate, pair->launches[CANDIDATE]);
        gate_compare_facts(gate, pair);
        add_context(gate, pair);
        GPtrArray *whole = whole_launches(pair->launches[CANDIDATE]);
        g_ptr_array_add(kept, whole);
        const struct sides measured = {{pair->launches[BASELINE], whole}};
        if (whole->len) {
            gate_compare_counts(gate, &measured);
            g_array_append_val(timed, measured);
        }
    }
    if (!comparison->facts_only)
        gate_compare_times(gate, (const struct sides *)(const void *)timed->data, timed->len, comparison->tolerance);
    gate->job = NULL;
}
