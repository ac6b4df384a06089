/* A stall is one blocking call of a `full` trace, held until all that it may have waited for has been seen. */
#ifndef STALLS_H
#define STALLS_H

#include "time/balance.h"

struct stall {
    const struct rank_time *rank;
    const struct op *op; /* NULL until the call itself has been read, and if the profile was paused */
    uint64_t site;       /* a return address */
    int64_t start, end;  /* host_time() */
    bool on_counted_thread;

    int64_t released; /* when the last of its partners arrived, or INT64_MIN */
    int late_rank;
    enum lateness kind;
    unsigned holders;
};

/* Where finished stalls are added up. */
struct ledger {
    const struct balance *balance;
    struct matching *matching;
    GHashTable *sites;
};

void ledger_open(struct ledger *ledger, const struct balance *balance);
struct matching *ledger_close(struct ledger *ledger);

/* The caller holds it once. */
struct stall *stall_new(const struct rank_time *rank, bool on_counted_thread);

/* A partner arrived at `time`. One that came after the call had ended did not hold it up. */
void stall_note_arrival(struct stall *stall, int64_t time, int late_rank, enum lateness kind);

/* The last holder to let go adds it to the ledger. */
void stall_release(struct stall *stall, struct ledger *ledger);

#endif
