#include "core/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

int ft_open(int folder, const char *path, int flags)
{
    return (int)FT_SYSCALL(openat, folder, path, flags | O_CLOEXEC | O_NOCTTY, S_IRUSR | S_IWUSR);
}

void ft_close(int descriptor)
{
    if (descriptor >= 0)
        FT_SYSCALL(close, descriptor);
}

int ft_stat(const char *path, struct stat *status)
{
    return (int)FT_SYSCALL(newfstatat, AT_FDCWD, path, status, 0);
}

int ft_fstat(int descriptor, struct stat *status)
{
    return (int)FT_SYSCALL(fstat, descriptor, status);
}

ssize_t ft_read_file(char *text, size_t size, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);

    text[0] = '\0';
    const int descriptor = ft_open(AT_FDCWD, path, O_RDONLY | O_NONBLOCK);
    if (descriptor < 0)
        return descriptor;
    size_t length = 0;
    long got = 0;
    while (length < size - 1 && (got = FT_SYSCALL(read, descriptor, text + length, size - 1 - length)) > 0)
        length += (size_t)got;
    ft_close(descriptor);
    if (length && text[length - 1] == '\n')
        length--;
    text[length] = '\0';
    return got < 0 && !length ? got : (ssize_t)length;
}

int ft_list_folder(const char *path, bool (*visit)(const char *name, void *data), void *data)
{
    const int folder = ft_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
    if (folder < 0)
        return folder;
    _Alignas(struct dirent64) char entries[4096] = {0};
    long size = 0;
    for (bool more = true; more && (size = FT_SYSCALL(getdents64, folder, entries, sizeof entries)) > 0;) {
        for (const char *at = entries; more && at < entries + size;) {
            const char *name = at + offsetof(struct dirent64, d_name);
            unsigned short length;
            memcpy(&length, at + offsetof(struct dirent64, d_reclen), sizeof length);
            more = strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || visit(name, data);
            at += length;
        }
    }
    ft_close(folder);
    return size < 0 ? (int)size : 0;
}

int ft_write_at(int descriptor, const void *bytes, size_t size, off_t offset)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)offset + size > limit.rlim_cur)
        return -EFBIG;
    for (size_t done = 0; done < size;) {
        const long written =
            FT_SYSCALL(pwrite64, descriptor, (const char *)bytes + done, size - done, offset + (off_t)done);
        if (written > 0)
            done += (size_t)written;
        else if (written != -EINTR)
            return written ? (int)written : -EIO;
    }
    return 0;
}
