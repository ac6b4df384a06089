/* The result of `fabtrace check`, the checks that add to it, and its four forms. Strings are interned. */
#ifndef GATE_H
#define GATE_H

#include "compare/account.h"
#include "compare/diff.h"
#include "compare/statistics.h"

/* One thing that was checked. */
struct change {
    const char *metric;
    struct value baseline, candidate; /* the baseline may be a limit, or what was expected */
    enum gate_verdict verdict;
    const char *detail;         /* sentences, or NULL */
    const struct series *blame; /* the operation, size and call site that grew most, or NULL */
    bool timed;
    struct shift shift; /* if timed */
};

struct gate {
    struct sides sides; /* the baseline may be NULL */
    const char *job;    /* while one of several jobs is being checked: starts each metric's name. Else NULL */
    GArray *changes;    /* struct change */
    GArray *shown;      /* struct change: too noisy to judge */
    GArray *context;    /* struct difference: what else changed */
    GPtrArray *notes;
};

/* The launches must outlive it. */
struct gate *gate_new(const GPtrArray *baseline, const GPtrArray *candidate);
void gate_free(struct gate *gate);
DEFINE_AUTO(gate)

void gate_add(struct gate *gate, const struct change *change);
void gate_show(struct gate *gate, const struct change *change);
G_GNUC_PRINTF(2, 3) void gate_note(struct gate *gate, const char *format, ...);

/* Puts the worst changes first. */
void gate_sort(struct gate *gate);
enum gate_verdict gate_verdict(const struct gate *gate);

/* Every candidate launch must have finished, and have all its ranks. */
void gate_check_completeness(struct gate *gate);

/* Reads "verbs,efa" as FABRIC_BITs. */
bool fabrics_parse(const char *text, unsigned *fabrics, GError **error);
void gate_expect_fabrics(struct gate *gate, unsigned expected);

struct comparison {
    double tolerance; /* a fraction */
    bool facts_only;
};

/* Compares each job of the candidate with the same job of the baseline, by the three steps below. */
void gate_compare(struct gate *gate, const struct comparison *comparison);
void gate_compare_facts(struct gate *gate, const struct sides *job);
void gate_compare_counts(struct gate *gate, const struct sides *job);
void gate_compare_times(struct gate *gate, const struct sides *jobs, size_t count, double tolerance);

/* The name for `gate->job` while `job` is being checked. */
const char *gate_job_name(const struct gate *gate, const GPtrArray *job);

json_t *gate_json(const struct gate *gate);
void gate_text(const struct gate *gate, struct page *page);
GString *gate_markdown(const struct gate *gate);
void gate_junit(const struct gate *gate, GString *xml);

#endif
