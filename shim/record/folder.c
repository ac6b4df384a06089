#include "record/folder.h"

#include "codec.h"
#include "core/clock.h"
#include "core/files.h"
#include "core/identity.h"
#include "core/settings.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/statfs.h>

static struct ft_folder folder;

const struct ft_folder *ft_folder(void)
{
    return &folder;
}

/* Appends `name` as one plain, visible part of a path. */
static void append_name(char *path, size_t size, const char *name)
{
    size_t length = strlen(path);
    for (const char *at = name; *at && length + 1 < size; at++) {
        const bool letter = (*at >= 'a' && *at <= 'z') || (*at >= 'A' && *at <= 'Z') || (*at >= '0' && *at <= '9');
        path[length++] = letter || (at > name && strchr("._-+@", *at)) ? *at : '_';
    }
    path[length] = '\0';
}

static void append_text(char *path, size_t size, const char *text, size_t length)
{
    const size_t used = strlen(path);
    snprintf(path + used, size - used, "%.*s", (int)length, text);
}

static void expand_base(char *base, size_t size)
{
    const struct ft_identity *identity = ft_identity();
    char job[sizeof identity->launch.job];
    snprintf(job, sizeof job, "%.*s", (int)strcspn(identity->launch.job, "."), identity->launch.job);
    base[0] = '\0';
    for (const char *at = ft_settings()->folder; *at; at++) {
        if (at[0] != '%' || !at[1] || !strchr("uj%", at[1]))
            append_text(base, size, at, 1);
        else if (*++at == '%')
            append_text(base, size, "%", 1);
        else
            append_name(base, size, *at == 'u' ? identity->user : job[0] ? job : "no-job");
    }
}

/* mkdir -p. A link on the way must be the user's own or the administrator's. */
static int make_base(char *base)
{
    for (char *end = base + 1;; end++) {
        const char next = *end;
        if (next && next != '/')
            continue;
        *end = '\0';
        struct stat status = {0};
        long result = FT_SYSCALL(newfstatat, AT_FDCWD, base, &status, AT_SYMLINK_NOFOLLOW);
        if (result == -ENOENT)
            result = FT_SYSCALL(mkdirat, AT_FDCWD, base, ACCESSPERMS);
        else if (S_ISLNK(status.st_mode) && status.st_uid != geteuid() && status.st_uid != 0)
            result = -ELOOP;
        *end = next;
        if (result < 0 && result != -EEXIST)
            return (int)result;
        if (!next)
            return 0;
    }
}

/* Makes `name` in `parent` if need be, and opens it, unless it is a link or someone else's. */
static int enter_private(int parent, const char *name)
{
    const long made = FT_SYSCALL(mkdirat, parent, name, S_IRWXU);
    if (made < 0 && made != -EEXIST)
        return (int)made;
    const int child = ft_open(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    struct stat status;
    /* Root may be mapped to another owner on a network file system. */
    if (child >= 0 &&
        (ft_fstat(child, &status) < 0 || (status.st_uid != geteuid() && (folder.local || geteuid() != 0)))) {
        ft_close(child);
        return -EACCES;
    }
    return child;
}

/* In UTC and by arithmetic: gmtime would load the time zone, behind the program's back. */
static void format_date(char *text, size_t size)
{
    enum { SECONDS_A_DAY = 86400 };
    static const unsigned days_in_month[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    uint64_t days = ft_system_clock(CLOCK_REALTIME) / FT_SECOND / SECONDS_A_DAY;
    unsigned year = 1970, month = 0;
    for (unsigned length; days >= (length = days_in_month[month] + (month == 1 && __isleap(year)));) {
        days -= length;
        month = (month + 1) % FT_COUNT(days_in_month);
        year += month == 0;
    }
    snprintf(text, size, "%04u-%02u-%02u-", year, month + 1, (unsigned)days + 1);
}

static bool adopt_if_same_launch(const char *name, void *run_name)
{
    const size_t length = strlen(name);
    if (length <= FT_LAUNCH_ID_LENGTH || strcmp(name + length - FT_LAUNCH_ID_LENGTH, ft_identity()->run) != 0)
        return true;
    snprintf(run_name, NAME_MAX + 1, "%s", name);
    return false;
}

/* Ranks arrive at the same name without talking, unless they run different programs or straddle midnight. */
static int enter_run(int base, char name[NAME_MAX + 1])
{
    const struct ft_identity *identity = ft_identity();
    const size_t size = NAME_MAX + 1;
    format_date(name, size);
    append_name(name, size, identity->program);
    append_text(name, size, "-", 1);
    append_name(name, size, identity->launch.job);
    append_text(name, size, "-", identity->launch.job[0] ? 1 : 0);
    append_name(name, size, identity->run);
    if (FT_SYSCALL(faccessat, base, name, F_OK) == 0)
        return enter_private(base, name);

    /* Where the lock cannot be had a launch may get two folders, which the reader joins by their id. */
    enum { LOCK_TRIES = 100 };
    for (int i = 0; i < LOCK_TRIES && FT_SYSCALL(flock, base, LOCK_EX | LOCK_NB) == -EWOULDBLOCK; i++)
        nanosleep(&(struct timespec){.tv_nsec = FT_MILLISECOND / 5}, NULL);
    ft_list_folder(folder.base, adopt_if_same_launch, name);
    const int run = enter_private(base, name);
    FT_SYSCALL(flock, base, LOCK_UN);
    return run;
}

/* Copy-on-write file systems are left out too: a store to a mapped page can find the disk full. */
static bool is_local(int descriptor)
{
    static const unsigned long types[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, TMPFS_MAGIC, RAMFS_MAGIC,
                                          OVERLAYFS_SUPER_MAGIC};
    struct statfs status = {0};
    FT_SYSCALL(fstatfs, descriptor, &status);
    for (size_t i = 0; i < FT_COUNT(types); i++) {
        if ((unsigned long)status.f_type == types[i])
            return true;
    }
    return false;
}

static int read_calibration(int host)
{
    char start[256] = {0};
    const int file = ft_open(host, FT_METADATA_FILE, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0)
        return file;
    FT_SYSCALL(read, file, start, sizeof start - 1);
    ft_close(file);
    const char *scale = strstr(start, FT_METADATA_CLOCK_SCALE);
    const char *origin = strstr(start, FT_METADATA_CLOCK_ORIGIN);
    if (!scale || !origin)
        return -EINVAL;
    folder.clock.scale = strtoull(scale + strlen(FT_METADATA_CLOCK_SCALE), NULL, 10);
    folder.clock.origin_ns = strtoull(origin + strlen(FT_METADATA_CLOCK_ORIGIN), NULL, 10);
    return 0;
}

static int write_metadata(int file)
{
    const struct ft_calibration clock = ft_clock_calibrate();
    const int64_t offset = (int64_t)(ft_system_clock(CLOCK_REALTIME) - ft_system_clock(CLOCK_MONOTONIC));
    const size_t size = ft_metadata(NULL, 0, ft_identity()->host, &clock, offset);
    char *text = malloc(size + 1);
    if (!text)
        return -ENOMEM;
    ft_metadata(text, size + 1, ft_identity()->host, &clock, offset);
    const int result = ft_write_at(file, text, size, 0);
    free(text);
    return result;
}

/* The metadata appears whole, by a link, and whoever wins that race sets the clock for all on the host. */
static int settle_metadata(int host)
{
    if (read_calibration(host) == 0)
        return 0;
    char draft[FT_FILE_NAME_SIZE];
    snprintf(draft, sizeof draft, ".%s-%" PRIx64, FT_METADATA_FILE, ft_identity()->uid);
    const int file = ft_open(host, draft, O_WRONLY | O_CREAT | O_EXCL);
    if (file < 0)
        return file;
    long result = write_metadata(file);
    ft_close(file);
    if (result == 0)
        result = FT_SYSCALL(linkat, host, draft, host, FT_METADATA_FILE, 0);
    if (result == -EPERM || result == -EOPNOTSUPP || result == -ENOSYS) /* a file system without hard links */
        result = FT_SYSCALL(renameat, host, draft, host, FT_METADATA_FILE);
    FT_SYSCALL(unlinkat, host, draft, 0);
    folder.first = result == 0;
    return result == 0 || result == -EEXIST ? read_calibration(host) : (int)result;
}

static int enter_host(int run, const char *run_name)
{
    char name[FT_NAME_SIZE] = "";
    append_name(name, sizeof name, ft_identity()->host);
    if ((size_t)snprintf(folder.path, sizeof folder.path, "%s/%s/%s", folder.base, run_name, name) >=
        sizeof folder.path)
        return -ENAMETOOLONG;
    const int host = enter_private(run, name);
    if (host < 0)
        return host;
    struct stat status = {0};
    ft_fstat(host, &status);
    folder.device = status.st_dev;
    folder.inode = status.st_ino;
    const int result = settle_metadata(host);
    ft_close(host);
    return result;
}

int ft_folder_make(void)
{
    folder.first = false;
    expand_base(folder.base, sizeof folder.base);
    const int made = make_base(folder.base);
    if (made < 0)
        return made;
    /* A site's drop folder may be writable but not readable. */
    int base = ft_open(AT_FDCWD, folder.base, O_RDONLY | O_DIRECTORY);
    if (base == -EACCES)
        base = ft_open(AT_FDCWD, folder.base, O_PATH | O_DIRECTORY);
    if (base < 0)
        return base;
    folder.local = is_local(base);
    char run_name[NAME_MAX + 1];
    const int run = enter_run(base, run_name);
    ft_close(base);
    const int result = run < 0 ? run : enter_host(run, run_name);
    ft_close(run);
    return result;
}

int ft_folder_open(void)
{
    const int host = ft_open(AT_FDCWD, folder.path, O_PATH | O_DIRECTORY | O_NOFOLLOW);
    struct stat status;
    if (host >= 0 && (ft_fstat(host, &status) < 0 || status.st_dev != folder.device || status.st_ino != folder.inode)) {
        ft_close(host);
        return -ESTALE;
    }
    return host;
}

int ft_folder_open_file(const char *name, int flags)
{
    const int host = ft_folder_open();
    const int file = host < 0 ? host : ft_open(host, name, flags | O_NOFOLLOW);
    ft_close(host);
    return file;
}

void ft_stream_name(char name[FT_FILE_NAME_SIZE], unsigned thread)
{
    const struct ft_identity *identity = ft_identity();
    const uint32_t uid = (uint32_t)(identity->uid >> 32);
    if (thread)
        snprintf(name, FT_FILE_NAME_SIZE, "%d-%08x.%u" FT_OPERATIONS_SUFFIX, identity->pid, uid, thread);
    else
        snprintf(name, FT_FILE_NAME_SIZE, "%d-%08x" FT_PROFILE_SUFFIX, identity->pid, uid);
}
