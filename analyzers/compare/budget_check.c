/* Holding launches to a budget. */
#include "compare/budget.h"
#include "compare/call_sites.h"

#include <math.h>

/* "Solver::step" stands for "Solver::step(int)". */
static bool is_function(const char *name, const char *wanted)
{
    const size_t length = strlen(wanted);
    return strncmp(name, wanted, length) == 0 && (name[length] == '\0' || name[length] == '(');
}

static const char *name_if_limited(const struct series *series, enum side side, const void *data)
{
    const struct budget_limit *limit = data;
    const struct selector *selector = &limit->selector;
    if (!selector->operation)
        return same_text(name_by_phase(series, side, NULL), limit->key) ? limit->key : NULL;
    const bool selected = g_ascii_strcasecmp(series->op->name, selector->operation) == 0 &&
                          (series->kind == FT_KIND_COMPLETION) == selector->completion &&
                          (selector->size_class == ANY_SIZE || selector->size_class == series->size_class) &&
                          (!selector->function || is_function(series_caller(series), selector->function));
    return selected ? selector->text : NULL;
}

static double median_duration(const GPtrArray *launches)
{
    g_autofree double *durations = g_new(double, launches->len);
    for (guint i = 0; i < launches->len; i++)
        durations[i] = (double)((const struct launch *)launches->pdata[i])->duration_ns;
    return samples_median((struct samples){durations, launches->len});
}

/* A time is that of the median launch, since any one may be unlucky. A count holds in every launch. */
static bool measure_limit(const GPtrArray *job, const struct budget_limit *limit, struct change *change)
{
    const enum value_type type = measure_type(limit->measure);
    if (same_text(limit->key, BUDGET_WALL)) {
        change->candidate = amount_value(type, median_duration(job));
        return true;
    }
    g_autoptr(GPtrArray) accounts = accounts_by(&(struct sides){{NULL, job}}, name_if_limited, limit);
    if (accounts->len == 0)
        return false;
    const struct account *account = accounts->pdata[0];
    double amount = (type == VALUE_NS ? account_median : account_greatest)(account, CANDIDATE, limit->measure);
    if (!limit->selector.operation)
        amount /= MAX(((const struct launch *)job->pdata[0])->ranks, 1);
    change->candidate = amount_value(type, amount);
    change->blame =
        account_main_growth(account, type == VALUE_NS ? MEASURE_TOTAL : limit->measure, name_by_location_and_size);
    return true;
}

static bool check_limit(struct gate *gate, const GPtrArray *job, const struct budget *budget,
                        const struct budget_limit *limit)
{
    struct change change = {
        .metric = intern_printf("budget %s %s", limit->selector.text, limit->key),
        .baseline = amount_value(measure_type(limit->measure), limit->amount),
    };
    if (!measure_limit(job, limit, &change))
        return false;
    if (round(change.candidate.amount) > round(limit->amount)) {
        change.verdict = GATE_REGRESSED;
        change.detail = intern_printf("Over the limit at %s:%d.", budget->file, limit->line);
    }
    gate->job = gate_job_name(gate, job);
    gate_add(gate, &change);
    gate->job = NULL;
    return true;
}

bool gate_check_budget(struct gate *gate, const struct budget *budget, GError **error)
{
    const GPtrArray *launches = gate->sides.launches[CANDIDATE];
    bool any_finished = false;
    FOR_EACH_POINTER(const struct launch, launch, launches)
        any_finished |= launch->outcome == OUTCOME_FINISHED;
    if (budget->fabrics)
        gate_expect_fabrics(gate, budget->fabrics);

    g_autoptr(GPtrArray) jobs = launches_by_job(launches);
    FOR_EACH(const struct budget_limit, limit, budget->limits) {
        bool matched = false;
        FOR_EACH_POINTER(const GPtrArray, job, jobs)
            matched |= check_limit(gate, job, budget, limit);
        /* A job that died early has failed the gate already, through no fault of the budget. */
        if (!matched && any_finished)
            return fail(error,
                        "%s:%d: the limit on %s in [%s] matches nothing; `fabtrace time` lists what the run called",
                        budget->file, limit->line, limit->key, limit->selector.text);
    }
    return true;
}
