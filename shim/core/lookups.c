/* What a program gets when it looks up a traced function by name. Called from lookup_stubs.S. */
#include "core/loader.h"
#include "core/recorder.h"

#include <dlfcn.h>

struct ft_decision {
    void *answer;
    void *pass_to; /* if not NULL, the stub jumps here with the caller's arguments */
};

struct ft_decision ft_decide_dlsym(void *handle, const char *name);
struct ft_decision ft_decide_dlvsym(void *handle, const char *name, const char *version);

/*
 * The wrapper stands in only if it leads to exactly what was asked for. So a second copy of a library is left alone,
 * and a later preload that looks up the real function is not handed itself.
 */
static bool leads_to_result(struct ft_symbol *symbol, void *handle, const char *version)
{
    if (!ft_layer_enabled(symbol->library->layer))
        return false;
    void *next = ft_next(symbol);
    /* Looked up last, so that dlerror() is as the caller's own look-up would leave it. */
    return next && next == ft_find(handle, symbol->name, version);
}

FT_UNSANITIZED static struct ft_decision decide(void *handle, const char *name, const char *version, void *real)
{
    if (handle == RTLD_NEXT)
        return (struct ft_decision){.pass_to = real};
    FT_EACH_SYMBOL(entry) {
        struct ft_symbol *symbol = *entry;
        if (symbol->library == &ft_libc || !symbol->wrapper || !ft_same_text(symbol->name, name))
            continue;
        if (version && symbol->version && !ft_same_text(version, symbol->version))
            continue;
        if (handle != RTLD_DEFAULT && leads_to_result(symbol, handle, version))
            return (struct ft_decision){.answer = symbol->wrapper};
        /* A program that asks whether a library is there must not find our wrapper in its place. */
        if (!symbol->version && !ft_next(symbol) && ft_find(handle, name, version) == (void *)symbol->wrapper) {
            /* A look-up that fails, for the sake of its dlerror(). */
            return (struct ft_decision){.answer = ft_loader()->dlsym(dlopen("libc.so.6", RTLD_LAZY), name)};
        }
    }
    return (struct ft_decision){.pass_to = real};
}

FT_UNSANITIZED static void *next_definition(void *_Atomic *cache, const char *name)
{
    if (!*cache)
        *cache = ft_find_after_shim(name);
    return *cache;
}

FT_UNSANITIZED struct ft_decision ft_decide_dlsym(void *handle, const char *name)
{
    static void *_Atomic next;
    return decide(handle, name, NULL, next_definition(&next, "dlsym"));
}

FT_UNSANITIZED struct ft_decision ft_decide_dlvsym(void *handle, const char *name, const char *version)
{
    static void *_Atomic next;
    return decide(handle, name, version, next_definition(&next, "dlvsym"));
}
