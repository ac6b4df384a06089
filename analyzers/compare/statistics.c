#include "compare/statistics.h"

#include "trace/support.h"

#include <math.h>
#include <stdlib.h>

/* The chance, over all metrics together, that an interval lies wholly above the truth; and the same for below. */
static const double tail_chance = 0.025;

enum { MAX_EXACT_PAIRS = 900, BISECTIONS = 60, MAX_PRACTICAL_LAUNCHES = 100000 };

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static double *sorted_copy(struct samples samples)
{
    double *values = g_memdup2(samples.values, samples.count * sizeof *values);
    qsort(values, samples.count, sizeof *values, compare_numbers);
    return values;
}

double samples_median(struct samples samples)
{
    g_autofree double *values = sorted_copy(samples);
    return (values[(samples.count - 1) / 2] + values[samples.count / 2]) / 2;
}

static double *sorted_logarithms(struct samples samples)
{
    double *values = sorted_copy(samples);
    for (size_t i = 0; i < samples.count; i++)
        values[i] = log(fmax(values[i], 1)); /* no time at all counts as a nanosecond */
    return values;
}

/* Mann-Whitney's U has the generating function: product over i = 1..m of (1 - q^(n+i)) / (1 - q^i) * i / (n+i). */
static size_t exact_tail(size_t n, size_t m, double chance)
{
    const size_t length = n * m / 2 + 1;
    g_autofree double *mass = g_new0(double, length);
    double orderings = 1;
    mass[0] = 1;
    for (size_t i = 1; i <= m; i++) {
        for (size_t u = length - 1; u >= n + i; u--)
            mass[u] -= mass[u - n - i];
        for (size_t u = i; u < length; u++)
            mass[u] += mass[u - i];
        orderings = orderings * (double)(n + i) / (double)i;
    }
    size_t tail = 0;
    for (double sum = mass[0]; tail + 1 < length && sum <= chance * orderings; sum += mass[tail])
        tail++;
    return tail;
}

/* How many of the n * m pairwise differences lie at or beyond each end of the interval. 0: there is no interval. */
static size_t tail_size(size_t n, size_t m, double chance)
{
    if (n * m <= MAX_EXACT_PAIRS)
        return exact_tail(MAX(n, m), MIN(n, m), chance);
    const double mean = (double)(n * m) / 2;
    const double deviation = sqrt((double)(n * m) * (double)(n + m + 1) / 12);
    size_t tail = (size_t)mean;
    while (tail > 0 && erfc((mean - (double)tail + 0.5) / (deviation * M_SQRT2)) / 2 > chance)
        tail--;
    return tail;
}

static size_t differences_up_to(struct samples a, struct samples b, double limit)
{
    size_t count = 0;
    size_t first = 0;
    for (size_t j = 0; j < b.count; j++) {
        while (first < a.count && b.values[j] - a.values[first] > limit)
            first++;
        count += a.count - first;
    }
    return count;
}

/* The `rank`th least (from 1) of all b - a, found without listing them. Both are sorted. */
static double nth_difference(struct samples a, struct samples b, size_t rank)
{
    double low = b.values[0] - a.values[a.count - 1];
    double high = b.values[b.count - 1] - a.values[0];
    for (int i = 0; i < BISECTIONS; i++) {
        const double middle = (low + high) / 2;
        if (differences_up_to(a, b, middle) >= rank)
            high = middle;
        else
            low = middle;
    }
    return high;
}

static int fewest_launches(double chance)
{
    size_t launches = 2;
    while (tail_size(launches, launches, chance) == 0)
        launches++;
    return (int)launches;
}

/*
 * An interval narrows with the square root of the launches, and must clear the limit on the estimate's side. An
 * estimate that is very near that limit is likely to move, so it is taken to be half the tolerance away.
 */
static int launches_to_decide(const struct shift *shift, const struct shift_test *test, size_t n, size_t m)
{
    const double pass_limit = 1 + test->tolerance;
    const double fail_limit = 1 + fmax(test->tolerance, test->resolution);
    const bool passing = shift->ratio <= pass_limit;
    const double distance = passing ? log(pass_limit / shift->ratio) : log(shift->ratio / fail_limit);
    const double room = fmax(distance, log(pass_limit) / 2);
    const double reach = passing ? log(shift->high / shift->ratio) : log(shift->ratio / shift->low);
    if (room <= 0)
        return 0;
    const double per_side = 2 * (double)(n * m) / (double)(n + m);
    const double needed = fmax(ceil(per_side * pow(reach / room, 2)), (double)MIN(n, m) + 1);
    return needed <= MAX_PRACTICAL_LAUNCHES ? (int)needed : 0;
}

struct shift shift_between(struct samples baseline, struct samples candidate, const struct shift_test *test)
{
    g_autofree double *baseline_logarithms = sorted_logarithms(baseline);
    g_autofree double *candidate_logarithms = sorted_logarithms(candidate);
    const struct samples a = {baseline_logarithms, baseline.count};
    const struct samples b = {candidate_logarithms, candidate.count};
    const size_t pairs = a.count * b.count;
    const double chance = tail_chance / test->metrics;

    const double middle = (nth_difference(a, b, (pairs + 1) / 2) + nth_difference(a, b, pairs / 2 + 1)) / 2;
    struct shift shift = {.ratio = exp(middle), .high = INFINITY, .verdict = GATE_INCONCLUSIVE};
    const size_t tail = tail_size(a.count, b.count, chance);
    if (tail == 0) {
        shift.launches_needed = fewest_launches(chance);
        return shift;
    }
    shift.low = exp(nth_difference(a, b, tail));
    shift.high = exp(nth_difference(a, b, pairs + 1 - tail));
    if (shift.low > 1 + fmax(test->tolerance, test->resolution))
        shift.verdict = GATE_REGRESSED;
    else if (shift.high <= 1 + test->tolerance)
        shift.verdict = GATE_PASS;
    else
        shift.launches_needed = launches_to_decide(&shift, test, a.count, b.count);
    return shift;
}
