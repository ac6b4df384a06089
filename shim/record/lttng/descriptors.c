/* liblttng-ust aborts a program that closes every descriptor. These wrappers do the work of liblttng-ust-fd.so. */
#include "core/files.h"
#include "core/symbols.h"
#include "record/lttng/sink.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

int ft_lttng_close(int descriptor, int (*real_close)(int descriptor))
{
    const struct ft_provider *provider = ft_lttng_provider;
    return provider ? provider->close(descriptor, real_close) : real_close(descriptor);
}

static bool note_highest(const char *name, void *highest)
{
    const long descriptor = strtol(name, NULL, 10);
    if (descriptor > *(long *)highest)
        *(long *)highest = descriptor;
    return true;
}

static void close_each(unsigned first, unsigned last)
{
    FT_KEEP_ERRNO;
    long highest = -1;
    if (ft_list_folder("/proc/self/fd", note_highest, &highest) < 0)
        highest = getdtablesize();
    for (long descriptor = first; descriptor <= highest && descriptor <= last; descriptor++)
        close((int)descriptor);
}

#if !__GLIBC_PREREQ(2, 34)
int close_range(unsigned first, unsigned last, int flags);
void closefrom(int first);
#endif

/* Programs may find these two by name on a C library that lacks them. */
FT_INTERPOSE(ft_libc, close_range);
FT_EXPORT int close_range(unsigned first, unsigned last, int flags)
{
    if (ft_lttng_provider && flags == 0 && first <= last) {
        close_each(first, last);
        return 0;
    }
    if (FT_NEXT(close_range))
        return FT_NEXT(close_range)(first, last, flags);
    errno = ENOSYS;
    return -1;
}

FT_INTERPOSE(ft_libc, closefrom);
FT_EXPORT void closefrom(int first)
{
    if (!ft_lttng_provider && FT_NEXT(closefrom))
        FT_NEXT(closefrom)(first);
    else
        close_each(first > 0 ? (unsigned)first : 0, UINT_MAX);
}
