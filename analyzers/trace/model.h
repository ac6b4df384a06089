/*
 * One run, as the analyzers see it.
 *
 * Every string in the model is interned (equal text, equal pointer), lives as long as the program, is valid UTF-8,
 * has no control character but the newlines between details, and is never NULL unless it says so. Ops, modules and
 * sites are interned too. Numbers come from files and may be anything.
 */
#ifndef MODEL_H
#define MODEL_H

#include "events.h"
#include "trace/distribution.h"
#include "trace/sites.h"
#include "trace/strings.h"
#include "trace/support.h"

struct op {
    const char *name;
    enum ft_layer layer;
    enum ft_role role;
};

/* A control call that was kept whole, or a failure reported on a data path. */
struct call {
    const struct op *op;
    const struct op *inside;         /* the operation it was directly inside, or NULL */
    const struct call *parent;       /* the innermost kept control call it was inside, or NULL */
    const struct site *site;         /* or NULL */
    const char *arguments, *results; /* details */
    const char *error, *message;     /* "" unless it failed */
    const struct site **stack;       /* of a failure, innermost first, ending in NULL; else NULL */
    uint64_t start_ns, duration_ns;
    int64_t code;
    uint16_t thread;
    bool finished, failed;
};

/* All the failures of one operation with one code. */
struct failure {
    const struct op *op;
    const char *error;
    int64_t code;
    uint64_t count, first_ns, last_ns;
};

struct fact {
    const char *topic, *subject, *details;
    const struct call *call; /* during which it was recorded, or NULL */
    uint64_t time_ns;
};

struct log_line {
    const char *source, *text;
    const struct call *call; /* or NULL */
    uint64_t time_ns;
    enum ft_layer layer;
    enum ft_log_level level;
};

struct channel {
    enum ft_layer layer;
    const char *name, *device, *details;
};

struct peer {
    const char *address;
    bool local;
};

/* The operations of one kind, size class, site and channel, merged over the run's selected processes. */
struct series {
    const struct op *op;
    const struct op *inside;      /* NULL: the program called it */
    const struct site *site;      /* NULL when nested, or folded into `other` */
    const char *channel, *device; /* "" in MPI */
    enum ft_kind kind;
    int size_class; /* -1: sizes were folded together */
    bool paused;    /* made while MPI_Pcontrol had paused the profile: leave it out of times */

    bool estimated;
    uint64_t count, errors, bytes, total_ns, max_ns;
    struct distribution times;
};

/* One thread's share of a series. */
struct usage {
    const struct series *series;
    uint64_t count, bytes, total_ns;
    uint16_t thread;
};

struct thread {
    uint16_t index; /* from 1; a thread that ends hands its index on to a later one */
    struct ft_event_thread row;
    const struct op *op;     /* of the row, or NULL */
    const struct site *site; /* likewise */
    GArray *timeline;        /* struct ft_timeline_point, in time order */
    uint64_t latest_slow_ns; /* when the latest of its slowest operations ended */
};

struct operation {
    struct ft_event_operation event; /* its peer is as recorded: see process_peer_rank() */
    const struct op *op, *inside;
    const struct site *site;
    uint16_t thread;
};

struct host {
    const char *name;
    GPtrArray *processes;
    GArray *facts; /* struct fact */

    /* How the host's trace clock maps to the run's: see host_time(). */
    int64_t clock_offset_ns;
    uint64_t clock_origin_ns;
    double clock_drift;
    uint64_t clock_uncertainty_ns; /* UINT64_MAX: aligned only by the wall clocks */
};

enum process_state {
    PROCESS_EXITED, /* see status.exit_status */
    PROCESS_ABORTED,
    PROCESS_RUNNING, /* its heartbeat is fresh */
    PROCESS_VANISHED /* killed, crashed or stopped, soon after status.alive_ns */
};

struct process {
    /*
     * Unique in the run. The MPI jobs of one launch are numbered one after another, each from its `rank_base`, and
     * then come processes without a rank of their own (`is_rank` false), in the order they started.
     */
    int rank, rank_base;
    bool is_rank;
    struct host *host;
    struct ft_event_process identity;
    struct ft_event_status status;
    enum process_state state;
    bool selected; /* counted in the run's series: see run_select() */
    bool damaged;  /* only the start of its stream could be read */
    uint64_t uid;
    char *path;           /* of its profile stream */
    unsigned layers_used; /* FT_LAYER_BIT of each layer that it called */

    GPtrArray *calls;           /* struct call *, in the order recorded */
    GArray *failures;           /* struct failure */
    GArray *facts;              /* struct fact, in time order; host-wide ones are the host's */
    GArray *logs;               /* struct log_line */
    GArray *usage;              /* struct usage */
    GArray *traffic;            /* struct ft_event_traffic, one row per thread, peer, channel and `enclosing` */
    GArray *threads;            /* struct thread */
    GArray *slowest;            /* struct operation */
    GArray *rows[FT_EVENT_IDS]; /* the structs of events_mpi.h as recorded, by event id; NULL when there is none */

    GPtrArray *ops; /* by id; use the functions below */
    GArray *channels, *peers, *mappings;
};

enum outcome { OUTCOME_FINISHED, OUTCOME_FAILED, OUTCOME_CUT_SHORT, OUTCOME_RUNNING };
enum layer_state { LAYER_TRACED, LAYER_UNUSED, LAYER_BYPASSED, LAYER_DISABLED, LAYER_UNSUPPORTED_VERSION };

struct run {
    const char *id; /* its folder's name */
    const char *user, *program;
    const char *job, *mpi;                  /* or NULL */
    uint64_t started_epoch_ns, duration_ns; /* from when its first process started, in host_time() */
    int ranks;                              /* traced or not */
    enum outcome outcome;
    enum layer_state layers[FT_LAYER_COUNT];
    uint64_t lost_events;
    bool full;

    GPtrArray *processes; /* by rank; never empty */
    GPtrArray *hosts;     /* by name */
    GPtrArray *series;    /* in no order that means anything, but the same every time */
    GPtrArray *notes;     /* sentences on what is missing from the trace, which every report shows */
    GHashTable *series_index;
    int unreadable_streams;
    int64_t read_at; /* the wall clock, in microseconds */
};

void run_free(struct run *run);
DEFINE_AUTO(run)

/* The process with this rank, or NULL if it was not traced. */
const struct process *run_process(const struct run *run, int64_t rank);

const char *outcome_name(enum outcome outcome);
const char *layer_state_name(enum layer_state state);

/* A time of the host's trace clock as nanoseconds since the epoch, comparable between hosts. */
int64_t host_time(const struct host *host, uint64_t time_ns);

/* The same as nanoseconds since the run started. */
uint64_t run_time(const struct run *run, const struct host *host, uint64_t time_ns);

/* Whether it vanished by a fault of its own, as far as a library's handler let that be seen. */
static inline bool process_crashed(const struct process *process)
{
    return process->status.ending == FT_ENDING_CRASH;
}

/* Adds to what every report of the run says that the trace lacks. */
G_GNUC_PRINTF(2, 3) void run_note(struct run *run, const char *format, ...);

/* Dictionary look-ups; NULL for an id or address that the process did not define. */
const struct op *process_op(const struct process *process, unsigned id);
const struct channel *process_channel(const struct process *process, unsigned id);
const struct peer *process_peer(const struct process *process, int32_t id);
const struct site *process_site(const struct process *process, uint64_t return_address);

/* The run's rank for a world rank that `process` recorded. Special peers (negative) stay as they are. */
int process_peer_rank(const struct process *process, int32_t peer);

/* The first call with `role`, or NULL. With FT_ROLE_INIT, its thread is the one that initialised MPI. */
const struct call *process_call_with_role(const struct process *process, enum ft_role role);

/* Whether `call` is `ancestor` or was made, at any depth, inside it. */
bool call_is_within(const struct call *call, const struct call *ancestor);

/* The newest fact with this topic and subject (NULL: any), the process's own or else its host's; or NULL. */
const struct fact *process_fact(const struct process *process, const char *topic, const char *subject);

/* One detail of that fact, or NULL. */
const char *process_detail(const struct process *process, const char *topic, const char *subject, const char *key);

/* Steps through the process's facts on `topic` and then its host's. `*position` starts at 0. */
const struct fact *process_next_fact(const struct process *process, const char *topic, guint *position);

#define FOR_EACH_FACT(fact, process, topic)                                        \
    for (guint fact##_position = 0, fact##_once = 1; fact##_once; fact##_once = 0) \
        for (const struct fact *fact; (fact = process_next_fact(process, topic, &fact##_position));)

/* Steps through the calls of the operation called `name`. */
const struct call *process_next_call(const struct process *process, const char *name, guint *position);

#define FOR_EACH_CALL(call, process, name)                                         \
    for (guint call##_position = 0, call##_once = 1; call##_once; call##_once = 0) \
        for (const struct call *call; (call = process_next_call(process, name, &call##_position));)

#endif
