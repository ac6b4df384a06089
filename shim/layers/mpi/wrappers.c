/*
 * The exported C functions. Each chains to the next function of its own name, so other PMPI tools keep working. The
 * PMPI_ names are needed because most Fortran bindings call only those.
 */
#include "layers/mpi/functions.h"

#define ENTRY(symbol, slot, function, arity, handler)                                \
    int symbol(MPI_REPEAT_##arity(MPI_PARAMETER))                                    \
    {                                                                                \
        ft_function *next = mpi_next(&(slot), #symbol, FT_CALLER);                   \
        mpi_word arguments[] = {MPI_REPEAT_##arity(MPI_PARAMETER_NAME)};             \
        return handler(&(struct mpi_call){&(function), next, FT_CALLER, arguments}); \
    }

/* A large-count twin is recorded under the usual name. */
#define WRAP(Name, recorded_name, count, role, handler, ...)                                            \
    static struct mpi_function function_##Name = {FT_OP(MPI, role, recorded_name), count, __VA_ARGS__}; \
    FT_EXPORT int MPI_##Name(MPI_REPEAT_##count(MPI_PARAMETER));                                        \
    FT_EXPORT int PMPI_##Name(MPI_REPEAT_##count(MPI_PARAMETER));                                       \
    FT_INTERPOSE(mpi_library, MPI_##Name);                                                              \
    MPI_SLOT(next_##Name);                                                                              \
    ENTRY(MPI_##Name, ft_symbol_MPI_##Name.next, function_##Name, count, handler)                       \
    ENTRY(PMPI_##Name, next_##Name, function_##Name, count, handler)

#define WRAP_ONE(Name, name, arity, role, handler, ...) WRAP(Name, "MPI_" #Name, arity, role, handler, __VA_ARGS__)

#define WRAP_TWINS(Name, name, arity, role, handler, ...)       \
    WRAP(Name, "MPI_" #Name, arity, role, handler, __VA_ARGS__) \
    WRAP(Name##_c, "MPI_" #Name, arity, role, handler, .wide = true, __VA_ARGS__)

MPI_FUNCTIONS(WRAP_ONE, WRAP_TWINS)
