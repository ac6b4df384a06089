/* start_up LIBRARY: prints the median nanoseconds that `true` takes to start and end, bare and with LIBRARY preloaded.
 */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>

enum { ROUNDS = 501 };

static long time_one(char *setting)
{
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    pid_t child;
    if (posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, (char *[]){setting, NULL}) != 0)
        exit(1);
    waitpid(child, NULL, 0);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec;
}

static int ascending(const void *a, const void *b)
{
    return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

int main(int argc, char **argv)
{
    char *settings[2] = {NULL, NULL};
    if (argc != 2 || asprintf(&settings[1], "LD_PRELOAD=%s", argv[1]) < 0)
        return 2;
    static long times[2][ROUNDS];
    for (int i = 0; i < 2 * ROUNDS; i++)
        times[i % 2][i / 2] = time_one(settings[i % 2]);
    for (int i = 0; i < 2; i++) {
        qsort(times[i], ROUNDS, sizeof **times, ascending);
        printf("%ld\n", times[i][ROUNDS / 2]);
    }
    return 0;
}
