/* Four threads of rank 1 wait for rank 0 at once, while its main thread makes no call. With an argument it then hangs.
 */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { THREADS = 4, DELAY_US = 300000 };

static void *receive(void *unused)
{
    MPI_Recv(NULL, 0, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return unused;
}

int main(int argc, char **argv)
{
    int provided;
    int rank;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        usleep(DELAY_US);
        for (int index = 0; index < THREADS; index++)
            MPI_Send(NULL, 0, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
    } else {
        pthread_t threads[THREADS];
        for (int index = 0; index < THREADS; index++)
            pthread_create(&threads[index], NULL, receive, NULL);
        for (int index = 0; index < THREADS; index++)
            pthread_join(threads[index], NULL);
    }
    if (argc > 1) {
        if (rank == 1 && puts("hanging") >= 0)
            fflush(stdout);
        MPI_Recv(NULL, 0, MPI_CHAR, !rank, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
    return 0;
}
