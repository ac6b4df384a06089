/* Arithmetic on times and counts that a damaged trace cannot push out of range. */
#ifndef AMOUNTS_H
#define AMOUNTS_H

#include "trace/support.h"

#define MILLISECOND 1e6
#define SECOND 1e9

/* a - b, or 0 if that is negative. */
static inline uint64_t excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

static inline uint64_t whole(double value)
{
    return value > 0 ? (uint64_t)MIN(value + 0.5, (double)INT64_MAX) : 0;
}

/* 0 if there is nothing to divide by. */
static inline double ratio(double part, double all)
{
    return all > 0 ? part / all : 0;
}

static inline double percent(double part, double all)
{
    return 100 * ratio(part, all);
}

/* How long after `origin` a host_time() is. */
static inline uint64_t time_since(int64_t time, int64_t origin)
{
    return time > origin ? (uint64_t)time - (uint64_t)origin : 0;
}

/* Adds `item` to a sorted array, unless `limit` entries come before it. */
void keep_first(GArray *sorted, guint limit, const void *item, GCompareFunc compare);

#endif
