/* Brings together the two ends of each message, and all the members of each collective. */
#ifndef MEETINGS_H
#define MEETINGS_H

#include "time/stalls.h"

/* What MPI matches by. For a collective, `from` is -1, `to` the job's first rank and `tag` its number. */
struct envelope {
    int32_t from, to, tag;
    uint32_t context;
};

struct meetings {
    struct ledger *ledger;
    GHashTable *places;
    size_t waiting; /* how many arrivals have not met their partners yet */
};

void meetings_open(struct meetings *meetings, struct ledger *ledger);

/* Counts the arrivals that are left as unmatched. */
void meetings_close(struct meetings *meetings);

/* One end of a message, posted at `time` and completed in `stall`. Equal envelopes match in order. */
void meet_message(struct meetings *meetings, const struct envelope *envelope, bool sending, int64_t time,
                  struct stall *stall);

/* One of the `members` of a collective. */
void meet_collective(struct meetings *meetings, const struct envelope *envelope, int members, struct stall *stall);

#endif
