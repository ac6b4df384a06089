#ifndef FINALIZE_H
#define FINALIZE_H

#include <mpi.h>
#include <unistd.h>

/*
 * MPI_Finalize for a pair of ranks that may have talked over TCP. In MPICH 4.0, a rank whose disconnection is answered
 * from inside its peer's last call stops answering that peer's, and the job hangs. The pause lets that call end first.
 */
static inline void finalize(void)
{
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40100000
    enum { PAUSE_US = 50000 };
    int size;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size == 2)
        usleep(PAUSE_US);
#endif
    MPI_Finalize();
}

#endif
