#include "record/stack.h"

#include "core/modules.h"
#include "core/recorder.h"
#include "core/symbols.h"
#include "record/journal.h"

#include <errno.h>
#include <execinfo.h>

/*
 * glibc's backtrace opens libgcc's unwinder on first use. libunwind would be a worse guest: it holds a pipe, and
 * writes to that descriptor even after the program has closed it and opened a file in its place.
 */
size_t ft_capture_stack(uint64_t stack[FT_STACK_DEPTH], uintptr_t site)
{
    FT_KEEP_ERRNO;
    ft_quiet_begin();
    void *frames[2 * FT_STACK_DEPTH];
    const int count = backtrace(frames, FT_COUNT(frames));
    struct ft_module shim = {0};
    ft_module_at((uintptr_t)&ft_libc, &shim);

    size_t depth = 0;
    for (int i = 0; i < count && depth < FT_STACK_DEPTH; i++) {
        if ((uintptr_t)frames[i] < shim.start || (uintptr_t)frames[i] >= shim.end)
            stack[depth++] = (uintptr_t)frames[i];
    }
    if (!depth && site)
        stack[depth++] = site;
    for (size_t i = 0; i < depth; i++)
        ft_note_module(stack[i]);
    ft_quiet_end();
    return depth;
}
