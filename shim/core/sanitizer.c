/*
 * ASan ends a program in which its library is not the first, lest an earlier one has replaced malloc. The shim has not,
 * so it turns that check off, ahead of whatever defaults a library of the program's has.
 */
#include "core/loader.h"

const char *__asan_default_options(void);

/* Called before the C library may be used. */
FT_UNSANITIZED FT_EXPORT const char *__asan_default_options(void)
{
#define OUR_OPTIONS "verify_asan_link_order=0:"
    static char options[4096] = OUR_OPTIONS;
    const char *(*later_defaults)(void) = ft_find_after_shim("__asan_default_options");
    const char *theirs = later_defaults ? later_defaults() : NULL;
    for (size_t at = sizeof OUR_OPTIONS - 1; theirs && *theirs && at < sizeof options - 1; at++)
        options[at] = *theirs++;
    return options;
}
