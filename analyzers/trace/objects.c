#include "trace/objects.h"

#include <string.h>

enum { IDENTITY_BYTES = 2 * sizeof(uint64_t) };

static guint hash_identity(gconstpointer object)
{
    uint64_t words[2];
    memcpy(words, object, sizeof words);
    return (guint)(((words[0] * 31 + words[1]) * UINT64_C(0x9E3779B97F4A7C15)) >> 32);
}

static gboolean same_identity(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, IDENTITY_BYTES) == 0;
}

const void *intern_object(GHashTable **table, const void *wanted, size_t size)
{
    static GMutex lock;
    g_mutex_lock(&lock);
    if (!*table)
        *table = g_hash_table_new(hash_identity, same_identity);
    void *found = g_hash_table_lookup(*table, wanted);
    if (!found) {
        found = g_memdup2(wanted, size);
        g_hash_table_add(*table, found);
    }
    g_mutex_unlock(&lock);
    return found;
}
