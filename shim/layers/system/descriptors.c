/* Opening device nodes and shared memory, and running out of descriptors. A call that succeeds costs one comparison. */
#include "core/symbols.h"
#include "host/parts.h"
#include "layers/system/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

/* Libraries try many files that are not there. Only these failures say something about a fabric. */
static bool open_failure_matters(const char *path, int flags, int number)
{
    static const char *const nodes[] = {"/dev/infiniband/", "/dev/xpmem", "/dev/knem",  "/dev/hfi1",
                                        "/dev/cxi",         "/dev/mic/",  "/dev/nvidia"};
    if (number == EMFILE || number == ENFILE || number == ENOSPC || number == EDQUOT)
        return true;
    if (number == EFAULT || number == EEXIST)
        return false;
    for (size_t i = 0; i < FT_COUNT(nodes); i++)
        if (ft_starts_with(path, nodes[i]))
            return true;
    /* UCX reaches a peer's segment through the peer's descriptor. */
    if (ft_starts_with(path, "/proc/") && strstr(path, "/fd/") && !ft_starts_with(path, "/proc/self/"))
        return true;
    return (flags & O_CREAT) && ft_starts_with(path, "/dev/shm/");
}

static int check_open(int descriptor, const char *path, int flags, uintptr_t site)
{
    static struct ft_op op = FT_OP(SYSTEM, OPEN, "open");
    if (FT_UNLIKELY(descriptor < 0) && open_failure_matters(path, flags, errno))
        ft_system_failure(&op, site, errno, "path", "%s", path);
    return descriptor;
}

#define WRAP_OPEN(name)                                                              \
    FT_INTERPOSE(ft_libc, name);                                                     \
    FT_EXPORT int name(const char *path, int flags, ...)                             \
    {                                                                                \
        va_list rest;                                                                \
        va_start(rest, flags);                                                       \
        const bool has_mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE; \
        const mode_t mode = has_mode ? va_arg(rest, mode_t) : 0;                     \
        va_end(rest);                                                                \
        return check_open(FT_NEXT(name)(path, flags, mode), path, flags, FT_CALLER); \
    }
WRAP_OPEN(open)
WRAP_OPEN(open64)

/* What _FORTIFY_SOURCE makes of an open() whose flags are not constant. */
#define WRAP_CHECKED_OPEN(name)                                                \
    int name(const char *path, int flags);                                     \
    FT_INTERPOSE(ft_libc, name);                                               \
    FT_EXPORT int name(const char *path, int flags)                            \
    {                                                                          \
        return check_open(FT_NEXT(name)(path, flags), path, flags, FT_CALLER); \
    }
WRAP_CHECKED_OPEN(__open_2)
WRAP_CHECKED_OPEN(__open64_2)

/* Before glibc 2.34, shm_open is in librt. */
static const struct ft_library librt = {FT_LAYER_SYSTEM, {"librt.so.1", "libc.so.6"}};

FT_INTERPOSE(librt, shm_open);
FT_EXPORT int shm_open(const char *name, int flags, mode_t mode)
{
    static struct ft_op op = FT_OP(SYSTEM, OPEN, "shm_open");
    if (FT_UNLIKELY(!FT_NEXT(shm_open))) {
        errno = ENOSYS;
        return -1;
    }
    const int descriptor = FT_NEXT(shm_open)(name, flags, mode);
    if (FT_UNLIKELY(descriptor < 0) && errno != EEXIST && (errno != ENOENT || (flags & O_CREAT)))
        ft_system_failure(&op, FT_CALLER, errno, "path", "/dev/shm/%s", name + (name[0] == '/'));
    return descriptor;
}

/* X(name, parameters, arguments) */
#define DESCRIPTOR_MAKERS(X)                                \
    X(eventfd, (unsigned count, int flags), (count, flags)) \
    X(epoll_create, (int size), (size))                     \
    X(epoll_create1, (int flags), (flags))                  \
    X(pipe, (int ends[2]), (ends))                          \
    X(socketpair, (int domain, int type, int protocol, int ends[2]), (domain, type, protocol, ends))

#define WRAP_DESCRIPTOR_MAKER(name, parameters, arguments)                   \
    FT_INTERPOSE(ft_libc, name);                                             \
    FT_EXPORT int name parameters                                            \
    {                                                                        \
        static struct ft_op op = FT_OP(SYSTEM, OPEN, #name);                 \
        const int result = FT_NEXT(name) arguments;                          \
        if (FT_UNLIKELY(result < 0))                                         \
            ft_system_failure(&op, FT_CALLER, errno, "for", "a descriptor"); \
        return result;                                                       \
    }
DESCRIPTOR_MAKERS(WRAP_DESCRIPTOR_MAKER)
