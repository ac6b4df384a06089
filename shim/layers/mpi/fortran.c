/*
 * The Fortran bindings call the C functions, where calls are counted. These wrappers only note where the program
 * called the binding, so that a call site is the user's line and not one in the MPI library.
 */
#include "layers/mpi/functions.h"

/* A binding has an error argument and the lengths of its strings beside the C function's arguments: pass on plenty. */
#define PARAMETERS MPI_REPEAT_14(MPI_PARAMETER)
#define ARGUMENTS MPI_REPEAT_14(MPI_PARAMETER_NAME)

static FT_OUT_OF_LINE int call_binding(ft_function *_Atomic *slot, const char *name, uintptr_t site,
                                       const mpi_word *arguments)
{
    ft_function *next = atomic_load_explicit(slot, memory_order_relaxed);
    if (FT_UNLIKELY(!next))
        next = mpi_resolve(slot, name, site);
    const uintptr_t outer_site = mpi_fortran_site;
    if (!outer_site)
        mpi_fortran_site = site;
    const int result = MPI_INVOKE(next, 14);
    mpi_fortran_site = outer_site;
    return result;
}

#define BINDING(symbol)                                                                         \
    MPI_SLOT(next_##symbol);                                                                    \
    FT_EXPORT int symbol(PARAMETERS);                                                           \
    int symbol(PARAMETERS)                                                                      \
    {                                                                                           \
        return call_binding(&next_##symbol, #symbol, FT_CALLER, (const mpi_word[]){ARGUMENTS}); \
    }

/* mpif.h and `use mpi`; `use mpi_f08`; and MPICH's `use mpi_f08` for a function that takes a buffer. */
#define BINDINGS(Name, name, ...) BINDING(mpi_##name##_) BINDING(mpi_##name##_f08_) BINDING(mpi_##name##_f08ts_)

MPI_FUNCTIONS(BINDINGS, BINDINGS, BINDINGS)
