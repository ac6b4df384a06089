#ifndef FT_STACK_H
#define FT_STACK_H

#include <stddef.h>
#include <stdint.h>

enum { FT_STACK_DEPTH = 32 };

/* The return addresses above the shim, innermost first, with their modules noted. Without libgcc_s, only `site`. */
size_t ft_capture_stack(uint64_t stack[FT_STACK_DEPTH], uintptr_t site);

#endif
