/* Whether one set of launches is slower than another. Each launch gives one number. */
#ifndef STATISTICS_H
#define STATISTICS_H

#include <stdbool.h>
#include <stddef.h>

/* From best to worst. */
enum gate_verdict { GATE_PASS, GATE_INCONCLUSIVE, GATE_REGRESSED };

struct samples {
    const double *values;
    size_t count; /* at least 1 */
};

struct shift_test {
    double tolerance;  /* 0.05: up to 5% slower passes */
    double resolution; /* a slowdown that the measurement's own steps could fake, and so is never called one */
    int metrics;       /* how many are tested together, and share the chance of a false alarm */
};

/* Ratios of candidate to baseline. */
struct shift {
    double ratio;
    double low, high; /* 0 and infinity with too few launches */
    enum gate_verdict verdict;
    int launches_needed; /* a side, in all, if inconclusive; 0 if no practical number would do */
};

/* The Hodges-Lehmann estimate on log time, with its distribution-free 95% interval, Bonferroni-corrected. */
struct shift shift_between(struct samples baseline, struct samples candidate, const struct shift_test *test);

double samples_median(struct samples samples);

#endif
