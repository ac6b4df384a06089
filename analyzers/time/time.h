/* The answer to "where did the time go?". The text, JSON and HTML renderers, and the gate, all read this. */
#ifndef TIME_H
#define TIME_H

#include "time/balance.h"
#include "time/peers.h"
#include "why/why.h"

/* Some series added up, over all threads. Empty polls count as calls; refused posts are kept apart. */
struct tally {
    uint64_t count, errors, bytes, total_ns, max_ns;
    uint64_t empty, empty_ns;     /* the part of `count` and `total_ns` that was empty polls */
    uint64_t refused, refused_ns; /* not part of them */
    bool estimated;
    struct distribution times;
};

void tally_add(struct tally *tally, const struct series *series);

/* Never above the maximum. */
uint64_t tally_quantile(const struct tally *tally, double fraction);

/* Bytes over the time in the operations themselves, so overlapping ones give less than the link carried. */
double tally_bytes_per_second(const struct tally *tally);

struct size_time {
    int size_class; /* -1: sizes were folded together */
    struct tally tally;
};

struct operation_time {
    const struct op *op;
    enum ft_kind kind;            /* FT_KIND_CALL or FT_KIND_COMPLETION */
    const char *channel, *device; /* only in a timing's `channels`; else NULL */
    struct tally tally;
    uint64_t direct_ns;                /* the part of the total that the program asked for itself, not a layer above */
    uint64_t below_ns[FT_LAYER_COUNT]; /* the part spent in calls to each layer directly below */
    GArray *sizes;                     /* struct size_time, ascending */
};

/* The program's calls of one operation from one place. */
struct site_time {
    const struct op *op;
    const struct site *site; /* NULL: those past the recorder's budget */
    struct tally tally;
    GArray *sizes; /* struct size_time, ascending */
};

struct slow_operation {
    const struct process *process;
    const struct operation *operation;
    uint64_t at_ns; /* when it began, from the start of the run */
};

/* One stretch of the run, summed over ranks. */
struct interval {
    uint64_t start_ns, length_ns; /* from the start of the run */
    double rank_ns;               /* the time that the ranks were at work in it */
    double call_ns, calls, bytes;
};

/* Zeroed asks for everything that needs no diagnosis. The filters leave `total` and `balance` alone. */
struct timing_options {
    const struct why *why;         /* names the peers' fabrics and gives the findings; or NULL */
    const struct balance *balance; /* NULL: `why`'s, or a new one. Build it before any run_select() */
    bool every_pair;               /* not just the heaviest hundred */
    unsigned layers;               /* the FT_LAYER_BIT of each layer to list; 0: all */
    char **operations;             /* patterns with * and ?, in any letter case, ending in NULL; NULL: all */
};

struct timing {
    const struct run *run;
    const struct why *why; /* or NULL */
    const struct balance *balance;
    struct split total;   /* of the selected processes; only of those with MPI, if any has it */
    int counted;          /* how many those are */
    const char *headline; /* the answer in a sentence */

    GPtrArray *operations; /* struct operation_time *, most time first */
    GPtrArray *channels;   /* the same for the layers below MPI, by channel and device */
    GPtrArray *sites;      /* struct site_time *, most time first */
    GPtrArray *findings;   /* those of `why` that are about time */
    GArray *pairs;         /* struct pair, most bytes first */
    GArray *slow_links;    /* struct slow_link, worst first */
    GArray *slowest;       /* struct slow_operation, slowest first */
    GArray *course;        /* struct interval, in order */

    struct fabric_time fabrics[FABRIC_COUNT];
    uint64_t folded_bytes; /* sent to MPI peers that the recorder had no room to tell apart */
    struct balance *own_balance;
};

/* `options` may be NULL. Time that MPI_Pcontrol had paused is left out. The result points into the run. */
struct timing *timing_build(const struct run *run, const struct timing_options *options);
void timing_free(struct timing *timing);
DEFINE_AUTO(timing)

/* Whether the options' filters let an operation through. */
bool timing_wants(const struct timing_options *options, const struct op *op);

bool cause_is_about_time(enum cause cause);
const char *kind_id(enum ft_kind kind);

/* The peer of one operation as recorded: its rank in MPI, else its address; NULL if it has none. Interned. */
const char *peer_name(const struct process *process, const struct op *op, int32_t peer);

/* How far apart the hosts' clocks may be: 0 on one host, UINT64_MAX if only their wall clocks align them. */
uint64_t run_clock_uncertainty_ns(const struct run *run);

/* The same in a sentence, or NULL on one host. */
const char *run_clock_note(const struct run *run);

/* `everything` adds each rank, and the rows that do not fit on one screen. */
void timing_text(const struct timing *timing, struct page *page, bool everything);

/* The steps of timing_build that have files of their own. */
void timing_add_tables(struct timing *timing, const struct timing_options *options);
void timing_add_traffic(struct timing *timing, const struct timing_options *options);
void timing_add_slowest(struct timing *timing, const struct timing_options *options);
void timing_add_course(struct timing *timing);
const char *timing_headline(const struct timing *timing);

#endif
