/* Stands for hosts without NTP, which namespaces cannot give: the wall clock of nodeK is K * 100 s ahead. */
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

enum { STEP_S = 100 };

int clock_gettime(clockid_t clock, struct timespec *now)
{
    const int result = (int)syscall(SYS_clock_gettime, clock, now);
    struct utsname names;
    if (result == 0 && clock == CLOCK_REALTIME && uname(&names) == 0)
        now->tv_sec += STEP_S * strtol(names.nodename + strlen("node"), NULL, 10);
    return result;
}
