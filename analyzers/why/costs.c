/* Adds what they cost, as measured, to findings that other rules made from settings and host facts. */
#include "time/balance.h"
#include "why/why.h"

static struct split split_of(const struct balance *balance, const struct ranks *ranks)
{
    struct split total = {0};
    FOR_EACH(const struct rank_range, range, ranks->ranges)
        for (int64_t rank = range->first; rank <= range->last; rank++)
            split_add(&total,
                      &g_array_index(balance->ranks, struct rank_time, balance_index(balance, (int)rank)).split);
    return total;
}

static void add_cost(struct finding *finding, const struct balance *balance)
{
    const struct split total = split_of(balance, &finding->ranks);
    const bool binding = finding->cause == CAUSE_BINDING;
    const double cost_ns =
        (double)(binding ? total.descheduled_ns : total.parts[PART_TRANSFER] + total.parts[PART_BACK_PRESSURE]);
    if (cost_ns > 0)
        finding_add_evidence(finding,
                             binding ? "cost: these ranks waited for a CPU for %s in all, %.0f%% of their time"
                                     : "cost: transfers took these ranks %s in all, %.0f%% of their time; a faster "
                                       "path can save no more than that",
                             format_duration(cost_ns), percent(cost_ns, (double)total.wall_ns));
}

void why_add_costs(struct why *why)
{
    FOR_EACH_POINTER(struct finding, finding, why->findings)
        if (finding->cause == CAUSE_BINDING || finding->cause == CAUSE_SLOW_PROVIDER ||
            finding->cause == CAUSE_DEGRADED_LINK)
            add_cost(finding, why->balance);
}
