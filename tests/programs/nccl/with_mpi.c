/* Uses MPI and a collective library side by side. */
#include <dlfcn.h>
#include <mpi.h>
#include <stddef.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int value = 1;
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    const char *(*all_reduce)(void) = dlsym(dlopen(argv[1], RTLD_NOW), "stand_in_all_reduce");
    const char *network = all_reduce();
    MPI_Finalize();
    return network == NULL;
}
