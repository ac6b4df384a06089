/* Finding the function that a wrapper stands in for. */
#include "core/loader.h"
#include "core/modules.h"
#include "core/text.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

const struct ft_library ft_libc = {FT_LAYER_SYSTEM, {"libc.so.6"}};

static bool same_module(const void *a, const void *b)
{
    struct ft_module module;
    return ft_module_at((uintptr_t)a, &module) && (uintptr_t)b >= module.start && (uintptr_t)b < module.end;
}

/* A library may have been loaded under any of its names, so only the part up to ".so" counts. */
static bool is_library(const struct ft_library *library, const char *path)
{
    const char *file = ft_base_name(path);
    for (size_t i = 0; i < FT_MAX_SONAMES && library->sonames[i]; i++) {
        const char *soname = library->sonames[i];
        const char *suffix = strstr(soname, ".so");
        if (strncmp(file, soname, suffix ? (size_t)(suffix - soname) + strlen(".so") : strlen(soname)) == 0)
            return true;
    }
    return false;
}

/* Searches the loaded copies of `library`, or with NULL every loaded library, in or out of the global scope. */
static void *find_in_loaded(const struct ft_library *library, const char *name, const char *version)
{
    void *found = NULL;
    struct ft_module module;
    for (size_t position = 1; !found && ft_module_numbered(position, &module); position++) {
        if (!strchr(module.path, '/') || (library && !is_library(library, module.path)))
            continue;
        void *handle = dlopen(module.path, RTLD_LAZY | RTLD_NOLOAD);
        if (!handle) {
            ft_clear_dlerror();
            continue;
        }
        found = ft_find(handle, name, version);
        ft_loader()->dlclose(handle);
        /* Neither our own wrapper will do, nor that of an earlier preload, which may be what called ours. */
        if (found && (same_module(found, &ft_libc) || (!library && found == ft_find(RTLD_DEFAULT, name, NULL))))
            found = NULL;
    }
    return found;
}

void *ft_lookup(const struct ft_library *library, const char *name, const char *version)
{
    FT_KEEP_ERRNO;
    void *found = find_in_loaded(library, name, version);
    return found ? found : ft_find(RTLD_NEXT, name, version);
}

void *ft_lookup_global(const char *name)
{
    return ft_find(RTLD_DEFAULT, name, NULL);
}

static void *find_next(const struct ft_symbol *symbol)
{
    FT_KEEP_ERRNO;
    /* A later preload usually has no versions; in the library itself, this may be the wrong version. */
    void *later = ft_find(RTLD_NEXT, symbol->name, NULL);
    void *real = symbol->version ? ft_find(RTLD_NEXT, symbol->name, symbol->version) : NULL;
    if (!real)
        real = find_in_loaded(symbol->library, symbol->name, symbol->version);
    if (later && !(real && same_module(later, real)))
        return later;
    /* Python wheels bring libraries under names of their own, outside the global scope. */
    return real ? real : find_in_loaded(NULL, symbol->name, symbol->version);
}

FT_UNSANITIZED ft_function *ft_resolve(struct ft_symbol *symbol)
{
    ft_function *next = symbol->library == &ft_libc ? ft_find_after_shim(symbol->name) : find_next(symbol);
    atomic_store_explicit(&symbol->next, next, memory_order_relaxed);
    return next;
}

/* A library that is loaded again may land elsewhere. */
FT_INTERPOSE(ft_libc, dlclose);
FT_EXPORT int dlclose(void *handle)
{
    const int result = FT_NEXT(dlclose)(handle);
    FT_EACH_SYMBOL(entry) {
        const void *next = atomic_load_explicit(&(*entry)->next, memory_order_relaxed);
        if (!next || (*entry)->library == &ft_libc)
            continue;
        if (!ft_module_path((uintptr_t)next))
            atomic_store_explicit(&(*entry)->next, NULL, memory_order_relaxed);
    }
    return result;
}
