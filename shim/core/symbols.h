/*
 * Standing in for a library's functions.
 *
 *     static const struct ft_library verbs = {FT_LAYER_VERBS, {"libibverbs.so.1"}};
 *
 *     FT_INTERPOSE(verbs, ibv_fork_init);                  // after its prototype: catches every symbol version
 *     FT_EXPORT int ibv_fork_init(void) { return FT_NEXT(ibv_fork_init)(); }
 *
 *     static int alloc_pd_1_1(...);                        // one version, which the layer's exports.map declares
 *     FT_INTERPOSE_VERSION(verbs, alloc_pd_1_1, "ibv_alloc_pd", "IBVERBS_1.1");
 *
 * Either way a program that asks a library's handle for the function, with dlsym or dlvsym, gets the wrapper too.
 */
#ifndef FT_SYMBOLS_H
#define FT_SYMBOLS_H

#include "core/compiler.h"
#include "vocabulary.h"

#include <stdatomic.h>
#include <stdbool.h>

typedef void ft_function(void);

enum { FT_MAX_SONAMES = 8 };

struct ft_library {
    enum ft_layer layer;
    const char *sonames[FT_MAX_SONAMES]; /* tried in turn when the library is not in the global scope */
};

/* For wrappers of the C library's own functions. */
FT_SHARED const struct ft_library ft_libc;

struct ft_symbol {
    ft_function *_Atomic next;
    ft_function *wrapper;
    const struct ft_library *library;
    const char *name;
    const char *version; /* NULL: the default */
};

#define FT_SYMBOL(owner, function, stand_in, text, node)                                                         \
    static struct ft_symbol ft_symbol_##function = {.wrapper = (ft_function *)(stand_in), &(owner), text, node}; \
    static struct ft_symbol *const ft_listed_##function __attribute__((used, section("ft_symbols"))) =           \
        &ft_symbol_##function

#define FT_INTERPOSE(library, function) FT_SYMBOL(library, function, function, #function, NULL)

/* For FT_NEXT() of a function that has no wrapper, where ft_lookup() would be too slow. */
#define FT_IMPORT(library, function) FT_SYMBOL(library, function, NULL, #function, NULL)

#define FT_INTERPOSE_VERSION(library, wrapper, name, version)                                     \
    FT_EXPORT extern __typeof__(wrapper) ft_versioned_##wrapper __attribute__((alias(#wrapper))); \
    __asm__(".symver ft_versioned_" #wrapper ", " name "@" version);                              \
    FT_SYMBOL(library, wrapper, wrapper, name, version)

FT_COLD ft_function *ft_resolve(struct ft_symbol *symbol);

FT_INLINE ft_function *ft_next(struct ft_symbol *symbol)
{
    ft_function *next = atomic_load_explicit(&symbol->next, memory_order_relaxed);
    return FT_LIKELY(next) ? next : ft_resolve(symbol);
}

/* What the program would have called without us: a later preload's wrapper, else the library's function, else NULL. */
#define FT_NEXT(wrapper) ((__typeof__(wrapper) *)ft_next(&ft_symbol_##wrapper))

/* The same once FT_NEXT() has found it, else NULL: for a path that makes no other call. */
#define FT_NEXT_IF_KNOWN(wrapper) \
    ((__typeof__(wrapper) *)atomic_load_explicit(&ft_symbol_##wrapper.next, memory_order_relaxed))

/* A function or variable of an already loaded library, or NULL; never a wrapper of ours. `version` may be NULL. */
void *ft_lookup(const struct ft_library *library, const char *name, const char *version);

/* dlsym(RTLD_DEFAULT): finds the executable's copy of a variable first. Leaves no dlerror() behind. */
void *ft_lookup_global(const char *name);

/* The path of the loaded file that holds `address` ("" for the executable), or NULL. Cheaper than dladdr. */
const char *ft_module_path(uintptr_t address);

#endif
