/* One rank that sends to itself: `stress threads N`, `stress requests N` or `stress communicators N`. */
#include <assert.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { THREADS = 64 };

static int amount;
static pthread_barrier_t all_posted;
static MPI_Request handed_on[THREADS];
static int handed_value[THREADS];

/* Each thread also completes one request that its neighbour posted. */
static void *exchange(void *argument)
{
    const int self = (int)(size_t)argument;
    MPI_Irecv(&handed_value[self], 1, MPI_INT, 0, THREADS + self, MPI_COMM_WORLD, &handed_on[self]);
    pthread_barrier_wait(&all_posted);
    for (int i = 0; i < amount; i++) {
        int value = -1;
        MPI_Request request;
        MPI_Irecv(&value, 1, MPI_INT, 0, self, MPI_COMM_WORLD, &request);
        MPI_Send(&i, 1, MPI_INT, 0, self, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        assert(value == i);
    }
    const int neighbour = (self + 1) % THREADS;
    MPI_Send(&self, 1, MPI_INT, 0, THREADS + neighbour, MPI_COMM_WORLD);
    MPI_Wait(&handed_on[neighbour], MPI_STATUS_IGNORE);
    return NULL;
}

static void threads(void)
{
    pthread_t workers[THREADS];
    pthread_barrier_init(&all_posted, NULL, THREADS);
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&workers[i], NULL, exchange, (void *)i);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(workers[i], NULL);
}

static void requests(void)
{
    MPI_Request *pending = calloc((size_t)amount, sizeof *pending);
    int *values = calloc((size_t)amount, sizeof *values);
    assert(pending && values);
    for (int i = 0; i < amount; i++)
        MPI_Irecv(&values[i], 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &pending[i]);
    for (int i = 0; i < amount; i++)
        MPI_Send(&i, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    MPI_Waitall(amount, pending, MPI_STATUSES_IGNORE);
    assert(values[amount - 1] == amount - 1);
    free(values);
    free(pending);
}

/* The wildcard receive outlives its communicator's handle. */
static void communicators(void)
{
    for (int i = 0; i < amount; i++) {
        MPI_Comm comm;
        MPI_Request request;
        int value;
        MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &comm);
        MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request);
        MPI_Send(&i, 1, MPI_INT, 0, 0, comm);
        MPI_Comm_free(&comm);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

int main(int argc, char **argv)
{
    assert(argc == 3);
    const int threaded = strcmp(argv[1], "threads") == 0;
    int provided;
    amount = atoi(argv[2]);
    MPI_Init_thread(&argc, &argv, threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    if (threaded)
        threads();
    else if (strcmp(argv[1], "requests") == 0)
        requests();
    else
        communicators();
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss * 1024);
    MPI_Finalize();
    return 0;
}
