#include "compare/account.h"

#include "compare/statistics.h"

#include <math.h>

const char *measure_name(enum measure measure)
{
#define MEASURE_NAME(constant, name, type) name,
    static const char *const names[] = {MEASURES(MEASURE_NAME)};
    return names[measure];
}

enum value_type measure_type(enum measure measure)
{
#define MEASURE_TYPE(constant, name, type) type,
    static const enum value_type types[] = {MEASURES(MEASURE_TYPE)};
    return types[measure];
}

/* Placed within its bucket, where tally_quantile() gives the middle: a tolerance is finer than a bucket's step. */
static double fine_quantile(const struct tally *tally, double fraction)
{
    const struct distribution *times = &tally->times;
    double left = fraction * times->total;
    for (unsigned i = 0; i < times->length; left -= times->counts[i++]) {
        if (times->counts[i] > 0 && left <= times->counts[i]) {
            const double start = (double)ft_bucket_start(times->first + i);
            const double end = (double)ft_bucket_start(times->first + i + 1);
            return fmin(start + (end - start) * left / times->counts[i], (double)tally->max_ns);
        }
    }
    return (double)tally->max_ns;
}

double tally_measure(const struct tally *tally, enum measure measure)
{
    switch (measure) {
    case MEASURE_MEAN:
        return (double)tally->total_ns / (double)MAX(tally->count, 1);
    case MEASURE_P50:
        return fine_quantile(tally, 0.5);
    case MEASURE_P99:
        return fine_quantile(tally, 0.99);
    case MEASURE_P999:
        return fine_quantile(tally, 0.999);
    case MEASURE_MAX:
        return (double)tally->max_ns;
    case MEASURE_COUNT:
        return (double)tally->count;
    case MEASURE_BYTES:
        return (double)tally->bytes;
    default:
        return (double)tally->total_ns;
    }
}

static void add_series(struct tally *tally, const struct series *series)
{
    if (series->kind == FT_KIND_EMPTY || series->kind == FT_KIND_REFUSED)
        tally->total_ns += series->total_ns;
    else
        tally_add(tally, series);
}

static struct account *account_new(const char *name, const struct sides *sides)
{
    struct account *account = g_new0(struct account, 1);
    account->name = name;
    for (enum side side = 0; side < SIDES; side++) {
        account->launches[side] = sides->launches[side] ? sides->launches[side]->len : 0;
        account->tallies[side] = g_new0(struct tally, account->launches[side]);
        account->members[side] = g_ptr_array_new();
    }
    return account;
}

static void account_free(void *pointer)
{
    struct account *account = pointer;
    for (enum side side = 0; side < SIDES; side++) {
        for (guint i = 0; i < account->launches[side]; i++)
            distribution_clear(&account->tallies[side][i].times);
        g_free(account->tallies[side]);
        g_ptr_array_unref(account->members[side]);
    }
    g_free(account);
}

static int compare_accounts(const void *a, const void *b)
{
    return strcmp((*(const struct account *const *)a)->name, (*(const struct account *const *)b)->name);
}

GPtrArray *accounts_by(const struct sides *sides, series_namer *namer, const void *data)
{
    GPtrArray *accounts = g_ptr_array_new_with_free_func(account_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    for (enum side side = 0; side < SIDES; side++) {
        for (guint i = 0; sides->launches[side] && i < sides->launches[side]->len; i++) {
            const struct launch *launch = sides->launches[side]->pdata[i];
            FOR_EACH(struct series, series, launch->series) {
                const char *name = namer(series, side, data);
                if (!name)
                    continue;
                struct account *account = g_hash_table_lookup(by_name, name);
                if (!account) {
                    account = account_new(name, sides);
                    g_ptr_array_add(accounts, account);
                    g_hash_table_insert(by_name, (void *)name, account);
                }
                add_series(&account->tallies[side][i], series);
                g_ptr_array_add(account->members[side], series);
            }
        }
    }
    g_ptr_array_sort(accounts, compare_accounts);
    return accounts;
}

double *account_values(const struct account *account, enum side side, enum measure measure)
{
    double *values = g_new(double, account->launches[side]);
    for (guint i = 0; i < account->launches[side]; i++)
        values[i] = tally_measure(&account->tallies[side][i], measure);
    return values;
}

double account_median(const struct account *account, enum side side, enum measure measure)
{
    g_autofree double *values = account_values(account, side, measure);
    return samples_median((struct samples){values, account->launches[side]});
}

double account_least(const struct account *account, enum side side, enum measure measure)
{
    double least = INFINITY;
    for (guint i = 0; i < account->launches[side]; i++)
        least = fmin(least, tally_measure(&account->tallies[side][i], measure));
    return least;
}

double account_greatest(const struct account *account, enum side side, enum measure measure)
{
    double greatest = 0;
    for (guint i = 0; i < account->launches[side]; i++)
        greatest = fmax(greatest, tally_measure(&account->tallies[side][i], measure));
    return greatest;
}

const struct series *account_main_growth(const struct account *account, enum measure measure, series_namer *namer)
{
    g_autoptr(GHashTable) growths = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (enum side side = 0; side < SIDES; side++) {
        FOR_EACH_POINTER(const struct series, series, account->members[side]) {
            const char *name = namer(series, side, NULL);
            if (!g_hash_table_contains(growths, name))
                g_hash_table_insert(growths, (void *)name, g_new0(double, 1));
            double *growth = g_hash_table_lookup(growths, name);
            const struct tally own = {.count = series->count, .bytes = series->bytes, .total_ns = series->total_ns};
            *growth += (side == CANDIDATE ? 1 : -1) * tally_measure(&own, measure) / account->launches[side];
        }
    }
    const struct series *grown = NULL;
    double most = -INFINITY;
    FOR_EACH_POINTER(const struct series, series, account->members[CANDIDATE]) {
        const double *growth = g_hash_table_lookup(growths, namer(series, CANDIDATE, NULL));
        if (*growth > most) {
            most = *growth;
            grown = series;
        }
    }
    return grown;
}

/* Below MPI, a program starts up by finding, opening and connecting things itself. */
static const char *phase_of(const struct series *series)
{
    const enum ft_role role = series->op->role;
    if (series->inside || series->kind == FT_KIND_COMPLETION || series->op->layer == FT_LAYER_SYSTEM)
        return NULL;
    if (role == FT_ROLE_FINALIZE || role == FT_ROLE_ABORT)
        return PHASE_FINALIZE;
    const bool sets_up = role == FT_ROLE_DISCOVER || role == FT_ROLE_OPEN || role == FT_ROLE_CONNECT;
    if (role == FT_ROLE_INIT || (sets_up && series->op->layer != FT_LAYER_MPI))
        return PHASE_INIT;
    /* A socket call outside any other is the runtime's thread talking to the launcher. */
    return series->op->layer == FT_LAYER_SOCKETS ? NULL : PHASE_COMMUNICATION;
}

bool series_is_communication(const struct series *series)
{
    return same_text(phase_of(series), PHASE_COMMUNICATION);
}

const char *name_by_phase(const struct series *series, enum side side, const void *data)
{
    (void)side, (void)data;
    return phase_of(series) ? intern(phase_of(series)) : NULL;
}

const char *name_by_operation(const struct series *series, enum side side, const void *data)
{
    (void)side, (void)data;
    return series->kind == FT_KIND_COMPLETION ? intern_printf("%s completion", series->op->name) : series->op->name;
}

const char *name_by_size(const struct series *series, enum side side, const void *data)
{
    return intern_printf("%s %s", name_by_operation(series, side, data), format_size_class(series->size_class));
}

const char *name_by_location(const struct series *series, enum side side, const void *data)
{
    return intern_printf("%s at %s", name_by_operation(series, side, data), site_locate(series->site)->text);
}

const char *name_by_location_and_size(const struct series *series, enum side side, const void *data)
{
    return intern_printf("%s %s", name_by_location(series, side, data), format_size_class(series->size_class));
}
