/* The gate's interval: against worked values, and its error rates in a seeded simulation. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "compare/statistics.h"

#include <glib.h>
#include <math.h>

enum { SIDE = 10, COMPARISONS = 1000, SEED = 20 };

static const struct shift_test one_metric = {.tolerance = 0.05, .metrics = 1};

static struct shift shift_of(const double *a, const double *b, size_t count, const struct shift_test *test)
{
    return shift_between((struct samples){a, count}, (struct samples){b, count}, test);
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The two-sided 5% critical values of Mann-Whitney's U, as tabulated; the last is past the exact method's reach. */
static void interval_ends_are_the_tabulated_differences(void **state)
{
    (void)state;
    static const size_t critical[][2] = {{4, 0}, {5, 2}, {10, 23}, {20, 127}, {30, 317}, {40, 595}};
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (size_t row = 0; row < G_N_ELEMENTS(critical); row++) {
        const size_t count = critical[row][0];
        const size_t pairs = count * count;
        g_autofree double *values = g_new(double, 2 * count);
        g_autofree double *ratios = g_new(double, pairs);
        for (size_t i = 0; i < 2 * count; i++)
            values[i] = g_rand_double_range(random, 1000, 2000);
        for (size_t i = 0; i < pairs; i++)
            ratios[i] = values[count + i / count] / values[i % count];
        qsort(ratios, pairs, sizeof *ratios, compare_numbers);

        const struct shift shift = shift_of(values, values + count, count, &one_metric);
        assert_true(fabs(shift.low - ratios[critical[row][1]]) < 1e-9);
        assert_true(fabs(shift.high - ratios[pairs - 1 - critical[row][1]]) < 1e-9);
        assert_true(fabs(shift.ratio - sqrt(ratios[(pairs - 1) / 2] * ratios[pairs / 2])) < 1e-9);
    }
}

static void too_few_launches_decide_nothing(void **state)
{
    (void)state;
    static const double fast[] = {100, 101, 102, 103};
    static const double slow[] = {900, 901, 902, 903};
    const struct shift three = shift_of(fast, slow, 3, &one_metric);
    assert_int_equal(three.verdict, GATE_INCONCLUSIVE);
    assert_int_equal(three.launches_needed, 4);
    assert_int_equal(shift_of(fast, slow, 4, &one_metric).verdict, GATE_REGRESSED);
    assert_int_equal(shift_of(slow, fast, 4, &one_metric).verdict, GATE_PASS);
    assert_int_equal(shift_of(fast, slow, 4, &(struct shift_test){.tolerance = 0.05, .metrics = 2}).launches_needed, 5);
}

static void a_step_of_the_histogram_is_no_regression(void **state)
{
    (void)state;
    static const double before[] = {1000, 1000, 1000, 1000};
    static const double after[] = {1060, 1060, 1060, 1060};
    const struct shift_test coarse = {.tolerance = 0.05, .resolution = 0.0625, .metrics = 1};
    assert_int_equal(shift_of(before, after, 4, &one_metric).verdict, GATE_REGRESSED);
    assert_int_equal(shift_of(before, after, 4, &coarse).verdict, GATE_INCONCLUSIVE);
}

static double normal(GRand *random)
{
    return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
}

/* Three metrics (a site's total and p99, and another site's total), each scaled by its own `slowdowns`. */
enum { METRICS = 3 };

struct scenario {
    const char *name;
    double noise;     /* between launches */
    double disturbed; /* the share of launches that something else on the machine slows by up to 100% */
    double slowdowns[METRICS];
};

struct rates {
    int verdicts[GATE_REGRESSED + 1];
    int threshold_alarms; /* a mean of a site's total that is over the tolerance */
};

static void compare_once(GRand *random, const struct scenario *scenario, struct rates *rates)
{
    static const struct shift_test test = {.tolerance = 0.05, .metrics = METRICS};
    static const bool is_total[METRICS] = {true, false, true};
    double times[METRICS][2 * SIDE];
    double sums[METRICS][2] = {0};
    for (int launch = 0; launch < 2 * SIDE; launch++) {
        const double disturbance = g_rand_double(random) < scenario->disturbed ? 1 + g_rand_double(random) : 1;
        for (int metric = 0; metric < METRICS; metric++) {
            const double slowdown = launch < SIDE ? 1 : scenario->slowdowns[metric];
            times[metric][launch] = 1e6 * exp(scenario->noise * normal(random)) * disturbance * slowdown;
            sums[metric][launch / SIDE] += times[metric][launch];
        }
    }
    enum gate_verdict verdict = GATE_PASS;
    bool alarm = false;
    for (int metric = 0; metric < METRICS; metric++) {
        const struct shift shift = shift_of(times[metric], times[metric] + SIDE, SIDE, &test);
        verdict = MAX(verdict, shift.verdict);
        alarm |= is_total[metric] && sums[metric][1] > sums[metric][0] * (1 + test.tolerance);
    }
    rates->verdicts[verdict]++;
    rates->threshold_alarms += alarm;
}

static struct rates simulate(const struct scenario *scenario)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    struct rates rates = {0};
    for (int i = 0; i < COMPARISONS; i++)
        compare_once(random, scenario, &rates);
    print_message("%-8s noise %4.1f%%, disturbed %2.0f%%: %4d pass, %4d inconclusive, %4d regressed; threshold: %4d\n",
                  scenario->name, scenario->noise * 100, scenario->disturbed * 100, rates.verdicts[GATE_PASS],
                  rates.verdicts[GATE_INCONCLUSIVE], rates.verdicts[GATE_REGRESSED], rates.threshold_alarms);
    return rates;
}

static void a_steady_program_passes_and_slowdowns_are_caught(void **state)
{
    (void)state;
    const struct rates equal = simulate(&(struct scenario){"equal", 0.015, 0.02, {1, 1, 1}});
    const struct rates slower = simulate(&(struct scenario){"slower", 0.015, 0.02, {1.2, 1.2, 1}});
    const struct rates tail = simulate(&(struct scenario){"tail", 0.015, 0.02, {1.02, 1.2, 1}});
    assert_in_range(equal.verdicts[GATE_REGRESSED], 0, COMPARISONS / 100);
    assert_in_range(equal.verdicts[GATE_PASS], COMPARISONS * 90 / 100, COMPARISONS);
    assert_in_range(slower.verdicts[GATE_REGRESSED], COMPARISONS * 95 / 100, COMPARISONS);
    assert_in_range(tail.verdicts[GATE_REGRESSED], COMPARISONS * 95 / 100, COMPARISONS);
    assert_true(tail.threshold_alarms < COMPARISONS / 2);
}

static void noise_gives_inconclusive_rather_than_wrong_answers(void **state)
{
    (void)state;
    static const double noises[] = {0.05, 0.2};
    for (size_t i = 0; i < G_N_ELEMENTS(noises); i++) {
        const struct rates equal = simulate(&(struct scenario){"equal", noises[i], 0.1, {1, 1, 1}});
        const struct rates slower = simulate(&(struct scenario){"slower", noises[i], 0.1, {1.2, 1.2, 1}});
        assert_in_range(equal.verdicts[GATE_REGRESSED], 0, COMPARISONS / 100);
        assert_in_range(slower.verdicts[GATE_PASS], 0, COMPARISONS / 100);
        assert_true(equal.threshold_alarms > COMPARISONS / 10);
    }
}

/* With as many launches as it asks for, and the same estimate and spread, the answer is close to settled. */
static void the_launches_asked_for_narrow_the_interval_to_the_tolerance(void **state)
{
    (void)state;
    enum { MOST = 200 };
    double times[MOST];
    for (int i = 0; i < MOST; i++)
        times[i] = 1e6 * exp(0.04 * (i % SIDE));
    const struct shift first = shift_of(times, times, SIDE, &one_metric);
    assert_int_equal(first.verdict, GATE_INCONCLUSIVE);
    assert_in_range(first.launches_needed, SIDE + 1, MOST);
    assert_int_equal(shift_of(times, times, (size_t)first.launches_needed, &one_metric).verdict, GATE_PASS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(interval_ends_are_the_tabulated_differences),
        cmocka_unit_test(too_few_launches_decide_nothing),
        cmocka_unit_test(a_step_of_the_histogram_is_no_regression),
        cmocka_unit_test(a_steady_program_passes_and_slowdowns_are_caught),
        cmocka_unit_test(noise_gives_inconclusive_rather_than_wrong_answers),
        cmocka_unit_test(the_launches_asked_for_narrow_the_interval_to_the_tolerance),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
