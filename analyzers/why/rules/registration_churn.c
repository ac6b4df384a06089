/* The same buffers are registered again and again, at a real share of the time. */
#include "time/balance.h"
#include "why/why.h"

enum { FEWEST_REPEATS = 20 };

static const double CHURN_SHARE = 0.05;
static const double CHURN_MARGIN_NS = 20 * MILLISECOND;

struct churn {
    enum ft_layer layer;
    uint64_t count, repeated, repeated_ns;
};

/* One layer's registration contains that of the layer below, so the longest counts and they are not added. */
static struct churn churn_of(const struct process *process)
{
    struct churn worst = {0};
    for (enum ft_layer layer = 0; layer < FT_LAYER_COUNT; layer++) {
        const struct fact *fact = process_fact(process, "registrations", ft_layer_name(layer));
        if (!fact)
            continue;
        const struct churn churn = {layer, (uint64_t)detail_number(fact->details, "count", 0),
                                    (uint64_t)detail_number(fact->details, "repeated", 0),
                                    (uint64_t)detail_number(fact->details, "repeated_ns", 0)};
        if (churn.repeated_ns > worst.repeated_ns)
            worst = churn;
    }
    return worst;
}

static void find_registration_churn(struct why *why, const struct process *process)
{
    const struct churn churn = churn_of(process);
    if (churn.repeated < FEWEST_REPEATS)
        return;
    const int index = balance_index(why->balance, process->rank);
    const struct split *split = &g_array_index(why->balance->ranks, struct rank_time, index).split;
    const double run_ns = (double)(split_working_ns(split) + split->paused_ns);
    if ((double)churn.repeated_ns < CHURN_SHARE * run_ns + CHURN_MARGIN_NS)
        return;

    const struct finding found = {
        .cause = CAUSE_REGISTRATION_CHURN,
        .severity = SEVERITY_WARNING,
        .confidence = CONFIRMED,
        .summary = "The same buffers are registered again and again.",
        .fix = "Register each buffer once and keep it. If a library registers them, switch its registration cache on "
               "and reuse buffers rather than free them.",
    };
    struct finding *finding = why_add_finding(why, process, &found);
    finding_add_evidence(finding, "rank %d: %s of %s in %s repeated an earlier one, and took %s (%.0f%% of its time)",
                         process->rank, format_count(churn.repeated), format_plural(churn.count, "registration"),
                         ft_layer_name(churn.layer), format_duration((double)churn.repeated_ns),
                         percent((double)churn.repeated_ns, run_ns));
}

PROCESS_RULE(find_registration_churn);
