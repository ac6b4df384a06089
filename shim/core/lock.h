/* A lock for short sections, which needs no thread library and is ready when zeroed. Not recursive. */
#ifndef FT_LOCK_H
#define FT_LOCK_H

#include "core/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>

struct ft_lock {
    atomic_bool held;
};

FT_COLD void ft_lock_contended(struct ft_lock *lock);

FT_INLINE bool ft_try_lock(struct ft_lock *lock)
{
    return !atomic_exchange_explicit(&lock->held, true, memory_order_acquire);
}

FT_INLINE void ft_lock(struct ft_lock *lock)
{
    if (FT_UNLIKELY(!ft_try_lock(lock)))
        ft_lock_contended(lock);
}

FT_INLINE void ft_unlock(struct ft_lock *lock)
{
    atomic_store_explicit(&lock->held, false, memory_order_release);
}

#endif
