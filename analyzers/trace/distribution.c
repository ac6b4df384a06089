#include "trace/distribution.h"

#include <glib.h>
#include <string.h>

/* Grows by whole octaves to take in `bucket`. */
static void cover(struct distribution *distribution, unsigned bucket)
{
    const unsigned octave = bucket - bucket % FT_SUB_BUCKETS;
    const unsigned first = distribution->length ? MIN(distribution->first, octave) : octave;
    const unsigned end = MAX(distribution->first + distribution->length, octave + FT_SUB_BUCKETS);
    double *counts = g_new0(double, end - first);
    if (distribution->length)
        memcpy(counts + (distribution->first - first), distribution->counts, distribution->length * sizeof *counts);
    g_free(distribution->counts);
    *distribution = (struct distribution){counts, first, end - first, distribution->total};
}

void distribution_add(struct distribution *distribution, unsigned bucket, double count)
{
    bucket = MIN(bucket, FT_BUCKETS - 1);
    if (bucket - distribution->first >= distribution->length)
        cover(distribution, bucket);
    distribution->counts[bucket - distribution->first] += count;
    distribution->total += count;
}

void distribution_merge(struct distribution *into, const struct distribution *from)
{
    for (unsigned i = 0; i < from->length; i++) {
        if (from->counts[i] > 0)
            distribution_add(into, from->first + i, from->counts[i]);
    }
}

void distribution_clear(struct distribution *distribution)
{
    g_free(distribution->counts);
    *distribution = (struct distribution){0};
}

uint64_t distribution_quantile(const struct distribution *distribution, double fraction)
{
    const double rounding = 1e-9;
    const double wanted = fraction * distribution->total * (1 - rounding);
    double seen = 0;
    for (unsigned i = 0; i < distribution->length; i++) {
        seen += distribution->counts[i];
        if (distribution->counts[i] > 0 && seen >= wanted) {
            const unsigned bucket = distribution->first + i;
            return (ft_bucket_start(bucket) + ft_bucket_start(bucket + 1) - 1) / 2;
        }
    }
    return 0;
}
