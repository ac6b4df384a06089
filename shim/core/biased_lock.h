/*
 * A lock for what threads may share but seldom do. Once one thread has had it to itself for a while, that thread takes
 * it with plain stores. The first other thread to want it ends this for good, with a barrier on every CPU.
 * Ready when zeroed. Not recursive.
 */
#ifndef FT_BIASED_LOCK_H
#define FT_BIASED_LOCK_H

#include "core/lock.h"

struct ft_biased_lock {
    _Atomic uintptr_t owner;
    atomic_bool owner_inside, revoked;
    struct ft_lock shared; /* guards the rest, and all else while there is no bias */
    uint8_t streak;
    uintptr_t last_holder;
};

/* Lets locks become biased. It can take milliseconds, so it is for a background thread. */
void ft_allow_bias(void);

void ft_biased_lock_shared(struct ft_biased_lock *lock);

FT_INLINE uintptr_t ft_this_thread(void)
{
    return (uintptr_t)__builtin_thread_pointer();
}

FT_INLINE bool ft_is_biased_to_me(const struct ft_biased_lock *lock)
{
    return atomic_load_explicit(&lock->owner, memory_order_relaxed) == ft_this_thread();
}

FT_INLINE void ft_biased_lock(struct ft_biased_lock *lock)
{
    if (FT_LIKELY(ft_is_biased_to_me(lock))) {
        atomic_store_explicit(&lock->owner_inside, true, memory_order_relaxed);
        atomic_signal_fence(memory_order_seq_cst); /* a revoker's barrier makes this a real fence */
        if (FT_LIKELY(!atomic_load_explicit(&lock->revoked, memory_order_relaxed)))
            return;
        atomic_store_explicit(&lock->owner_inside, false, memory_order_release);
    }
    ft_biased_lock_shared(lock);
}

FT_INLINE void ft_biased_unlock(struct ft_biased_lock *lock)
{
    if (FT_LIKELY(ft_is_biased_to_me(lock) && atomic_load_explicit(&lock->owner_inside, memory_order_relaxed)))
        atomic_store_explicit(&lock->owner_inside, false, memory_order_release);
    else
        ft_unlock(&lock->shared);
}

#endif
