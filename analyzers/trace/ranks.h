/* Sets of ranks, kept as ranges. */
#ifndef RANKS_H
#define RANKS_H

#include "trace/support.h"

struct rank_range {
    int first, last;
};

/* Zeroed is empty. */
struct ranks {
    GArray *ranges; /* struct rank_range, ascending and apart */
};

/* Cheapest in ascending order. */
void ranks_add(struct ranks *ranks, int rank);
void ranks_add_range(struct ranks *ranks, int first, int last);
void ranks_merge(struct ranks *into, const struct ranks *from);
void ranks_clear(struct ranks *ranks);

bool ranks_contain(const struct ranks *ranks, int rank);
int64_t ranks_count(const struct ranks *ranks);
int ranks_first(const struct ranks *ranks); /* -1 when empty */

/* "0-3,8", interned. */
const char *ranks_text(const struct ranks *ranks);

/* For people, cut to a few ranges: "rank 3", "ranks 0-3,8", "500 ranks (0,2,4,6,...)". Interned. */
const char *ranks_phrase(const struct ranks *ranks);

/* Adds the ranks of "0-3,8". */
bool ranks_parse(struct ranks *ranks, const char *text, GError **error);

#endif
