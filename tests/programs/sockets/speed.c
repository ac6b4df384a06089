/* Prints the nanoseconds that a write to /dev/null takes, in the best of many rounds. */
#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 500, WRITES = 500 };

static double now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

int main(void)
{
    const int descriptor = open("/dev/null", O_WRONLY);
    double best = 0;
    for (int round = 0; round < ROUNDS; round++) {
        const double start = now_ns();
        for (int i = 0; i < WRITES; i++)
            if (write(descriptor, "", 1) != 1)
                return 1;
        const double ns = (now_ns() - start) / WRITES;
        best = !round || ns < best ? ns : best;
    }
    printf("%.2f\n", best);
    return 0;
}
