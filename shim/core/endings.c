/* The ways out of a process that run no destructor. Signals need nothing: a trace is whole at every instant. */
#include "core/recorder.h"
#include "core/symbols.h"

#undef NDEBUG
#include <assert.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { ABORT_STATUS = 128 + SIGABRT };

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
