#include "trace/sites.h"

#include "trace/strings.h"
#include "trace/symbols.h"

#include <inttypes.h>
#include <string.h>

static GMutex lock;
static GHashTable *modules, *sites;

/* A module's identity is two interned strings, and a site's a module and an offset: two words in both cases. */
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

static const void *intern_object(GHashTable **table, const void *wanted, size_t size)
{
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

const struct module *module_intern(const char *path, const char *build_id)
{
    const char *slash = strrchr(path, '/');
    const struct module wanted = {intern(path), intern(build_id), intern(slash ? slash + 1 : path)};
    return intern_object(&modules, &wanted, sizeof wanted);
}

const struct site *site_intern(const struct module *module, uint64_t offset)
{
    const struct site wanted = {.module = module, .offset = offset};
    return intern_object(&sites, &wanted, sizeof wanted);
}

void site_set_location(const struct site *site, const char *function, const char *file, int line)
{
    struct location *location = (struct location *)&site->location;
    location->function = function && *function ? intern(function) : NULL;
    location->file = file && *file && line > 0 ? intern(file) : NULL;
    location->line = location->file ? line : 0;

    const char *slash = location->file ? strrchr(location->file, '/') : NULL;
    const char *place = location->file ? intern_printf("%s:%d", slash ? slash + 1 : location->file, line)
                                       : intern_printf("%s+0x%" PRIx64, site->module->name, site->offset);
    location->text = location->function ? intern_printf("%s (%s)", location->function, place) : place;
}

const struct location *site_locate(const struct site *site)
{
    static const struct location other = {.text = "other"};
    if (!site)
        return &other;
    if (!site->location.text) {
        const struct location found = symbols_look_up(site->module, site->offset);
        site_set_location(site, found.function, found.file, found.line);
    }
    return &site->location;
}
