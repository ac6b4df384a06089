/* Each process's wall time split into parts that add up, and who made the others wait. */
#ifndef BALANCE_H
#define BALANCE_H

#include "time/amounts.h"
#include "trace/model.h"

/* X(constant, id, name for people) */
#define PARTS(X)                                       \
    X(STARTUP, "startup", "start-up")                  \
    X(COMPUTE, "compute", "computation")               \
    X(WAITING, "waiting", "waiting for a late peer")   \
    X(TRANSFER, "transfer", "transfer")                \
    X(BACK_PRESSURE, "back_pressure", "back-pressure") \
    X(REGISTRATION, "registration", "registration")    \
    X(FINALIZE, "finalize", "finalize")

#define PART_CONSTANT(constant, id, title) PART_##constant,
enum part { PARTS(PART_CONSTANT) PART_COUNT };
#undef PART_CONSTANT

const char *part_id(enum part part);
const char *part_title(enum part part);

/* The time of one thread a process: the one that initialised MPI, or else the busiest. */
struct split {
    uint64_t wall_ns; /* the sum of the parts; without `paused_ns` */
    uint64_t parts[PART_COUNT];
    uint64_t discovery_ns, connection_ns, registration_ns; /* what is known of the start-up */
    uint64_t own_ns[FT_LAYER_COUNT]; /* communication in each layer's own code, not in the layers below it */
    uint64_t paused_ns;
    uint64_t descheduled_ns; /* ready to run, but kept off the CPU; it lies within the other parts */
};

void split_add(struct split *into, const struct split *from);

/* The wall time between start-up and finalize. */
uint64_t split_working_ns(const struct split *split);

/* What is neither start-up, computation nor finalize. */
uint64_t split_communication_ns(const struct split *split);

struct rank_time {
    const struct process *process;
    bool has_mpi;
    uint16_t thread;
    uint64_t begin_ns, end_ns; /* of its work, between start-up and finalize, on the host's clock */
    struct split split;
    uint64_t open_call_ns; /* in a call that it never left */
    uint64_t steady_ns;    /* the part of its waiting that is due to ranks that compute for longer */
};

struct straggler {
    const struct process *process;
    uint64_t cost_ns;        /* the waiting it caused, summed over the others */
    uint64_t delay_ns;       /* how much longer it computed than the typical rank that it works with */
    uint64_t working_ns;     /* its own split_working_ns() */
    const struct op *op;     /* where the others waited most, or NULL */
    const struct site *site; /* or NULL */
};

enum lateness { LATE_SENDER, LATE_RECEIVER, LATE_TO_COLLECTIVE, LATENESS_COUNT };

const char *lateness_id(enum lateness kind);

/* The waiting at one call site, from a `full` trace. */
struct late_site {
    enum lateness kind;
    const struct op *op;
    const struct site *site;
    uint64_t count, total_ns;
    uint64_t max_ns;
    int waiter, late_rank; /* of the longest wait */
};

/* What matching each message of a `full` trace gives. */
struct matching {
    uint64_t messages, unmatched;
    uint64_t late_ns[LATENESS_COUNT];
    uint64_t *waited_ns;   /* by the thread that counts, for each process in the run's order */
    uint64_t *transfer_ns; /* likewise, the rest of the calls that were matched */
    GArray *sites;         /* struct late_site, most time first */
    bool incomplete;       /* events were lost or damaged, or too many messages were in flight at once */
};

struct balance {
    GArray *ranks;             /* struct rank_time, one for each of the run's processes and in their order */
    GArray *stragglers;        /* struct straggler, worst first */
    bool has_mpi;              /* some process does */
    struct matching *matching; /* or NULL */
    bool estimated;            /* waiting comes from totals, not from matching */
};

/* Reads only the profile. Holds no pointer to a series. */
struct balance *balance_build(const struct run *run);

/* The same with each message of a `full` trace matched; NULL for a profile. Notes on the run what was left out. */
struct balance *balance_match(struct run *run);

void balance_free(struct balance *balance);
DEFINE_AUTO(balance)

/* Where the process with this rank is among the run's processes, or -1. */
int balance_index(const struct balance *balance, int rank);

/* Whether a rank's time belongs in the run's totals: it is selected, and no helper of an MPI job. */
bool balance_counts(const struct balance *balance, const struct rank_time *rank);

/* Adds up the processes that count, and returns their number. */
int balance_total(const struct balance *balance, struct split *total);

/* Whether a series is time inside the program's own calls, between start-up and finalize and not paused. */
bool series_is_work(const struct series *series);

/* Whether no rank can leave this operation before all have entered it. */
bool op_synchronises(const struct op *op);

/* The latest time, on its host's clock, at which the process is known to have been alive. */
uint64_t process_last_seen_ns(const struct process *process);

/* The same on all the members of a communicator, and unique in the run. */
static inline gint64 communicator_key(const struct process *process, uint32_t context)
{
    return (gint64)((uint64_t)process->rank_base << 32 | context);
}

/* The steps of building a balance that have files of their own. */
void rank_time_measure(struct rank_time *rank, const struct process *process);
void balance_find_waiting(struct balance *balance);
struct matching *matching_build(const struct balance *balance, struct run *run);
void matching_free(struct matching *matching);

#endif
