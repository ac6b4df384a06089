/* An operation is a clock_gettime() or, in the way `counter`, a read of the CPU's counter. */
#include "rounds.h"

static bool reads_counter;

static void *open_state(void)
{
    return NULL;
}

static int step(void *unused)
{
    (void)unused;
    if (!reads_counter)
        return monotonic_ns() > 0;
#if defined(__x86_64__)
    __asm__ volatile("rdtsc" ::: "rax", "rdx");
#else
    __asm__ volatile("mrs x0, cntvct_el0" ::: "x0");
#endif
    return 1;
}

int main(int count, char **arguments)
{
    read_arguments(count, arguments);
    reads_counter = way_is("counter");
    measure();
    return 0;
}
