/*
 * Prints the nanoseconds that one MPI call takes, in the best of many short rounds: speed PATTERN BYTES THREADS.
 * Each thread sends to its own rank, so that no peer's timing is in the figure.
 */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ROUNDS = 1000, MOST_THREADS = 64, SMALL_LOOPS = 500, LARGE_LOOPS = 2, LARGE = 64 << 10, POLLS = 1000 };

static int bytes;

struct worker {
    pthread_t thread;
    MPI_Comm comm;
    double best_ns;
    long calls;
};

/* The thread's own CPU time: threads may outnumber the cores. */
static double now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/* Each returns how many calls it made. */
static int blocking(MPI_Comm comm, char *out, char *in)
{
    MPI_Send(out, bytes, MPI_BYTE, 0, 0, comm);
    MPI_Recv(in, bytes, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
    return 2;
}

static int nonblocking(MPI_Comm comm, char *out, char *in)
{
    MPI_Request request;
    MPI_Irecv(in, bytes, MPI_BYTE, 0, 0, comm, &request);
    MPI_Send(out, bytes, MPI_BYTE, 0, 0, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return 3;
}

static int collective(MPI_Comm comm, char *out, char *in)
{
    MPI_Allreduce(out, in, bytes, MPI_BYTE, MPI_BOR, comm);
    return 1;
}

static int testing(MPI_Comm comm, char *out, char *in)
{
    MPI_Request request;
    MPI_Irecv(in, bytes, MPI_BYTE, 0, 0, comm, &request);
    for (int i = 0, index, done; i < POLLS; i++)
        MPI_Testany(1, &request, &index, &done, MPI_STATUS_IGNORE);
    MPI_Send(out, bytes, MPI_BYTE, 0, 0, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return POLLS + 3;
}

static int probing(MPI_Comm comm, char *out, char *in)
{
    (void)out, (void)in;
    for (int i = 0, found; i < POLLS; i++)
        MPI_Iprobe(MPI_ANY_SOURCE, 0, comm, &found, MPI_STATUS_IGNORE);
    return POLLS;
}

static const struct pattern {
    const char *name;
    int (*step)(MPI_Comm comm, char *out, char *in);
    int loops;
} patterns[] =
    {
        {"blocking", blocking, SMALL_LOOPS},
        {"nonblocking", nonblocking, SMALL_LOOPS},
        {"collective", collective, SMALL_LOOPS},
        {"testing", testing, 2},
        {"probing", probing, 2},
},
  *pattern;

static void *work(void *argument)
{
    struct worker *worker = argument;
    char *out = calloc(2, (size_t)bytes);
    for (int round = 0; round < ROUNDS; round++) {
        int calls = 0;
        const double start = now_ns();
        for (int i = 0; i < (bytes < LARGE ? pattern->loops : LARGE_LOOPS); i++)
            calls += pattern->step(worker->comm, out, out + bytes);
        const double ns = (now_ns() - start) / calls;
        worker->best_ns = round == 0 || ns < worker->best_ns ? ns : worker->best_ns;
        worker->calls += calls;
    }
    free(out);
    return NULL;
}

int main(int argc, char **argv)
{
    static struct worker workers[MOST_THREADS];
    const int threads = argc == 4 ? atoi(argv[3]) : 0;
    for (size_t i = 0; threads && i < sizeof patterns / sizeof *patterns; i++)
        if (strcmp(patterns[i].name, argv[1]) == 0)
            pattern = &patterns[i];
    if (!pattern || threads < 1 || threads > MOST_THREADS)
        return EXIT_FAILURE;
    bytes = atoi(argv[2]);
    int provided;
    MPI_Init_thread(&argc, &argv, threads > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    workers[0].comm = MPI_COMM_WORLD;
    for (int i = 1; i < threads; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &workers[i].comm);
    for (int i = 1; i < threads; i++)
        pthread_create(&workers[i].thread, NULL, work, &workers[i]);
    work(&workers[0]);
    double total_ns = workers[0].best_ns;
    for (int i = 1; i < threads; i++) {
        pthread_join(workers[i].thread, NULL);
        total_ns += workers[i].best_ns;
    }
    printf("ns %.2f calls %ld\n", total_ns / threads, workers[0].calls * threads);
    MPI_Finalize();
    return 0;
}
