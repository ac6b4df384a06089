/* Starting a child while memory is registered. The command is not recorded. */
#include "core/recorder.h"
#include "core/symbols.h"
#include "host/host.h"
#include "host/parts.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FORKS_ALWAYS_KEPT = 8 };

static atomic_int forks;
static atomic_bool has_seen_pinned_memory;

static const char *verbs_protection(void)
{
    static const struct ft_library verbs = {FT_LAYER_VERBS, {"libibverbs.so.1"}};
    static const char *const states[] = {"disabled", "enabled", "unneeded"}; /* enum ibv_fork_status */
    int (*state_of)(void) = (int (*)(void))ft_lookup(&verbs, "ibv_is_fork_initialized", NULL);
    const unsigned state = state_of ? (unsigned)state_of() : FT_COUNT(states);
    return state < FT_COUNT(states) ? states[state] : NULL;
}

/* Returns the number of the fork, or 0 if it is not recorded. */
static int note_fork(const char *function)
{
    FT_KEEP_ERRNO;
    if (!ft_recording() || has_seen_pinned_memory)
        return 0;
    const int64_t pinned_kib = ft_pinned_kib();
    const int number = atomic_fetch_add(&forks, 1) + 1;
    if (pinned_kib <= 0 && number > FORKS_ALWAYS_KEPT)
        return 0;
    has_seen_pinned_memory = pinned_kib > 0;
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail(&details, "number", "%d", number);
    ft_detail(&details, "pinned_kib", "%" PRId64, pinned_kib);
    ft_quiet_begin();
    ft_detail_text(&details, "protection", ft_library_folder("libibverbs") ? verbs_protection() : NULL);
    ft_quiet_end();
    ft_fact("fork", function, &details);
    return number;
}

/* libfabric's efa provider refuses an unsafe fork by aborting in its fork handler, so the return is recorded too. */
FT_INTERPOSE(ft_libc, fork);
FT_EXPORT pid_t fork(void)
{
    const int number = note_fork("fork");
    const pid_t child = FT_NEXT(fork)();
    if (number && child != 0)
        ft_fact_value("fork-returned", "fork", "%d", number);
    return child;
}

/* Since glibc 2.29, system() and popen() leave the parent's pages alone. */
static void note_shell(const char *function)
{
    if (strverscmp(gnu_get_libc_version(), "2.29") < 0)
        note_fork(function);
}

FT_INTERPOSE(ft_libc, system);
FT_EXPORT int system(const char *command)
{
    note_shell("system");
    return FT_NEXT(system)(command);
}

FT_INTERPOSE(ft_libc, popen);
FT_EXPORT FILE *popen(const char *command, const char *mode)
{
    note_shell("popen");
    return FT_NEXT(popen)(command, mode);
}
