/*
 * What the speed programs share. Each is run as `PROGRAM BYTES THREADS [WAY]`, and prints "ns N operations N": what
 * one operation takes in a thread's fastest short round, averaged over the threads, and how many there were in all.
 */
#ifndef ROUNDS_H
#define ROUNDS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_THREADS = 64, LEAST_ROUNDS = 20, ROUND_NS = 50000, DURATION_NS = 250000000 };

static size_t bytes;
static int threads;
static const char *way = "";

/* The program defines these: a thread's state, made by the main thread; and a step, which returns its operations. */
static void *open_state(void);
static int step(void *state);

struct worker {
    pthread_t thread;
    void *state;
    double best_ns;
    long operations;
};

static inline double monotonic_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static inline bool way_is(const char *name)
{
    return strcmp(way, name) == 0;
}

static inline void read_arguments(int count, char **arguments)
{
    threads = count >= 3 ? atoi(arguments[2]) : 0;
    if (threads < 1 || threads > MOST_THREADS)
        exit(2);
    bytes = (size_t)atol(arguments[1]);
    way = count > 3 ? arguments[3] : way;
}

/* Rounds are short, so that most end before another thread gets the core. */
static inline void *run_rounds(void *argument)
{
    struct worker *worker = argument;
    const double end = monotonic_ns() + DURATION_NS;
    for (int steps = 1, rounds = 0; rounds < LEAST_ROUNDS || monotonic_ns() < end; rounds++) {
        long operations = 0;
        const double start = monotonic_ns();
        for (int i = 0; i < steps; i++)
            operations += step(worker->state);
        const double ns = monotonic_ns() - start;
        worker->operations += operations;
        if (ns < ROUND_NS)
            steps *= 2;
        else if (worker->best_ns == 0 || ns / (double)operations < worker->best_ns)
            worker->best_ns = ns / (double)operations;
    }
    return NULL;
}

static inline void measure(void)
{
    static struct worker workers[MOST_THREADS];
    for (int i = 0; i < threads; i++)
        workers[i].state = open_state();
    for (int i = 1; i < threads; i++)
        pthread_create(&workers[i].thread, NULL, run_rounds, &workers[i]);
    run_rounds(&workers[0]);
    double total_ns = 0;
    long operations = 0;
    for (int i = 0; i < threads; i++) {
        if (i)
            pthread_join(workers[i].thread, NULL);
        total_ns += workers[i].best_ns;
        operations += workers[i].operations;
    }
    printf("ns %.2f operations %ld\n", total_ns / threads, operations);
}

#endif
