/* What comparisons keep of a run, so that many launches fit in memory at once. Strings are interned. */
#ifndef COMPARE_LAUNCH_H
#define COMPARE_LAUNCH_H

#include "why/why.h"

/* X(constant, id, heading), in the order that `diff` shows them. */
#define ASPECTS(X)                            \
    X(RUN, "run", "Not the same job")         \
    X(OUTCOME, "outcome", "Outcome")          \
    X(FABRIC, "fabric", "Fabric")             \
    X(PROVIDER, "provider", "Providers")      \
    X(FINDING, "finding", "Findings")         \
    X(LIBRARY, "library", "Libraries")        \
    X(SETTING, "setting", "Settings")         \
    X(HOST, "host", "Hosts")                  \
    X(ERROR, "error", "Errors")               \
    X(PHASE, "phase", "Time by phase")        \
    X(OPERATION, "operation", "By operation") \
    X(SIZE, "size", "By size")                \
    X(SITE, "site", "By call site")

#define ASPECT_CONSTANT(constant, id, heading) ASPECT_##constant,
enum aspect { ASPECTS(ASPECT_CONSTANT) ASPECT_COUNT };
#undef ASPECT_CONSTANT

/* Something that stays the same from one launch of a job to the next, unless somebody changes it. */
struct trait {
    enum aspect aspect;
    const char *name;    /* unique in the launch: "setting FI_PROVIDER" */
    const char *value;   /* with the ranks of each value, if they differ */
    const char *subject; /* the word by which a diagnosis would mention it, or NULL */
    const char *note;    /* or NULL */
    bool is_cause;       /* a finding that can change the fabric or the outcome, unlike a straggler */
};

#define FABRIC_BIT(fabric) (1U << (fabric))
enum { SCOPE_COUNT = SCOPE_BETWEEN_HOSTS + 1 };

struct launch {
    const char *id;
    const char *job;     /* "solver on 4 ranks": launches are compared if this is the same */
    const char *build;   /* the program's build id, or NULL */
    const char *sources; /* the names of the files that hold its call sites, or NULL */
    int ranks, hosts;
    enum outcome outcome;
    const char *ending; /* what stopped it, if it did not finish and that is known; else NULL */
    const char *gap;    /* which ranks are missing or damaged, or NULL */
    uint64_t duration_ns;

    unsigned fabrics[SCOPE_COUNT]; /* FABRIC_BIT of each that carried traffic between processes */
    const char *fabric_reasons[SCOPE_COUNT][FABRIC_COUNT]; /* of the busiest such path, or NULL */
    GHashTable *traits;                                    /* struct trait *, by name */
    GHashTable *reasons;                                   /* the set of sentences in its diagnosis */
    GArray *series;                                        /* struct series, without the paused ones */
    json_t *run;
};

/* The traits that comparisons ask for by name. */
#define TRAIT_CPU "CPU model"
#define TRAIT_LAYOUT "rank layout"
#define TRAIT_RECORDING "recording"

struct launch *launch_summarise(const struct run *run);
void launch_free(struct launch *launch);
DEFINE_AUTO(launch)

/* The newest launch in `trace`. */
struct launch *launch_open(const char *trace, GError **error);

/* All, oldest first; an unreadable one is an error. Without `with_percentiles` they drop their histograms, most of
 * their size. */
GPtrArray *launches_open(const char *trace, bool with_percentiles, GError **error);

const struct trait *launch_trait(const struct launch *launch, const char *name);
void launch_add_trait(struct launch *launch, const struct trait *trait);

/* Adds the settings, libraries and host facts. */
void launch_add_facts(struct launch *launch, const struct run *run);

/* Splits launches into arrays of one program and rank count each, in the order of their first launch. */
GPtrArray *launches_by_job(const GPtrArray *launches);

/* "fabric between hosts" */
const char *fabric_metric(enum scope scope);

/* "verbs,tcp", or NULL for none. */
const char *fabrics_text(unsigned fabrics);

#endif
