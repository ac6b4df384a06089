/* Ranks reduce with an operation that sleeps for known times, and print how long each call took by their clock. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { CALLS = 200, SLOW_EVERY = 25, FAST_US = 1000, SLOW_US = 12000, WARM_UP_US = 100000 };

static useconds_t delay_us;

static void sleepy(void *in, void *inout, int *length, MPI_Datatype *type)
{
    (void)in, (void)inout, (void)length, (void)type;
    usleep(delay_us);
}

static long long now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static long long reduce(MPI_Op op, useconds_t delay)
{
    int in = 0;
    int out;
    delay_us = delay;
    const long long start = now_ns();
    MPI_Allreduce(&in, &out, 1, MPI_INT, op, MPI_COMM_WORLD);
    return now_ns() - start;
}

int main(int argc, char **argv)
{
    static long long took[CALLS];
    MPI_Op op;
    MPI_Init(&argc, &argv);
    MPI_Op_create(sleepy, 1, &op);
    MPI_Pcontrol(0);
    reduce(op, WARM_UP_US);
    MPI_Pcontrol(1);
    for (int i = 0; i < CALLS; i++)
        took[i] = reduce(op, i % SLOW_EVERY ? FAST_US : SLOW_US);
    for (int i = 0; i < CALLS; i++) {
        printf("%lld\n", took[i]);
        fflush(stdout);
    }
    MPI_Op_free(&op);
    MPI_Finalize();
    return 0;
}
