/* From a library's handle to a layer's state for it. Any thread may use it; look-ups take no lock. Zeroed is empty. */
#ifndef FT_MAP_H
#define FT_MAP_H

#include "core/lock.h"
#include "launch_id.h"

#include <stddef.h>

struct ft_map_slot {
    _Atomic uint64_t key;
    void *_Atomic value; /* NULL: free */
};

struct ft_map_table {
    size_t mask;
    struct ft_map_table *outgrown; /* kept, since a look-up may still be reading it */
    struct ft_map_slot slots[];
};

struct ft_map {
    struct ft_map_table *_Atomic table;
    atomic_uint version; /* odd while a removal moves entries */
    struct ft_lock lock;
    size_t count;
};

#define FT_HASH_FACTOR UINT64_C(0x9E3779B97F4A7C15)

/* For a table of 2^bits places. Only the top bits of such a product depend on all of the key's. */
FT_INLINE size_t ft_hash_bits(uint64_t key, unsigned bits)
{
    return (size_t)((key * FT_HASH_FACTOR) >> (64 - bits));
}

/* For a table that grows, and masks this. */
FT_INLINE size_t ft_hash(uint64_t key)
{
    return ft_hash_bits(key, 28);
}

void *ft_map_search(struct ft_map *map, uint64_t key);

/* The value if it is in the first place to look, as it usually is; else NULL. It calls nothing. */
FT_INLINE void *ft_map_peek(struct ft_map *map, uint64_t key)
{
    const unsigned version = atomic_load_explicit(&map->version, memory_order_acquire);
    struct ft_map_table *table = atomic_load_explicit(&map->table, memory_order_acquire);
    if (FT_UNLIKELY(!table))
        return NULL;
    struct ft_map_slot *slot = &table->slots[ft_hash(key) & table->mask];
    void *value = atomic_load_explicit(&slot->value, memory_order_acquire);
    if (FT_LIKELY(atomic_load_explicit(&slot->key, memory_order_acquire) == key) &&
        FT_LIKELY(atomic_load_explicit(&map->version, memory_order_relaxed) == (version & ~1U)))
        return value;
    return NULL;
}

/* NULL if absent. */
FT_INLINE void *ft_map_get(struct ft_map *map, uint64_t key)
{
    void *value = ft_map_peek(map, key);
    return FT_LIKELY(value) || !map->table ? value : ft_map_search(map, key);
}

/* Adds or replaces; `value` is not NULL. False when out of memory. */
bool ft_map_put(struct ft_map *map, uint64_t key, void *value);

/* Returns the value that was there, or NULL. */
void *ft_map_remove(struct ft_map *map, uint64_t key);

/* Calls `visit` for each entry, holding the map's lock: it must not change the map. */
void ft_map_each(struct ft_map *map, void (*visit)(uint64_t key, void *value, void *data), void *data);

/* Frees the map's own memory and leaves it empty. No other thread may be using it. */
void ft_map_clear(struct ft_map *map);

#endif
