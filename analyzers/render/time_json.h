/* `time`'s JSON, which the HTML page and the CSV tables are made from too. */
#ifndef TIME_JSON_H
#define TIME_JSON_H

#include "time/time.h"

/* `everything` adds each rank. */
void timing_print_json(const struct timing *timing, bool everything);

/* That document without `peers`, which may be too long to hold; and the entry there of a struct pair. */
json_t *timing_json(const struct timing *timing, bool everything);
json_t *pair_json(const void *item);

/* Sets `wall_ns` and each part's `_ns` in the object, and returns it. */
json_t *json_add_parts(json_t *object, const struct split *split);

#endif
