// Calls MPI from a member of a class template, in a namespace.
#define MPICH_SKIP_MPICXX
#include <mpi.h>

namespace solver
{
template <int Dimensions> struct Grid {
    __attribute__((noinline)) int exchange() const
    {
        return MPI_Barrier(MPI_COMM_SELF) + Dimensions; // the call site
    }
};
} // namespace solver

int main()
{
    MPI_Init(nullptr, nullptr);
    const int result = solver::Grid<3>().exchange();
    return MPI_Finalize() + result - 3;
}
