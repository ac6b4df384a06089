/* The parent job spawns two jobs of one rank each, in turn. Every process enters one barrier of its own world. */
#include <mpi.h>

enum { CHILD_JOBS = 2 };

int main(int argc, char **argv)
{
    MPI_Comm parent;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&parent);
    MPI_Barrier(MPI_COMM_WORLD);
    if (parent != MPI_COMM_NULL) {
        MPI_Comm_disconnect(&parent);
    } else {
        for (int job = 0; job < CHILD_JOBS; job++) {
            MPI_Comm child;
            MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &child, MPI_ERRCODES_IGNORE);
            MPI_Comm_disconnect(&child);
        }
    }
    MPI_Finalize();
    return 0;
}
