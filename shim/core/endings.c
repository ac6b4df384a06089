/* The ways out of a process that run no destructor. None needs a signal handler: a trace is whole at every instant. */
#include "core/recorder.h"
#include "core/symbols.h"

#undef NDEBUG
#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { SIGNAL_STATUS = 128, ABORT_STATUS = SIGNAL_STATUS + SIGABRT };

FT_INTERPOSE(ft_libc, abort);
FT_EXPORT void abort(void)
{
    ft_dying(FT_ENDING_ABORT, ABORT_STATUS);
    FT_NEXT(abort)();
    __builtin_unreachable();
}

FT_INTERPOSE(ft_libc, __assert_fail);
FT_EXPORT void __assert_fail(const char *assertion, const char *file, unsigned line, const char *function)
{
    ft_dying(FT_ENDING_ABORT, ABORT_STATUS);
    FT_NEXT(__assert_fail)(assertion, file, line, function);
    __builtin_unreachable();
}

static bool is_fatal_fault(int number)
{
    FT_KEEP_ERRNO;
    struct sigaction action;
    return (number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL || number == SIGABRT) &&
           sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL;
}

/* Handlers such as Open MPI's and UCX's print a stack, step aside and raise the signal again. */
FT_INTERPOSE(ft_libc, raise);
FT_EXPORT int raise(int number)
{
    if (is_fatal_fault(number))
        ft_dying(FT_ENDING_CRASH, SIGNAL_STATUS + number);
    return FT_NEXT(raise)(number);
}

FT_INTERPOSE(ft_libc, _exit);
FT_EXPORT void _exit(int status)
{
    ft_dying(FT_ENDING_EXIT, status & 0xFF);
    FT_NEXT(_exit)(status);
    __builtin_unreachable();
}

FT_EXPORT void _Exit(int status)
{
    _exit(status);
}
