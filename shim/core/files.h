/* Reading sysfs and procfs through bare system calls, which no wrapper sees and any glibc has. All keep errno. */
#ifndef FT_FILES_H
#define FT_FILES_H

#include "core/compiler.h"

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

/* The result of system call `name`, or a negative errno. */
#define FT_SYSCALL(name, ...)                                    \
    __extension__({                                              \
        const int errno_before = errno;                          \
        const long returned = syscall(SYS_##name, __VA_ARGS__);  \
        const long outcome = returned == -1 ? -errno : returned; \
        errno = errno_before;                                    \
        outcome;                                                 \
    })

/* Each returns a negative errno on failure. Descriptors are close-on-exec, and files that are created private. */
int ft_open(int folder, const char *path, int flags);
void ft_close(int descriptor);
int ft_stat(const char *path, struct stat *status);
int ft_fstat(int descriptor, struct stat *status);

/* Reads up to `size` - 1 bytes, ends them with a NUL in place of a last newline, and returns their number. */
FT_PRINTF(3, 4) ssize_t ft_read_file(char *text, size_t size, const char *path_format, ...);

/* Calls `visit` for each entry but "." and "..", until it returns false. Returns 0 or a negative errno. */
int ft_list_folder(const char *path, bool (*visit)(const char *name, void *data), void *data);

/* Writes all of `size` bytes at `offset`. Refuses, with -EFBIG, rather than pass the file-size limit. */
int ft_write_at(int descriptor, const void *bytes, size_t size, off_t offset);

/* "ENOMEM" for ENOMEM, and "unknown" for a number that has no name. */
const char *ft_errno_name(int number);

#endif
