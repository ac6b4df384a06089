/* A histogram of durations, with the buckets of histogram.h. Zeroed is empty. */
#ifndef DISTRIBUTION_H
#define DISTRIBUTION_H

#include "histogram.h"

struct distribution {
    double *counts; /* of buckets `first` to `first + length - 1`; fractional where a sample was scaled up */
    unsigned first, length;
    double total;
};

/* Makes room for the buckets from `first` to before `end`. */
void distribution_cover(struct distribution *distribution, unsigned first, unsigned end);

/* Inline, since a large run has tens of millions of cells. It grows by whole octaves. */
static inline void distribution_add(struct distribution *distribution, unsigned bucket, double count)
{
    bucket = bucket < FT_BUCKETS ? bucket : FT_BUCKETS - 1;
    const unsigned octave = bucket - bucket % FT_SUB_BUCKETS;
    if (bucket - distribution->first >= distribution->length)
        distribution_cover(distribution, octave, octave + FT_SUB_BUCKETS);
    distribution->counts[bucket - distribution->first] += count;
    distribution->total += count;
}

void distribution_merge(struct distribution *into, const struct distribution *from);
void distribution_clear(struct distribution *distribution);

/* The duration that `fraction` of the operations did not exceed, within 3%; 0 when empty. Cap it at the maximum. */
uint64_t distribution_quantile(const struct distribution *distribution, double fraction);

#endif
