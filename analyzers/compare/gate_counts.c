/* Growth in the messages, bytes and registrations that the baseline shows to be constant. */
#include "compare/gate.h"

enum { LAUNCHES_TO_SHOW_CONSTANCY = 3 };

/*
 * The messages that count are the program's own: how a library splits, acknowledges and retries them varies. A
 * registration counts whoever makes it.
 */
static const char *name_by_family(const struct series *series, enum side side, const void *data)
{
    (void)side, (void)data;
    const enum ft_role role = series->op->role;
    const char *layer = ft_layer_name(series->op->layer);
    if (series->kind != FT_KIND_CALL)
        return NULL;
    if (role == FT_ROLE_REGISTER)
        return intern_printf("%s registrations", layer);
    const bool sends = role == FT_ROLE_SEND || role == FT_ROLE_ONE_SIDED || role == FT_ROLE_COLLECTIVE;
    return sends && series_is_communication(series) ? intern_printf("%s messages", layer) : NULL;
}

static const char *operation_in_family(const struct series *series, enum side side, const void *family)
{
    return name_by_family(series, side, NULL) == family ? name_by_operation(series, side, NULL) : NULL;
}

static bool is_constant(const struct account *account, enum measure measure)
{
    return account_least(account, BASELINE, measure) == account_greatest(account, BASELINE, measure);
}

static void judge(struct gate *gate, const struct account *account, enum measure measure)
{
    const double before = account_greatest(account, BASELINE, measure);
    const double after = account_greatest(account, CANDIDATE, measure);
    struct change change = {
        .metric = intern_printf("%s %s", account->name, measure_name(measure)),
        .baseline = amount_value(measure_type(measure), before),
        .candidate = amount_value(measure_type(measure), after),
    };
    if (after > before) {
        change.verdict = GATE_REGRESSED;
        change.blame = account_main_growth(account, measure, name_by_location_and_size);
        change.detail = intern_printf("It was exactly %.0f in all %u baseline launches, and is now %.0f.", before,
                                      account->launches[BASELINE], after);
    }
    gate_add(gate, &change);
}

/* A family is judged whole if it can be, so that swapping MPI_Send for MPI_Isend is no growth. */
static void judge_family(struct gate *gate, const struct sides *job, const struct account *family, enum measure measure)
{
    if (is_constant(family, measure)) {
        judge(gate, family, measure);
        return;
    }
    g_autoptr(GPtrArray) operations = accounts_by(job, operation_in_family, family->name);
    FOR_EACH_POINTER(const struct account, operation, operations)
        if (operation->members[BASELINE]->len && is_constant(operation, measure))
            judge(gate, operation, measure);
}

void gate_compare_counts(struct gate *gate, const struct sides *job)
{
    if (job->launches[BASELINE]->len < LAUNCHES_TO_SHOW_CONSTANCY) {
        gate_note(gate, "The counts of %s were not compared: that takes %d baseline launches.",
                  ((const struct launch *)job->launches[CANDIDATE]->pdata[0])->job, LAUNCHES_TO_SHOW_CONSTANCY);
        return;
    }
    g_autoptr(GPtrArray) families = accounts_by(job, name_by_family, NULL);
    FOR_EACH_POINTER(const struct account, family, families) {
        judge_family(gate, job, family, MEASURE_COUNT);
        if (g_str_has_suffix(family->name, "messages"))
            judge_family(gate, job, family, MEASURE_BYTES);
    }
}
