/* Pieces of `time`'s JSON that the HTML page also uses. */
#ifndef TIME_JSON_H
#define TIME_JSON_H

#include "time/time.h"

/* Sets `wall_ns` and each part's `_ns` in the object, and returns it. */
json_t *json_add_parts(json_t *object, const struct split *split);

#endif
