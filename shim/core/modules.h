/* The files loaded into the process. */
#ifndef FT_MODULES_H
#define FT_MODULES_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

struct ft_module {
    uintptr_t start, end, bias;
    const char *path; /* "" for the executable */
    const ElfW(Phdr) * segments;
    size_t segment_count;
};

bool ft_module_at(uintptr_t address, struct ft_module *module);

/* The module at `position` in the loader's order. */
bool ft_module_numbered(size_t position, struct ft_module *module);

enum { FT_BUILD_ID_SIZE = 2 * 32 + 1 };

/* In hexadecimal; empty if there is none. */
void ft_module_build_id(const struct ft_module *module, char text[FT_BUILD_ID_SIZE]);

#endif
