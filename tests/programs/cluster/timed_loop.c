/* timed_loop call|number|operation: prints the least nanoseconds that an MPI call, or a bare tracepoint, took. */
#define _LGPL_SOURCE
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "cluster/tracepoints.h"

#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { ROUNDS = 100, ITERATIONS = 5000 };

static void repeat(const char *what)
{
    char message = 0;
    if (strcmp(what, "call") == 0) {
        for (int i = 0; i < ITERATIONS; i++)
            MPI_Send(&message, 1, MPI_CHAR, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    } else if (strcmp(what, "number") == 0) {
        for (int i = 0; i < ITERATIONS; i++)
            lttng_ust_tracepoint(bare, number, i);
    } else {
        for (int i = 0; i < ITERATIONS; i++)
            lttng_ust_tracepoint(bare, operation, i);
    }
}

int main(int argc, char **argv)
{
    double least = INFINITY;
    MPI_Init(&argc, &argv);
    for (int round = 0; round < ROUNDS; round++) {
        const double start = MPI_Wtime();
        repeat(argv[1]);
        least = fmin(least, MPI_Wtime() - start);
    }
    printf("%.2f\n", least / ITERATIONS * 1e9);
    MPI_Finalize();
    return 0;
}
