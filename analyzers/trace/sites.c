#include "trace/sites.h"

#include "trace/objects.h"
#include "trace/strings.h"
#include "trace/symbols.h"

#include <inttypes.h>
#include <string.h>

const struct module *module_intern(const char *path, const char *build_id)
{
    static GHashTable *modules;
    const char *slash = strrchr(path, '/');
    const struct module wanted = {intern(path), intern(build_id), intern(slash ? slash + 1 : path)};
    return intern_object(&modules, &wanted, sizeof wanted);
}

const struct site *site_intern(const struct module *module, uint64_t offset)
{
    static GHashTable *sites;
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
