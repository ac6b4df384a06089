#include "core/biased_lock.h"

#include "core/clock.h"
#include "core/files.h"

#include <linux/membarrier.h>
#include <sched.h>

enum { STREAK_TO_OWN = 100 };

static atomic_bool bias_allowed;

void ft_allow_bias(void)
{
    bias_allowed = FT_SYSCALL(membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

static void revoke_bias(struct ft_biased_lock *lock)
{
    FT_KEEP_ERRNO;
    lock->revoked = true;
    /* A sandbox may have shut the call off since. No store stays in a CPU's buffer for a millisecond. */
    if (FT_SYSCALL(membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0)
        nanosleep(&(struct timespec){.tv_nsec = FT_MILLISECOND}, NULL);
    while (lock->owner_inside)
        sched_yield();
}

void ft_biased_lock_shared(struct ft_biased_lock *lock)
{
    ft_lock(&lock->shared);
    if (atomic_load_explicit(&lock->revoked, memory_order_relaxed))
        return;
    if (lock->owner) {
        revoke_bias(lock);
        return;
    }
    lock->streak = lock->last_holder == ft_this_thread() ? lock->streak + (lock->streak < STREAK_TO_OWN) : 0;
    lock->last_holder = ft_this_thread();
    if (lock->streak == STREAK_TO_OWN && bias_allowed)
        lock->owner = ft_this_thread();
}
