#include "core/map.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

enum { FIRST_SIZE = 64 };

/* The slot that holds `key`, or else the free one where it would go. */
static struct ft_map_slot *slot_for(struct ft_map_table *table, uint64_t key)
{
    size_t at = ft_hash(key) & table->mask;
    while (table->slots[at].value && table->slots[at].key != key)
        at = (at + 1) & table->mask;
    return &table->slots[at];
}

void *ft_map_search(struct ft_map *map, uint64_t key)
{
    /* A signal handler may have interrupted the very removal that it would wait for, so patience ends. */
    enum { PATIENCE = 10000 };
    for (int tries = 0;; tries++) {
        const unsigned version = map->version;
        struct ft_map_slot *slot = slot_for(map->table, key);
        void *value = slot->value;
        if (slot->key != key)
            value = NULL;
        if (map->version == (version & ~1U) || tries == PATIENCE)
            return value;
        sched_yield();
    }
}

static void fill(struct ft_map_slot *slot, uint64_t key, void *value)
{
    atomic_store_explicit(&slot->key, key, memory_order_release);
    atomic_store_explicit(&slot->value, value, memory_order_release);
}

static bool make_room(struct ft_map *map)
{
    struct ft_map_table *old = map->table;
    const size_t old_size = old ? old->mask + 1 : 0;
    if (2 * (map->count + 1) <= old_size)
        return true;
    FT_KEEP_ERRNO;
    const size_t size = old ? 2 * old_size : FIRST_SIZE;
    struct ft_map_table *table = calloc(1, sizeof *table + size * sizeof *table->slots);
    if (!table)
        return false;
    table->mask = size - 1;
    table->outgrown = old;
    for (size_t i = 0; i < old_size; i++) {
        if (old->slots[i].value)
            fill(slot_for(table, old->slots[i].key), old->slots[i].key, old->slots[i].value);
    }
    map->table = table;
    return true;
}

bool ft_map_put(struct ft_map *map, uint64_t key, void *value)
{
    ft_lock(&map->lock);
    const bool room = make_room(map);
    if (room) {
        struct ft_map_slot *slot = slot_for(map->table, key);
        map->count += !slot->value;
        fill(slot, key, value);
    }
    ft_unlock(&map->lock);
    return room;
}

/* Frees a slot by moving back the entries that had probed past it. */
static void close_gap(struct ft_map_table *table, size_t gap)
{
    for (size_t at = (gap + 1) & table->mask; table->slots[at].value; at = (at + 1) & table->mask) {
        const size_t probes = (at - ft_hash(table->slots[at].key)) & table->mask;
        if (probes >= ((at - gap) & table->mask)) {
            fill(&table->slots[gap], table->slots[at].key, table->slots[at].value);
            gap = at;
        }
    }
    atomic_store_explicit(&table->slots[gap].value, NULL, memory_order_release);
}

static void advance_version(struct ft_map *map)
{
    atomic_store_explicit(&map->version, map->version + 1, memory_order_release);
}

void *ft_map_remove(struct ft_map *map, uint64_t key)
{
    if (!map->table)
        return NULL;
    ft_lock(&map->lock);
    struct ft_map_table *table = map->table;
    struct ft_map_slot *slot = slot_for(table, key);
    void *value = slot->value;
    if (value) {
        advance_version(map);
        close_gap(table, (size_t)(slot - table->slots));
        advance_version(map);
        map->count--;
    }
    ft_unlock(&map->lock);
    return value;
}

void ft_map_each(struct ft_map *map, void (*visit)(uint64_t key, void *value, void *data), void *data)
{
    ft_lock(&map->lock);
    struct ft_map_table *table = map->table;
    for (size_t i = 0; table && i <= table->mask; i++) {
        if (table->slots[i].value)
            visit(table->slots[i].key, table->slots[i].value, data);
    }
    ft_unlock(&map->lock);
}

void ft_map_clear(struct ft_map *map)
{
    for (struct ft_map_table *table = map->table, *older; table; table = older) {
        older = table->outgrown;
        free(table);
    }
    *map = (struct ft_map){0};
}
