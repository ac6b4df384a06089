/* How durations map to buckets and byte counts to size classes. Part of the trace format. */
#ifndef FT_HISTOGRAM_H
#define FT_HISTOGRAM_H

#include <stdint.h>

/* Sixteen buckets an octave put a bucket's middle within 3% of every value in it. The last starts near 4.7 hours. */
enum {
    FT_SUB_BUCKET_BITS = 4,
    FT_SUB_BUCKETS = 1 << FT_SUB_BUCKET_BITS,
    FT_DURATION_BITS = 44,
    FT_BUCKETS = (FT_DURATION_BITS - FT_SUB_BUCKET_BITS + 1) * FT_SUB_BUCKETS,
    FT_SIZE_CLASSES = 64,
};

static inline unsigned ft_bucket_of(uint64_t ns)
{
    const unsigned shift = 63 - FT_SUB_BUCKET_BITS - (unsigned)__builtin_clzll(ns | FT_SUB_BUCKETS);
    const unsigned bucket = (shift << FT_SUB_BUCKET_BITS) + (unsigned)(ns >> shift);
    return bucket < FT_BUCKETS ? bucket : FT_BUCKETS - 1;
}

/* The least duration in `bucket`; FT_BUCKETS itself gives the end of the last one. */
static inline uint64_t ft_bucket_start(unsigned bucket)
{
    if (bucket < FT_SUB_BUCKETS)
        return bucket;
    return (uint64_t)(FT_SUB_BUCKETS + bucket % FT_SUB_BUCKETS) << (bucket / FT_SUB_BUCKETS - 1);
}

/* Histograms are sparse. A cell is one word: from the top, its count, its series' index and its bucket. 0 is unused. */
enum { FT_CELL_BUCKET_BITS = 10, FT_CELL_SERIES_BITS = 10, FT_CELL_COUNT_SHIFT = 20 };

static inline uint64_t ft_cell_make(unsigned series, unsigned bucket)
{
    return (uint64_t)series << FT_CELL_BUCKET_BITS | bucket;
}

static inline unsigned ft_cell_bucket(uint64_t cell)
{
    return cell & ((1U << FT_CELL_BUCKET_BITS) - 1);
}

static inline unsigned ft_cell_series(uint64_t cell)
{
    return (cell >> FT_CELL_BUCKET_BITS) & ((1U << FT_CELL_SERIES_BITS) - 1);
}

static inline uint64_t ft_cell_count(uint64_t cell)
{
    return cell >> FT_CELL_COUNT_SHIFT;
}

/* Class 0 is no bytes; then 1, 2, 3-4, 5-8 and so on, so that a power of two ends its class. */
static inline unsigned ft_size_class_of(uint64_t bytes)
{
    return bytes ? (64 - (unsigned)__builtin_clzll(2 * bytes - 1)) % FT_SIZE_CLASSES : 0;
}

static inline uint64_t ft_size_class_max(unsigned size_class)
{
    return size_class ? UINT64_C(1) << (size_class - 1) : 0;
}

static inline uint64_t ft_size_class_min(unsigned size_class)
{
    return size_class ? ft_size_class_max(size_class - 1) + 1 : 0;
}

#endif
