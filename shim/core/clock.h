/* The trace clock: nanoseconds that all of a launch's processes on one host agree on. */
#ifndef FT_CLOCK_H
#define FT_CLOCK_H

#include "codec.h"
#include "core/compiler.h"

#include <stdatomic.h>
#include <time.h>

/* Where a tick is under a nanosecond, the product's upper half is the time, with no shift. */
#if defined(__x86_64__)
enum { FT_CLOCK_SCALE_BITS = 64 };
#else
enum { FT_CLOCK_SCALE_BITS = 32 };
#endif

#define FT_MILLISECOND UINT64_C(1000000)
#define FT_SECOND UINT64_C(1000000000)

/* The CPU's counter is believed for this long after it last agreed with CLOCK_MONOTONIC. */
#define FT_CLOCK_TRUST_NS (16 * FT_MILLISECOND)

struct ft_clock {
    struct ft_calibration calibration;
    _Atomic uint64_t agreed_ns;
    _Atomic uint64_t lead_ns; /* over CLOCK_MONOTONIC, then */
};

FT_SHARED struct ft_clock ft_clock;

uint64_t ft_system_clock(clockid_t clock);

/* Takes a fraction of a millisecond. It starts from CLOCK_MONOTONIC, so two calibrations differ only by their drift. */
struct ft_calibration ft_clock_calibrate(void);

void ft_clock_set(struct ft_calibration calibration);

/* The time, checked. Once the counter has stepped or changed its rate, CLOCK_MONOTONIC carries on in its place. */
uint64_t ft_clock_check(void);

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

FT_INLINE uint64_t ft_time_at(const struct ft_calibration *clock, uint64_t ticks)
{
    return (uint64_t)(__extension__((unsigned __int128)ticks * clock->scale) >> FT_CLOCK_SCALE_BITS) + clock->origin_ns;
}

FT_INLINE uint64_t ft_now(void)
{
    const uint64_t now = ft_time_at(&ft_clock.calibration, ft_ticks());
    const uint64_t unchecked_ns = now - atomic_load_explicit(&ft_clock.agreed_ns, memory_order_relaxed);
    return FT_LIKELY(unchecked_ns < FT_CLOCK_TRUST_NS) ? now : ft_clock_check();
}

/* Never negative, even if the clock stepped back. */
FT_INLINE uint64_t ft_elapsed(uint64_t start, uint64_t end)
{
    return FT_LIKELY(end >= start) ? end - start : 0;
}

#endif
