#include "time/time.h"

#include <fnmatch.h>

bool timing_wants(const struct timing_options *options, const struct op *op)
{
    if (options->layers && !(options->layers & FT_LAYER_BIT(op->layer)))
        return false;
    for (char **pattern = options->operations; pattern && *pattern; pattern++)
        if (fnmatch(*pattern, op->name, FNM_CASEFOLD) == 0)
            return true;
    return !options->operations;
}

uint64_t run_clock_uncertainty_ns(const struct run *run)
{
    uint64_t uncertainty_ns = 0;
    FOR_EACH_POINTER(const struct host, host, run->hosts)
        uncertainty_ns = MAX(uncertainty_ns, host->clock_uncertainty_ns);
    return run->hosts->len > 1 ? uncertainty_ns : 0;
}

const char *run_clock_note(const struct run *run)
{
    const uint64_t uncertainty_ns = run_clock_uncertainty_ns(run);
    if (run->hosts->len == 1)
        return NULL;
    if (uncertainty_ns == UINT64_MAX)
        return "The hosts' times are aligned only by their wall clocks.";
    return intern_printf("The hosts' times are aligned to within %s.", format_duration((double)uncertainty_ns));
}

const char *kind_id(enum ft_kind kind)
{
    if (kind == FT_KIND_REFUSED)
        return "refused";
    return kind == FT_KIND_COMPLETION ? "completion" : "call";
}

const char *peer_name(const struct process *process, const struct op *op, int32_t peer)
{
    if (peer < 0)
        return NULL;
    if (op->layer == FT_LAYER_MPI)
        return intern_printf("%d", process_peer_rank(process, peer));
    const struct peer *known = process_peer(process, peer);
    return known ? known->address : NULL;
}

bool cause_is_about_time(enum cause cause)
{
    switch (cause) {
    case CAUSE_BINDING:
    case CAUSE_SLOW_PROVIDER:
    case CAUSE_DEGRADED_LINK:
    case CAUSE_CONGESTION:
    case CAUSE_IDLE_RAILS:
    case CAUSE_HOST_STAGING:
    case CAUSE_REGISTRATION_CHURN:
    case CAUSE_STRAGGLER:
    case CAUSE_SMALL_MESSAGES:
        return true;
    default:
        return false;
    }
}

struct timing *timing_build(const struct run *run, const struct timing_options *options)
{
    static const struct timing_options everything;
    if (!options)
        options = &everything;

    struct timing *timing = g_new0(struct timing, 1);
    timing->run = run;
    timing->why = options->why;
    timing->balance = options->balance;
    if (!timing->balance && timing->why)
        timing->balance = timing->why->balance;
    if (!timing->balance)
        timing->balance = timing->own_balance = balance_build(run);
    timing->counted = balance_total(timing->balance, &timing->total);
    timing->findings = g_ptr_array_new();
    if (timing->why)
        FOR_EACH_POINTER(struct finding, finding, timing->why->findings)
            if (cause_is_about_time(finding->cause))
                g_ptr_array_add(timing->findings, finding);
    timing_add_tables(timing, options);
    timing_add_traffic(timing, options);
    timing_add_slowest(timing, options);
    timing_add_course(timing);
    timing->headline = timing_headline(timing);
    return timing;
}

void timing_free(struct timing *timing)
{
    g_ptr_array_unref(timing->operations);
    g_ptr_array_unref(timing->channels);
    g_ptr_array_unref(timing->sites);
    g_ptr_array_unref(timing->findings);
    g_array_unref(timing->pairs);
    g_array_unref(timing->slow_links);
    g_array_unref(timing->slowest);
    g_array_unref(timing->course);
    if (timing->own_balance)
        balance_free(timing->own_balance);
    g_free(timing);
}
