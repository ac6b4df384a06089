#include "core/background.h"

#include "core/clock.h"
#include "core/files.h"
#include "core/recorder.h"
#include "core/thread.h"
#include "record/lttng/load.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

static atomic_long running;

static void *run(void *body)
{
    ft_quiet_begin();
    prctl(PR_SET_NAME, "fabtrace");
    ((void (*)(void))body)();
    running--;
    return NULL;
}

bool ft_background_start(void (*body)(void))
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    const bool started = pthread_create(&thread, NULL, run, (void *)body) == 0;
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (started) {
        running++;
        pthread_detach(thread);
    }
    return started;
}

static void forget_threads(void)
{
    running = 0;
}
FT_HOOK(FT_AT_FORK, forget_threads);

bool ft_await(atomic_uint *counter, unsigned value, uint64_t patience_ns)
{
    const uint64_t deadline = ft_system_clock(CLOCK_MONOTONIC) + patience_ns;
    for (unsigned seen; (int)((seen = *counter) - value) < 0;) {
        const uint64_t left = ft_elapsed(ft_system_clock(CLOCK_MONOTONIC), deadline);
        if (!left)
            return false;
        const struct timespec timeout = {(time_t)(left / FT_SECOND), (long)(left % FT_SECOND)};
        FT_SYSCALL(futex, counter, FUTEX_WAIT_PRIVATE, seen, &timeout);
    }
    return true;
}

void ft_wake(atomic_uint *counter)
{
    FT_SYSCALL(futex, counter, FUTEX_WAKE_PRIVATE, INT_MAX);
}

bool ft_background_is_alone(void)
{
    char status[4096];
    if (ft_threads_alive() || ft_read_file(status, sizeof status, "/proc/self/status") < 0)
        return false;
    /* An ended main thread stays as a zombie, and is counted. */
    const char *threads = strstr(status, "\nThreads:");
    return strstr(status, "\nState:\tZ") && threads &&
           strtol(threads + strlen("\nThreads:"), NULL, 10) <= running + ft_lttng_threads() + 1;
}
