#include "core/clock.h"

#include "core/files.h"

#include <stdbool.h>
#include <string.h>

struct ft_calibration ft_clock;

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
    clock.origin_ns = ft_system_clock(CLOCK_MONOTONIC) - ft_clock_read(&clock);
    return clock;
}
