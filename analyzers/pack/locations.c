#include "pack/locations.h"

#include "pack/layout.h"
#include "trace/operations.h"

#include <jansson.h>

enum { MAX_LINE_BYTES = 1 << 20 };

struct collection {
    GHashTable *seen;
    GPtrArray *sites;
};

static void collect(struct collection *collection, const struct site *site)
{
    if (site && g_hash_table_add(collection->seen, (void *)site))
        g_ptr_array_add(collection->sites, (void *)site);
}

/* The profile folds sites past its budget together; a full trace has them all. */
static void collect_operations(struct collection *collection, const struct process *process,
                               const struct thread *thread)
{
    g_autoptr(GHashTable) addresses = g_hash_table_new(NULL, NULL);
    AUTO(operations) operations = operations_open(process, thread);
    for (const struct ft_event_operation *operation; (operation = operations_next(operations));)
        if (g_hash_table_add(addresses, GSIZE_TO_POINTER(operation->site)))
            collect(collection, process_site(process, operation->site));
}

void locations_collect(const struct run *run, GHashTable *seen, GPtrArray *sites)
{
    struct collection collection = {seen, sites};
    FOR_EACH_POINTER(const struct series, series, run->series)
        collect(&collection, series->site);
    FOR_EACH_POINTER(const struct process, process, run->processes) {
        FOR_EACH_POINTER(const struct call, call, process->calls) {
            collect(&collection, call->site);
            for (const struct site *const *frame = call->stack; frame && *frame; frame++)
                collect(&collection, *frame);
        }
        FOR_EACH(const struct operation, operation, process->slowest)
            collect(&collection, operation->site);
        FOR_EACH(const struct thread, thread, process->threads) {
            collect(&collection, thread->site);
            if (process->identity.full)
                collect_operations(&collection, process, thread);
        }
    }
}

GString *locations_write(const GPtrArray *sites, struct anonymiser *anonymiser)
{
    GString *text = g_string_new("");
    FOR_EACH_POINTER(const struct site, site, sites) {
        const char *module = anonymiser ? anonymise_path(anonymiser, site->module->path) : site->module->path;
        const struct location location = anonymiser ? anonymise_location(anonymiser, site) : *site_locate(site);
        json_auto_t *entry = json_pack("{ss ss sI ss? ss? si}", "module", module, "build_id", site->module->build_id,
                                       "offset", (json_int_t)site->offset, "function", location.function, "file",
                                       location.file, "line", location.line);
        g_autofree char *line = json_dumps(entry, JSON_COMPACT);
        g_string_append_printf(text, "%s\n", line);
    }
    return text;
}

static const char *optional_text(const json_t *entry, const char *key)
{
    const char *text = json_string_value(json_object_get(entry, key));
    return text ? intern(text) : NULL;
}

static bool read_line(const char *line, size_t length)
{
    json_auto_t *entry = length <= MAX_LINE_BYTES ? json_loadb(line, length, 0, NULL) : NULL;
    const char *module;
    const char *build_id;
    json_int_t offset;
    int number;
    if (json_unpack(entry, "{ss ss sI si}", "module", &module, "build_id", &build_id, "offset", &offset, "line",
                    &number) != 0)
        return false;
    const struct site *site = site_intern(module_intern(intern(module), intern(build_id)), (uint64_t)offset);
    site_set_location(site, optional_text(entry, "function"), optional_text(entry, "file"), MAX(number, 0));
    return true;
}

bool locations_read(const char *text, size_t size, GError **error)
{
    int number = 1;
    for (size_t start = 0; start < size; number++) {
        const char *end = memchr(text + start, '\n', size - start);
        const size_t length = end ? (size_t)(end - text) - start : size - start;
        if (!read_line(text + start, length))
            return fail(error, "line %d of its " PACK_SITES_FILE " is damaged", number);
        start += length + 1;
    }
    return true;
}
