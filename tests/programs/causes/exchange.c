/*
 * exchange BYTES ROUNDS [fork | run COMMAND | window BYTES | threads COUNT]: all ranks exchange messages, after an
 * optional step.
 */
#include "../harness/finalize.h"

#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void fill_shared_window(long bytes)
{
    int rank;
    char *memory;
    MPI_Win window;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_allocate_shared(rank == 0 ? bytes : 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    if (rank == 0)
        memset(memory, 1, bytes);
    MPI_Win_free(&window);
}

static void *compute(void *unused)
{
    struct timespec used = {0};
    while (used.tv_sec < 1)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return unused;
}

static void compute_in_threads(long count)
{
    pthread_t *threads = calloc(count, sizeof *threads);
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, compute, NULL);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

static void take_step(char **words)
{
    if (strcmp(words[0], "fork") == 0) {
        if (fork() == 0)
            _exit(0);
        wait(NULL);
    } else if (strcmp(words[0], "window") == 0) {
        fill_shared_window(strtol(words[1], NULL, 10));
    } else if (strcmp(words[0], "threads") == 0) {
        compute_in_threads(strtol(words[1], NULL, 10));
    } else if (strcmp(words[0], "run") == 0 && system(words[1]) != 0) {
        exit(1);
    }
}

int main(int argc, char **argv)
{
    int rank;
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const int bytes = (int)strtol(argv[1], NULL, 10);
    const int rounds = (int)strtol(argv[2], NULL, 10);
    if (argc > 3)
        take_step(argv + 3);

    char *out = calloc(1, bytes);
    char *in = malloc(bytes);
    for (int round = 0; round < rounds; round++)
        for (int step = 1; step < size; step++)
            MPI_Sendrecv(out, bytes, MPI_BYTE, (rank + step) % size, 0, in, bytes, MPI_BYTE,
                         (rank + size - step) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    free(out);
    free(in);
    finalize();
    return 0;
}
