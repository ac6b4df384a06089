/* The trace clock: nanoseconds that all of a launch's processes on one host agree on. */
#ifndef FT_CLOCK_H
#define FT_CLOCK_H

#include "codec.h"
#include "core/compiler.h"

#include <time.h>

/* Where a tick is under a nanosecond, the product's upper half is the time, with no shift. */
#if defined(__x86_64__)
enum { FT_CLOCK_SCALE_BITS = 64 };
#else
enum { FT_CLOCK_SCALE_BITS = 32 };
#endif

#define FT_MILLISECOND UINT64_C(1000000)
#define FT_SECOND UINT64_C(1000000000)

FT_SHARED struct ft_calibration ft_clock;

uint64_t ft_system_clock(clockid_t clock);

/* Takes a fraction of a millisecond. It starts from CLOCK_MONOTONIC, so two calibrations differ only by their drift. */
struct ft_calibration ft_clock_calibrate(void);

FT_INLINE uint64_t ft_ticks(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
#error "fabtrace supports x86-64 and aarch64"
#endif
}

FT_INLINE uint64_t ft_clock_read(const struct ft_calibration *clock)
{
    if (FT_UNLIKELY(!clock->scale))
        return ft_system_clock(CLOCK_MONOTONIC);
    return (uint64_t)(__extension__((unsigned __int128)ft_ticks() * clock->scale) >> FT_CLOCK_SCALE_BITS) +
           clock->origin_ns;
}

FT_INLINE uint64_t ft_now(void)
{
    return ft_clock_read(&ft_clock);
}

/* Never negative, even if the clock stepped back. */
FT_INLINE uint64_t ft_elapsed(uint64_t start, uint64_t end)
{
    return end > start ? end - start : 0;
}

#endif
