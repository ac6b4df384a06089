/* Inlines the RCU read lock around each tracepoint. */
#define _LGPL_SOURCE
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "record/lttng/provider/tracepoints.h"

#include <dlfcn.h>
#include <errno.h>
#include <lttng/ust-fork.h>
#include <pthread.h>
#include <signal.h>

/* What liblttng-ust-fd.so calls. liblttng-ust-common exports it, but no installed header declares it. */
int lttng_ust_safe_close_fd(int descriptor, int (*real_close)(int descriptor));

static bool enabled(void)
{
    return lttng_ust_tracepoint_enabled(fabtrace, process);
}

static void profile_event(const struct ft_origin *origin, unsigned id, const union ft_event *event)
{
#define TRACEPOINT_CASE(id, name)                                   \
    case id:                                                        \
        lttng_ust_tracepoint(fabtrace, name, origin, &event->name); \
        break;
    switch (id) {
        FT_PROFILE_EVENTS(TRACEPOINT_CASE)
    default:
        break;
    }
}

static bool operation(uint64_t process, uint16_t thread, const struct ft_event_operation *event)
{
    if (!lttng_ust_tracepoint_enabled(fabtrace, operation))
        return false;
    lttng_ust_do_tracepoint(fabtrace, operation, process, thread, event);
    return true;
}

static void operations_sent(uint64_t process, uint64_t count)
{
    lttng_ust_tracepoint(fabtrace, operations_sent, process, count);
}

__attribute__((visibility("default"))) extern const struct ft_provider fabtrace_lttng_provider;
const struct ft_provider fabtrace_lttng_provider = {
    FT_VERSION, enabled, profile_event, operation, operations_sent, lttng_ust_safe_close_fd,
};

static _Thread_local sigset_t signals_before_fork;

static void before_fork(void)
{
    lttng_ust_before_fork(&signals_before_fork);
}

static void after_fork(void (*resume)(sigset_t *signals))
{
    const int kept_errno = errno;
    resume(&signals_before_fork);
    errno = kept_errno;
}

static void after_fork_in_parent(void)
{
    after_fork(lttng_ust_after_fork_parent);
}

static void after_fork_in_child(void)
{
    after_fork(lttng_ust_after_fork_child);
}

/* Does the work of liblttng-ust-fork.so. If the user preloaded that, taking its locks again would deadlock. */
__attribute__((constructor)) static void watch_forks(void)
{
    if (!dlopen("liblttng-ust-fork.so.1", RTLD_LAZY | RTLD_NOLOAD))
        pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
