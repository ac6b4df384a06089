/* Repeats what a long job repeats, and prints how many bytes the process grew by once it had settled. */
#ifndef CHURN_H
#define CHURN_H

#include <assert.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Private writable memory, less what is free in the heaps. */
static inline long footprint(void)
{
    long pages = 0;
    FILE *sizes = fopen("/proc/self/statm", "r");
    assert(sizes && fscanf(sizes, "%*d %*d %*d %*d %*d %ld", &pages) == 1);
    fclose(sizes);
    const struct mallinfo2 heap = mallinfo2();
    return pages * getpagesize() - (long)heap.fordblks;
}

static inline void churn(const char *name, void (*step)(void), int rounds)
{
    for (int round = 0; round < rounds; round++)
        step();
    const long settled = footprint();
    for (int round = 0; round < rounds; round++)
        step();
    printf("%s %ld\n", name, footprint() - settled);
}

#define CHURN(step, rounds) churn(#step, step, rounds)

#endif
