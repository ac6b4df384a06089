#include "trace/distribution.h"

#include <glib.h>
#include <string.h>

void distribution_cover(struct distribution *distribution, unsigned first, unsigned end)
{
    if (distribution->length) {
        first = MIN(first, distribution->first);
        end = MAX(end, distribution->first + distribution->length);
    }
    if (end - first == distribution->length)
        return;
    double *counts = g_new0(double, end - first);
    if (distribution->length)
        memcpy(counts + (distribution->first - first), distribution->counts, distribution->length * sizeof *counts);
    g_free(distribution->counts);
    *distribution = (struct distribution){counts, first, end - first, distribution->total};
}

void distribution_merge(struct distribution *into, const struct distribution *from)
{
    if (!from->length)
        return;
    distribution_cover(into, from->first, from->first + from->length);
    double *counts = into->counts + (from->first - into->first);
    for (unsigned i = 0; i < from->length; i++)
        counts[i] += from->counts[i];
    into->total += from->total;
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
