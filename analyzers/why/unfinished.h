/* Where each process of an unfinished run is, whom it waits for, and who is to blame. */
#ifndef UNFINISHED_H
#define UNFINISHED_H

#include "why/why.h"

/* In a healthy job, ranks wait for each other all the time, but seldom for this long. */
#define STALLED_NS UINT64_C(1000000000)

enum activity {
    ACTIVITY_DONE,       /* it finalised MPI or, without MPI, exited successfully */
    ACTIVITY_OUTSIDE,    /* in the program's own code */
    ACTIVITY_INSIDE,     /* in a traced call */
    ACTIVITY_POLLING,    /* in a loop of polls that complete nothing */
    ACTIVITY_FINALIZING, /* inside a call that waits for everyone, and so explains nothing */
};

/* Why a process is named first; worst first. */
enum blame {
    BLAME_ENDED,      /* it aborted or exited before the others */
    BLAME_SILENT,     /* its heartbeat stopped before theirs */
    BLAME_MISMATCH,   /* it entered another collective than they did */
    BLAME_EXTRA,      /* it entered a collective that they will never come to */
    BLAME_MISSED,     /* it has not entered the collective that they are in */
    BLAME_CYCLE,      /* it waits for ranks that wait for it */
    BLAME_WAITED_FOR, /* others wait for it, and it waits for nobody */
    BLAME_NONE
};

struct place {
    const struct process *process;
    const struct thread *thread; /* the one that matters, or NULL */
    const struct op *op;         /* its current or latest call, or NULL */
    const struct site *site;
    enum activity activity;
    uint64_t for_ns;
    int64_t last_seen_ns; /* host_time() */

    /* Filled in by find_waits(). */
    enum blame blame;
    bool stalled;                /* someone has waited for it so long that it is no coincidence */
    bool waits_for_any;          /* in a wildcard receive */
    const struct op *collective; /* that it has missed, or that the others entered in place of its own */
    GArray *peers;               /* int: the ranks that it waits for, or NULL */
    const struct ranks *group;   /* and those that its collective waits for, or NULL */
    uint64_t unmatched;          /* messages that its first peer has sent it and that it has not received */
};

/* struct place, one for each of the run's processes and in their order, with BLAME_ENDED and BLAME_SILENT set. */
GArray *find_places(const struct run *run);

struct waits;

/* Sets the rest of each place. The result owns what they point to. */
struct waits *find_waits(const struct run *run, GArray *places);
void waits_free(struct waits *waits);
DEFINE_AUTO(waits)

/* The place of the process with this rank, or NULL. */
struct place *place_of_rank(const GArray *places, int rank);

/* Follows the waits to where they end, or come round, and blames the ranks there. */
void blame_by_waits(GArray *places);

static inline bool has_ended(const struct place *place)
{
    return place->process->state == PROCESS_EXITED || place->process->state == PROCESS_ABORTED ||
           process_crashed(place->process);
}

static inline bool is_blocked(const struct place *place)
{
    return place->activity == ACTIVITY_INSIDE || place->activity == ACTIVITY_POLLING;
}

#endif
