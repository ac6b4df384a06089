/* Sizing shared segments, and reading a peer's memory. */
#include "core/files.h"
#include "core/recorder.h"
#include "core/symbols.h"
#include "host/parts.h"
#include "layers/system/system.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/shm.h>
#include <sys/uio.h>
#include <unistd.h>

static void note_resize(struct ft_op *op, uintptr_t site, int descriptor, off_t size, int number)
{
    FT_KEEP_ERRNO;
    struct stat file;
    struct stat shm;
    if (!ft_recording() || !ft_is_fabric_caller(site) || ft_fstat(descriptor, &file) < 0 ||
        ft_stat("/dev/shm", &shm) < 0 || file.st_dev != shm.st_dev)
        return;
    ft_record_shm_segment(file.st_ino, size);
    if (number)
        ft_system_failure(op, site, number, "size", "%lld", (long long)size);
}

#define WRAP_FTRUNCATE(name)                                                   \
    FT_INTERPOSE(ft_libc, name);                                               \
    FT_EXPORT int name(int descriptor, off_t size)                             \
    {                                                                          \
        static struct ft_op op = FT_OP(SYSTEM, OPEN, #name);                   \
        const int result = FT_NEXT(name)(descriptor, size);                    \
        note_resize(&op, FT_CALLER, descriptor, size, result < 0 ? errno : 0); \
        return result;                                                         \
    }
WRAP_FTRUNCATE(ftruncate)
WRAP_FTRUNCATE(ftruncate64)

#define WRAP_FALLOCATE(name)                                                               \
    FT_INTERPOSE(ft_libc, name);                                                           \
    FT_EXPORT int name(int descriptor, off_t offset, off_t size)                           \
    {                                                                                      \
        static struct ft_op op = FT_OP(SYSTEM, OPEN, #name);                               \
        const int number = FT_NEXT(name)(descriptor, offset, size);                        \
        note_resize(&op, FT_CALLER, descriptor, (off_t)((uint64_t)offset + size), number); \
        return number;                                                                     \
    }
WRAP_FALLOCATE(posix_fallocate)
WRAP_FALLOCATE(posix_fallocate64)

/* MPICH up to 4.1 and Intel MPI size a segment by seeking to its last byte. */
#define WRAP_SEEK(name)                                                         \
    FT_INTERPOSE(ft_libc, name);                                                \
    FT_EXPORT off_t name(int descriptor, off_t offset, int whence)              \
    {                                                                           \
        const off_t result = FT_NEXT(name)(descriptor, offset, whence);         \
        if (FT_UNLIKELY(ft_shm_is_tight()) && whence == SEEK_SET && result > 0) \
            note_resize(NULL, FT_CALLER, descriptor, result, 0);                \
        return result;                                                          \
    }
WRAP_SEEK(lseek)
WRAP_SEEK(lseek64)

/* Asking for huge pages first, and doing without, is routine. */
FT_INTERPOSE(ft_libc, shmget);
FT_EXPORT int shmget(key_t key, size_t size, int flags)
{
    static struct ft_op op = FT_OP(SYSTEM, OPEN, "shmget");
    const int id = FT_NEXT(shmget)(key, size, flags);
    if (FT_UNLIKELY(id < 0) && !(flags & SHM_HUGETLB) && errno != EEXIST)
        ft_system_failure(&op, FT_CALLER, errno, "size", "%zu", size);
    return id;
}

#define WRAP_CROSS_MEMORY(name)                                                                         \
    FT_INTERPOSE(ft_libc, name);                                                                        \
    FT_EXPORT ssize_t name(pid_t pid, const struct iovec *local, unsigned long local_count,             \
                           const struct iovec *remote, unsigned long remote_count, unsigned long flags) \
    {                                                                                                   \
        static struct ft_op op = FT_OP(SYSTEM, OTHER, #name);                                           \
        const ssize_t bytes = FT_NEXT(name)(pid, local, local_count, remote, remote_count, flags);      \
        if (FT_UNLIKELY(bytes < 0))                                                                     \
            ft_system_failure(&op, FT_CALLER, errno, "pid", "%d", (int)pid);                            \
        return bytes;                                                                                   \
    }
WRAP_CROSS_MEMORY(process_vm_readv)
WRAP_CROSS_MEMORY(process_vm_writev)
