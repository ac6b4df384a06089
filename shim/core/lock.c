#include "core/lock.h"

#include <errno.h>
#include <sched.h>
#include <time.h>

void ft_lock_contended(struct ft_lock *lock)
{
    enum { SPINS = 200, YIELDS = 50, NAP_NS = 50000 };
    FT_KEEP_ERRNO;
    for (unsigned tries = 0; atomic_load_explicit(&lock->held, memory_order_relaxed) || !ft_try_lock(lock); tries++) {
        /* Sleeping in the end lets a holder of lower priority run. */
        if (tries > SPINS + YIELDS)
            nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
        else if (tries > SPINS)
            sched_yield();
    }
}
