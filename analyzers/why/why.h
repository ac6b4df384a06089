/*
 * The answer to "which fabric, and why?". It is built in steps: each layer's candidates, the paths that carried
 * traffic, the errors, the unfinished ranks, and last the rules, which may read all of those.
 *
 * Each step reports process by process, and entries that say the same merge into one with a set of ranks. So keep what
 * differs between ranks (pids, addresses, times) out of a reason or summary; evidence may have it. Text is copied.
 */
#ifndef WHY_H
#define WHY_H

#include "render/text.h"
#include "trace/model.h"
#include "trace/ranks.h"
#include "why/calls.h"
#include "why/causes.h"

#include <jansson.h>

/* X(constant, id, name for people) */
#define FABRICS(X)                         \
    X(OTHER, "other", "an unknown fabric") \
    X(DAPL, "dapl", "DAPL")                \
    X(VERBS, "verbs", "verbs")             \
    X(EFA, "efa", "EFA")                   \
    X(CXI, "cxi", "Slingshot")             \
    X(OMNI_PATH, "omni-path", "Omni-Path") \
    X(TCP, "tcp", "TCP")                   \
    X(UDP, "udp", "UDP")                   \
    X(SHM, "shm", "shared memory")         \
    X(SCIF, "scif", "SCIF")                \
    X(SELF, "self", "self")

#define FABRIC_CONSTANT(constant, id, title) FABRIC_##constant,
enum fabric { FABRICS(FABRIC_CONSTANT) FABRIC_COUNT };
#undef FABRIC_CONSTANT

/* Whether a fabric goes through the kernel's network stack. */
static inline bool is_ip_fabric(enum fabric fabric)
{
    return fabric == FABRIC_TCP || fabric == FABRIC_UDP;
}

enum scope { SCOPE_UNKNOWN, SCOPE_WITHIN_HOST, SCOPE_BETWEEN_HOSTS };
enum decision { DECIDED_UNKNOWN, DECIDED_SETTING, DECIDED_PRIORITY, DECIDED_FALLBACK, DECIDED_ONLY_OPTION };
enum verdict { VERDICT_CHOSEN, VERDICT_OUTRANKED, VERDICT_REJECTED, VERDICT_EXCLUDED, VERDICT_ABSENT, VERDICT_UNKNOWN };
enum severity { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_NOTE };
enum confidence { CONFIRMED, SUSPECTED };

struct path {
    enum fabric fabric;
    enum scope scope;          /* never unknown */
    GPtrArray *stack;          /* strings, top layer first */
    unsigned layers;           /* the FT_LAYER_BIT of each layer in the stack */
    const char *channel;       /* the name of the topmost channel below MPI ("tcp;ofi_rxm"), or NULL */
    const char *device, *link; /* or NULL */
    bool inferred, bytes_known;
    uint64_t bytes;
    enum decision decided_by;
    const char *reason;
    struct ranks ranks;
};

struct candidate {
    enum ft_layer layer;
    const char *name;
    enum fabric fabric; /* the one it would have given; FABRIC_OTHER if that depends */
    enum verdict verdict;
    const char *reason;
    struct ranks ranks;
};

struct error {
    const struct op *op;
    int64_t code;
    const char *name, *message;
    const struct call *example; /* one that was kept, from the process where it first happened; or NULL */
    uint64_t count;
    int64_t first_ns; /* host_time() */
    bool probing;     /* a normal part of looking for a fabric, or of shutting down */
    struct ranks ranks;
};

struct finding {
    enum cause cause;
    enum severity severity;
    enum confidence confidence;
    const char *summary, *fix;
    enum fabric lost;                   /* the fabric that this kept from being used, or FABRIC_OTHER */
    bool unnoticed;                     /* the user saw nothing of it, so only the fullest text has room for it */
    bool may_be_effect;                 /* any other fault of its ranks would explain it */
    const struct finding *follows_from; /* the finding that this is a consequence of, or NULL */
    GPtrArray *evidence;                /* strings, from the first process that showed it */
    struct ranks ranks;
};

struct unfinished {
    const char *call;        /* NULL: outside any traced call */
    const struct site *site; /* or NULL */
    uint64_t waiting_ns;
    const char *summary; /* a sentence for people */
    bool culprit;
    struct ranks ranks, waits_for;
};

/* The answer to "Why not verbs?". */
struct why_not {
    enum fabric fabric;
    const char *reason;
    struct ranks ranks;
};

struct why {
    const struct run *run;
    GPtrArray *paths; /* most traffic first */
    GPtrArray *candidates;
    GPtrArray *errors;     /* those that matter first, then by time */
    GPtrArray *findings;   /* worst first, each followed by its consequences */
    GPtrArray *unfinished; /* culprits first; owns entries made with g_new0 */
    GPtrArray *why_nots;
    struct balance *balance; /* the profile's split of time, for the rules */
    unsigned fabrics;        /* a bit for the fabric of each path */
    GHashTable *index, *routes, *shares;
};

/* The entries that include one process, in the order it joined them. The run's own lists can grow with its hosts. */
struct share {
    GPtrArray *paths, *candidates, *findings;
};

const struct share *why_share(const struct why *why, const struct process *process);

struct why *why_build(const struct run *run);
void why_free(struct why *why);
DEFINE_AUTO(why)

void why_add_candidate(struct why *why, const struct process *process, const struct candidate *candidate);
void why_add_why_not(struct why *why, const struct process *process, enum fabric fabric, const char *reason);

/*
 * Adds `process` to the finding with this cause, severity, confidence and summary. Returns the finding if it is new,
 * so that the caller adds its evidence, and NULL if it was already there:
 *
 *     struct finding *finding = why_add_finding(why, process, &(struct finding){.cause = ..., .summary = ...});
 *     finding_add_evidence(finding, "...");     // does nothing with NULL
 */
struct finding *why_add_finding(struct why *why, const struct process *process, const struct finding *finding);
G_GNUC_PRINTF(2, 3) void finding_add_evidence(struct finding *finding, const char *format, ...);

/* The same for all the processes of a host, and for a set of ranks, which may be empty. */
struct finding *why_add_host_finding(struct why *why, const struct host *host, const struct finding *finding);
struct finding *why_add_ranks_finding(struct why *why, const struct ranks *ranks, const struct finding *finding);

/* Negative if `a` is the worse: by severity, then confidence, then cause. */
int finding_compare(const struct finding *a, const struct finding *b);

/* The process's worst finding so far with this cause, or NULL. */
const struct finding *why_finding_of(const struct why *why, const struct process *process, enum cause cause);

/* Text from a trace as one word of a command in a fix: quoted, unless a shell would leave it alone. Interned. */
const char *shell_word(const char *text);

/* Whether a path on `fabric` carried traffic of `process` (NULL: of any). */
bool why_used(const struct why *why, const struct process *process, enum fabric fabric);

/* Whether `process` sent the program's traffic on a channel of `layer` called `name` (NULL: any). */
bool process_sent_on(const struct process *process, enum ft_layer layer, const char *name);

/* The path that carried a process's traffic in `scope` (the busiest, if several did), or NULL. */
const struct path *why_path_of(const struct why *why, const struct process *process, enum scope scope);

/* The hosts of some ranks as Slurm's --exclude takes them. Interned. */
const char *hosts_text(const struct run *run, const struct ranks *ranks);

const char *fabric_id(enum fabric fabric);
const char *fabric_title(enum fabric fabric);
const char *scope_id(enum scope scope);
const char *decision_id(enum decision decision);
const char *verdict_id(enum verdict verdict);
const char *severity_id(enum severity severity);

json_t *why_json(const struct why *why);
json_t *why_findings_json(const struct why *why);

enum why_length { WHY_VERDICT, WHY_SCREEN, WHY_EVERYTHING };
void why_text(const struct why *why, struct page *page, enum why_length length);
void finding_text(const struct why *why, const struct finding *finding, struct page *page);

/* A rule looks for one cause, in the files under rules/. A cause may have a rule for each layer that shows it. */
struct rule {
    void (*for_process)(struct why *why, const struct process *process); /* or NULL */
    void (*for_run)(struct why *why);                                    /* or NULL; after every rule's for_process */
    void (*for_leftovers)(struct why *why); /* or NULL; after all those, so it may read their findings */
    enum cause cause;                       /* of for_leftovers, which run in the order of their causes */
};

#define LIST_RULE(function, ...)                              \
    static const struct rule function##_rule = {__VA_ARGS__}; \
    static const struct rule *const function##_listed __attribute__((used, section("why_rules"))) = &function##_rule
#define PROCESS_RULE(function) LIST_RULE(function, .for_process = (function))
#define RUN_RULE(function) LIST_RULE(function, .for_run = (function))
#define LEFTOVER_RULE(of_cause, function) LIST_RULE(function, .for_leftovers = (function), .cause = (of_cause))

/* The steps of why_build that have files of their own. */
void why_find_paths(struct why *why);
void why_find_errors(struct why *why);
void why_find_unfinished(struct why *why);
void why_add_costs(struct why *why);

/* After the rules: sets `follows_from`, and says for verbs, EFA and DAPL why each was not used. */
void why_conclude(struct why *why);

#endif
