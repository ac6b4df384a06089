#include "record/stack.h"

#include "core/loader.h"
#include "core/modules.h"
#include "core/recorder.h"
#include "record/journal.h"

#include <dlfcn.h>
#include <errno.h>

typedef int unwinder(void **addresses, int capacity);

static unwinder *find_unwinder(void)
{
    static unwinder *_Atomic found;
    static atomic_flag tried;
    if (!atomic_flag_test_and_set(&tried)) {
        /* Local, so that it cannot take over the program's C++ exceptions. */
        void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
        if (library)
            found = ft_find(library, "unw_backtrace", NULL);
        else
            ft_clear_dlerror();
    }
    return found;
}

size_t ft_capture_stack(uint64_t stack[FT_STACK_DEPTH], uintptr_t site)
{
    FT_KEEP_ERRNO;
    ft_quiet_begin();
    void *frames[2 * FT_STACK_DEPTH];
    unwinder *unwind = find_unwinder();
    const int count = unwind ? unwind(frames, FT_COUNT(frames)) : 0;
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
