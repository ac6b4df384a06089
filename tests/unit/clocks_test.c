#include "trace/clocks.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#define SECOND INT64_C(1000000000)
#define MICROSECOND INT64_C(1000)

enum { HOSTS = 3 };

/* A clock that reads `ahead_ns` at true time 0, runs fast by `gain`, and whose wall clock is off as well. */
static const struct clock {
    int64_t ahead_ns;
    double gain;
    int64_t wall_error_ns;
} clocks[HOSTS] = {{5 * SECOND, 0, 0}, {9000 * SECOND, 80e-6, 3 * SECOND}, {70 * SECOND, -40e-6, -SECOND}};

/* Host N enters a barrier N * 10 us early and leaves it N us late. */
static const int64_t early_ns = 10 * MICROSECOND;

struct cluster {
    struct run run;
    struct host hosts[HOSTS];
    struct process processes[HOSTS];
};

static uint64_t reading(int host, int64_t true_ns)
{
    return (uint64_t)(clocks[host].ahead_ns + true_ns + (int64_t)(clocks[host].gain * (double)true_ns));
}

static struct ft_event_rendezvous *row_of(struct cluster *cluster, int host)
{
    return (void *)cluster->processes[host].rows[FT_EVENT_rendezvous]->data;
}

/* Barriers at 1 s and at 1,000 s. */
static int set_up(void **state)
{
    struct cluster *cluster = *state = g_new0(struct cluster, 1);
    cluster->run.hosts = g_ptr_array_new();
    cluster->run.processes = g_ptr_array_new();
    for (int i = 0; i < HOSTS; i++) {
        struct process *process = &cluster->processes[i];
        process->host = &cluster->hosts[i];
        process->host->processes = g_ptr_array_new();
        process->identity.started_ns = reading(i, 0);
        process->identity.epoch_offset_ns = clocks[i].wall_error_ns - clocks[i].ahead_ns;
        const struct ft_event_rendezvous row = {
            1, reading(i, SECOND - i * early_ns),        reading(i, SECOND + i * MICROSECOND),
            9, reading(i, 1000 * SECOND - i * early_ns), reading(i, 1000 * SECOND + i * MICROSECOND),
        };
        process->rows[FT_EVENT_rendezvous] = g_array_append_vals(g_array_new(false, false, sizeof row), &row, 1);
        g_ptr_array_add(process->host->processes, process);
        g_ptr_array_add(cluster->run.processes, process);
        g_ptr_array_add(cluster->run.hosts, process->host);
    }
    return 0;
}

static int tear_down(void **state)
{
    struct cluster *cluster = *state;
    for (int i = 0; i < HOSTS; i++) {
        g_ptr_array_unref(cluster->hosts[i].processes);
        g_array_unref(cluster->processes[i].rows[FT_EVENT_rendezvous]);
    }
    g_ptr_array_unref(cluster->run.hosts);
    g_ptr_array_unref(cluster->run.processes);
    g_free(cluster);
    return 0;
}

static uint64_t error_at(const struct cluster *cluster, int host, int64_t true_ns)
{
    return (uint64_t)llabs(host_time(&cluster->hosts[host], reading(host, true_ns)) - true_ns);
}

static void offset_and_drift_are_removed_within_the_stated_uncertainty(void **state)
{
    struct cluster *cluster = *state;
    run_align_clocks(&cluster->run);
    for (int i = 0; i < HOSTS; i++) {
        assert_in_range(cluster->hosts[i].clock_uncertainty_ns, 0, 23 * MICROSECOND);
        for (int64_t true_ns = SECOND; true_ns <= 1000 * SECOND; true_ns += 333 * SECOND)
            assert_in_range(error_at(cluster, i, true_ns), 0, cluster->hosts[i].clock_uncertainty_ns);
    }
}

static void different_latest_barriers_are_not_matched(void **state)
{
    struct cluster *cluster = *state;
    row_of(cluster, 1)->latest_number--;
    row_of(cluster, 1)->latest_end_ns -= MICROSECOND * 9;
    run_align_clocks(&cluster->run);
    assert_in_range(error_at(cluster, 1, SECOND), 0, 2 * MICROSECOND);
    assert_true(cluster->hosts[1].clock_drift == 0);
}

static void a_host_without_a_barrier_goes_by_its_wall_clock(void **state)
{
    struct cluster *cluster = *state;
    *row_of(cluster, 2) = (struct ft_event_rendezvous){0};
    run_align_clocks(&cluster->run);
    assert_int_equal(cluster->hosts[2].clock_uncertainty_ns, UINT64_MAX);
    assert_int_equal(host_time(&cluster->hosts[2], reading(2, 0)), clocks[2].wall_error_ns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(offset_and_drift_are_removed_within_the_stated_uncertainty, set_up, tear_down),
        cmocka_unit_test_setup_teardown(different_latest_barriers_are_not_matched, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_host_without_a_barrier_goes_by_its_wall_clock, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
