/* What changed between two launches. */
#ifndef DIFF_H
#define DIFF_H

#include "compare/launch.h"
#include "compare/value.h"

struct difference {
    enum aspect aspect;
    const char *metric;
    struct value a, b;
    const char *note; /* or NULL */
    bool explains;    /* a diagnosis ties it to a change of fabric, outcome, finding or error */
};

/* All but the times, as struct difference: a different job first, then what explains the rest, then by aspect. */
GArray *diff_traits(const struct launch *a, const struct launch *b);

/* Appends the large changes in time, count and bytes. */
void diff_add_times(GArray *differences, const struct launch *a, const struct launch *b);

/* "setting FI_PROVIDER: (none) -> tcp". Interned. */
const char *difference_text(const struct difference *difference);

json_t *differences_json(const GArray *differences);
json_t *diff_json(const GArray *differences, const struct launch *a, const struct launch *b);
void diff_text(const GArray *differences, const struct launch *a, const struct launch *b, bool all, struct page *page);

#endif
