/* The C library's own dynamic-loader functions, which the shim cannot call by name because it stands in for them. */
#ifndef FT_LOADER_H
#define FT_LOADER_H

#include "core/symbols.h"

#include <stddef.h>

/* Sanitizers call dlsym before their own memory is ready. */
#define FT_UNSANITIZED __attribute__((no_sanitize("address", "thread", "undefined")))

struct ft_loader {
    void *(*dlsym)(void *handle, const char *name);
    void *(*dlvsym)(void *handle, const char *name, const char *version);
    char *(*dlerror)(void);
    int (*dlclose)(void *handle);
};

/* Calls no library, so it is safe however early. Before glibc 2.34, its members are NULL until libdl is loaded. */
const struct ft_loader *ft_loader(void);

/* strcmp() == 0, on the same terms. */
bool ft_same_text(const char *a, const char *b);

/* dlsym with RTLD_DEFAULT and RTLD_NEXT for a plain function, on the same terms. They leave dlerror() alone. */
void *ft_find_first(const char *name);
void *ft_find_after_shim(const char *name);

/* dlsym or, with a version, dlvsym. Leaves no dlerror() behind. */
void *ft_find(void *handle, const char *name, const char *version);

void ft_clear_dlerror(void);

/* Every wrapper in the shim. */
FT_SHARED struct ft_symbol *const __start_ft_symbols[];
FT_SHARED struct ft_symbol *const __stop_ft_symbols[];
#define FT_EACH_SYMBOL(entry) \
    for (struct ft_symbol *const *entry = __start_ft_symbols; entry < __stop_ft_symbols; entry++)

#endif
