/* The series of two sets of launches, added up under names that mean the same on both sides. */
#ifndef ACCOUNT_H
#define ACCOUNT_H

#include "compare/launch.h"
#include "compare/value.h"
#include "time/time.h"

enum side { BASELINE, CANDIDATE, SIDES };

struct sides {
    const GPtrArray *launches[SIDES];
};

/* X(constant, name, type) */
#define MEASURES(X)                \
    X(TOTAL, "total", VALUE_NS)    \
    X(MEAN, "mean", VALUE_NS)      \
    X(P50, "p50", VALUE_NS)        \
    X(P99, "p99", VALUE_NS)        \
    X(P999, "p999", VALUE_NS)      \
    X(MAX, "max", VALUE_NS)        \
    X(COUNT, "count", VALUE_COUNT) \
    X(BYTES, "bytes", VALUE_BYTES)

#define MEASURE_CONSTANT(constant, name, type) MEASURE_##constant,
enum measure { MEASURES(MEASURE_CONSTANT) MEASURE_KINDS };
#undef MEASURE_CONSTANT

const char *measure_name(enum measure measure);
enum value_type measure_type(enum measure measure);

double tally_measure(const struct tally *tally, enum measure measure);

struct account {
    const char *name;
    guint launches[SIDES];
    struct tally *tallies[SIDES]; /* one a launch. Empty polls and refused posts add only to its total time */
    GPtrArray *members[SIDES];    /* const struct series * */
};

/* The interned name that a series is added up under, or NULL to leave it out. */
typedef const char *series_namer(const struct series *series, enum side side, const void *data);

/* struct account *, by name. They point into the launches. */
GPtrArray *accounts_by(const struct sides *sides, series_namer *namer, const void *data);

/* One number a launch, to be freed; and their median, least and greatest. */
double *account_values(const struct account *account, enum side side, enum measure measure);
double account_median(const struct account *account, enum side side, enum measure measure);
double account_least(const struct account *account, enum side side, enum measure measure);
double account_greatest(const struct account *account, enum side side, enum measure measure);

/* Divides the account by `namer`, and gives a series of the part in which `measure` grew most; NULL if it has none. */
const struct series *account_main_growth(const struct account *account, enum measure measure, series_namer *namer);

/* Whether the program itself spent this time in a call, after start-up and before finalize. */
bool series_is_communication(const struct series *series);

/* "MPI_Send", "fi_tsend completion"; "MPI_Send 5-8 B"; "MPI_Send at solve (solver.c:42)". */
series_namer name_by_operation, name_by_size, name_by_location, name_by_location_and_size;

/* One of these, for the calls that the program made itself. */
#define PHASE_INIT "init"
#define PHASE_COMMUNICATION "communication"
#define PHASE_FINALIZE "finalize"
series_namer name_by_phase;

#endif
