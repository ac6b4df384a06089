/* A fixed set of hashes, for recording a thing only once. It takes no lock, so signal handlers may use it. */
#ifndef FT_ONCE_H
#define FT_ONCE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ft_claim {
    size_t number; /* the hash's place in the set, from 1; 0 if the set is full */
    bool is_new;
};

static inline struct ft_claim ft_claim(_Atomic uint64_t *set, size_t size, uint64_t hash)
{
    hash |= 1; /* 0 marks a free place */
    for (size_t tries = 0, at = (hash >> 1) % size; tries < size; tries++, at = (at + 1) % size) {
        uint64_t there = set[at];
        if (!there && atomic_compare_exchange_strong(&set[at], &there, hash))
            return (struct ft_claim){at + 1, true};
        if (there == hash)
            return (struct ft_claim){at + 1, false};
    }
    return (struct ft_claim){0, false};
}

/* Takes `cost` from a budget of `limit`, unless that is spent. */
static inline bool ft_spend(atomic_size_t *spent, size_t cost, size_t limit)
{
    return *spent < limit && atomic_fetch_add(spent, cost) < limit;
}

#endif
