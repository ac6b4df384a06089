/*
 * A steady job of two ranks, in which a slowdown can be planted. Rank 0 stands in for computing by sleeping or
 * spinning, and the other waits: 1,000 times in exchange_halo, where every 50th wait is long, and 20 in
 * reduce_residual.
 *
 *     steady [halo=FACTOR] [tail=FACTOR] [reduce=FACTOR] [steps=COUNT] [words=COUNT] [spin=1]
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>

#ifdef MOVED
#line 500
#endif

enum { STEP_NS = 150000, LONG_STEP_NS = 2000000, LONG_STEP_EVERY = 50, REDUCTION_NS = 3000000, MAX_WORDS = 16 };

static int rank;
static bool spins; /* needs a core to itself, but a sleeper in a virtual machine wakes late by a varying time */

static double option(char **arguments, const char *prefix, double fallback)
{
    for (; *arguments; arguments++)
        if (strncmp(*arguments, prefix, strlen(prefix)) == 0)
            return strtod(*arguments + strlen(prefix), NULL);
    return fallback;
}

static void compute(double ns)
{
    if (rank == 0 && spins) {
        for (const double end = MPI_Wtime() + ns / 1e9; MPI_Wtime() < end;)
            continue;
    } else if (rank == 0) {
        nanosleep(&(struct timespec){.tv_nsec = (long)ns}, NULL);
    }
}

__attribute__((noinline)) static int exchange_halo(int words)
{
    double halo[MAX_WORDS] = {0};
    if (rank == 0)
        MPI_Send(halo, words, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    else if (rank == 1)
        MPI_Recv(halo, words, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return halo[0] != 0;
}

__attribute__((noinline)) static int reduce_residual(void)
{
    double residual = 0;
    MPI_Allreduce(MPI_IN_PLACE, &residual, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return residual != 0;
}

int main(int argc, char **argv)
{
    const double halo = option(argv, "halo=", 1);
    const double tail = option(argv, "tail=", 1);
    const double reduce = option(argv, "reduce=", 1);
    const int steps = (int)option(argv, "steps=", 1000);
    const int words = (int)option(argv, "words=", 1);
    spins = option(argv, "spin=", 0) != 0;
    int wrong = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    prctl(PR_SET_TIMERSLACK, 1);
    for (int step = 1; step <= steps; step++) {
        compute(halo * (step % LONG_STEP_EVERY ? STEP_NS : tail * LONG_STEP_NS));
        wrong |= exchange_halo(words);
    }
    for (int step = 0; step < steps / LONG_STEP_EVERY; step++) {
        compute(reduce * REDUCTION_NS);
        wrong |= reduce_residual();
    }
    MPI_Finalize();
    return wrong;
}
