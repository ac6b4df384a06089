#include "core/clock.h"

#include "core/files.h"

#include <stdbool.h>
#include <string.h>

/* As `agreed_ns`: so far from any reading that each is checked. */
#define DISTRUSTED (UINT64_C(1) << 63)

struct ft_clock ft_clock = {.agreed_ns = DISTRUSTED};

uint64_t ft_system_clock(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * FT_SECOND + (uint64_t)now.tv_nsec;
}

/* The kernel withdraws the counter from this list when it finds it uneven in rate or between CPUs. */
static bool counter_is_steady(void)
{
    char sources[256];
    if (ft_read_file(sources, sizeof sources, "/sys/devices/system/clocksource/clocksource0/available_clocksource") < 0)
        return false;
    return strstr(sources, "tsc ") == sources || strstr(sources, " tsc ") || strstr(sources, "arch_sys_counter");
}

struct reading {
    uint64_t ticks, ns;
};

/* Both clocks at one instant: the tightest of a few tries, since any one may be interrupted. */
static struct reading read_both(void)
{
    enum { TRIES = 8 };
    struct reading best = {0};
    uint64_t best_width = UINT64_MAX;
    for (int i = 0; i < TRIES; i++) {
        const uint64_t before = ft_ticks();
        const uint64_t ns = ft_system_clock(CLOCK_MONOTONIC);
        const uint64_t width = ft_ticks() - before;
        if (width < best_width) {
            best_width = width;
            best = (struct reading){before + width / 2, ns};
        }
    }
    return best;
}

struct ft_calibration ft_clock_calibrate(void)
{
    struct ft_calibration clock = {0};
    if (!counter_is_steady())
        return clock;
    const struct reading first = read_both();
    nanosleep(&(struct timespec){.tv_nsec = FT_MILLISECOND * 3 / 10}, NULL);
    const struct reading last = read_both();
    if (last.ticks <= first.ticks || last.ns <= first.ns)
        return clock;
    const double ns_per_tick = (double)(last.ns - first.ns) / (double)(last.ticks - first.ticks);
    const double scale = ns_per_tick * 2 * (double)(UINT64_C(1) << (FT_CLOCK_SCALE_BITS - 1));
    if (scale >= (double)UINT64_MAX)
        return clock;
    clock.scale = (uint64_t)scale;
    clock.origin_ns = last.ns - ft_time_at(&clock, last.ticks);
    return clock;
}

void ft_clock_set(struct ft_calibration calibration)
{
    const struct reading now = read_both();
    const uint64_t counted_ns = ft_time_at(&calibration, now.ticks);
    /* The calibration may be another process's, from before the counter restarted. */
    const bool trusted = calibration.scale && (int64_t)counted_ns >= 0;
    ft_clock.calibration = calibration;
    ft_clock.lead_ns = trusted ? counted_ns - now.ns : 0;
    ft_clock.agreed_ns = trusted ? counted_ns : DISTRUSTED;
}

uint64_t ft_clock_check(void)
{
    enum { DRIFT_DIVISOR = 64 };
    uint64_t agreed_ns = ft_clock.agreed_ns;
    const uint64_t lead_ns = ft_clock.lead_ns;
    if (agreed_ns == DISTRUSTED)
        return ft_system_clock(CLOCK_MONOTONIC) + lead_ns;

    const struct reading now = read_both();
    const uint64_t counted_ns = ft_time_at(&ft_clock.calibration, now.ticks), expected_ns = now.ns + lead_ns;
    const uint64_t slack_ns = FT_MILLISECOND + ft_elapsed(agreed_ns, expected_ns) / DRIFT_DIVISOR;
    if (counted_ns - (expected_ns - slack_ns) > 2 * slack_ns) {
        ft_clock.agreed_ns = DISTRUSTED;
        return expected_ns;
    }
    if (atomic_compare_exchange_strong(&ft_clock.agreed_ns, &agreed_ns, counted_ns))
        ft_clock.lead_ns = counted_ns - now.ns;
    return counted_ns;
}
