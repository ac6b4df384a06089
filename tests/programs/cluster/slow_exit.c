/* Exits just before the recorder's first heartbeat, and is still flushing a stream, after every destructor, at it. */
#include <rdma/fabric.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { EXIT_MS = 400, FLUSHED_MS = 650 };

static struct timespec started;

static void sleep_until(long milliseconds)
{
    const long ns = started.tv_nsec + milliseconds * 1000000;
    const struct timespec then = {started.tv_sec + ns / 1000000000, ns % 1000000000};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &then, NULL);
}

static ssize_t write_slowly(void *cookie, const char *bytes, size_t size)
{
    (void)cookie, (void)bytes;
    sleep_until(FLUSHED_MS);
    return (ssize_t)size;
}

int main(void)
{
    struct fi_info *found = NULL;
    clock_gettime(CLOCK_MONOTONIC, &started);
    if (fi_getinfo(FI_VERSION(1, 9), NULL, NULL, 0, NULL, &found) != 0)
        return EXIT_FAILURE;
    fputs("unflushed", fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_slowly}));
    sleep_until(EXIT_MS);
    return EXIT_SUCCESS;
}
