#include "core/identity.h"

#include "core/clock.h"
#include "core/files.h"
#include "core/text.h"

#include <fcntl.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

static struct ft_identity identity;

const struct ft_identity *ft_identity(void)
{
    return &identity;
}

/* Not getpwuid, which may ask a directory server. */
static bool user_from_password_file(char *user, size_t size)
{
    FILE *file = fopen("/etc/passwd", "re");
    if (!file)
        return false;
    const uid_t uid = geteuid();
    char line[1024];
    struct passwd entry, *found = NULL;
    while (fgetpwent_r(file, &entry, line, sizeof line, &found) == 0 && found->pw_uid != uid)
        found = NULL;
    if (found)
        snprintf(user, size, "%s", found->pw_name);
    fclose(file);
    return found;
}

static void find_user(char *user, size_t size)
{
    static const char *const variables[] = {"SLURM_JOB_USER", "USER", "LOGNAME"};
    for (size_t i = 0; i < FT_COUNT(variables); i++) {
        const char *name = getenv(variables[i]);
        if (name && *name) {
            snprintf(user, size, "%s", name);
            return;
        }
    }
    if (!user_from_password_file(user, size))
        snprintf(user, size, "%u", (unsigned)geteuid());
}

/* Without the program's own name, so that two builds given the same arguments compare equal. */
static uint64_t hash_arguments(void)
{
    const int file = ft_open(AT_FDCWD, "/proc/self/cmdline", O_RDONLY);
    uint64_t hash = 0;
    char bytes[4096] = {0};
    bool past_name = false;
    for (long size; file >= 0 && (size = FT_SYSCALL(read, file, bytes, sizeof bytes)) > 0;) {
        const size_t skipped = past_name ? 0 : strnlen(bytes, (size_t)size);
        past_name = skipped < (size_t)size;
        hash = ft_hash_bytes(hash, bytes + skipped, (size_t)size - skipped);
    }
    ft_close(file);
    return hash;
}

static uint64_t make_uid(void)
{
    enum { AUXV_RANDOM_BYTES = 16 };
    /* Only half of the hash is kept: these bytes also seed the stack guard. */
    const uint64_t random = ft_hash_bytes(0, (const void *)getauxval(AT_RANDOM), AUXV_RANDOM_BYTES) >> 32;
    return ft_hash_text(random << 32 ^ ft_system_clock(CLOCK_REALTIME) ^ (uint64_t)identity.pid << 40, identity.host);
}

/* Named by the file that was run, not by argv[0], which a program may fill with its arguments. */
static void find_program(void)
{
    const char *path = (const char *)getauxval(AT_EXECFN);
    const bool run_through_loader = !getauxval(AT_BASE); /* ld.so ./app */
    if (!run_through_loader || !realpath(program_invocation_name, identity.executable))
        FT_SYSCALL(readlinkat, AT_FDCWD, "/proc/self/exe", identity.executable, sizeof identity.executable - 1);
    if (run_through_loader || !path)
        path = identity.executable;
    snprintf(identity.program, sizeof identity.program, "%s", ft_base_name(path));
}

void ft_identity_gather(void)
{
    memset(&identity, 0, sizeof identity);
    identity.pid = getpid();
    ft_launch_identify(&identity.launch);
    ft_launch_id(identity.run, identity.launch.key);

    struct utsname names;
    snprintf(identity.host, sizeof identity.host, "%s",
             uname(&names) == 0 && names.nodename[0] ? names.nodename : "host");
    find_user(identity.user, sizeof identity.user);
    find_program();
    identity.arguments_hash = hash_arguments();
    identity.uid = make_uid();
}
