/* Failed loads are learnt from dlerror(): a wrapper around dlopen() would change where libraries are looked for. */
#include "core/symbols.h"
#include "host/host.h"
#include "host/parts.h"
#include "layers/system/system.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

/* Before glibc 2.34, dlerror is in libdl, which whoever calls it has loaded. */
FT_INTERPOSE(ft_libc, dlerror);

static bool names_fabric_library(const char *error)
{
    char name[FT_SHORT_PATH_SIZE];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(error, ":"), error);
    return ft_is_fabric_library(name);
}

FT_EXPORT char *dlerror(void)
{
    char *error = FT_NEXT(dlerror)();
    if (error) {
        FT_KEEP_ERRNO;
        if (names_fabric_library(error) || ft_is_fabric_caller(FT_CALLER))
            ft_host_note_load_failure(error);
    }
    return error;
}
