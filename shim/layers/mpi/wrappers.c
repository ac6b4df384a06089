/*
 * The exported C functions. Each chains to the next function of its own name, so other PMPI tools keep working. The
 * PMPI_ names are needed because most Fortran bindings call only those.
 */
#include "layers/mpi/completion.h"
#include "layers/mpi/functions.h"

#define PARAMETERS(arity) MPI_REPEAT_##arity(MPI_PARAMETER)
#define NAMES(arity) MPI_REPEAT_##arity(MPI_PARAMETER_NAME)

/* Takes over a wrapper's first call, so that the wrapper saves no registers for the look-up. */
static FT_COLD int resolve_and_handle(struct mpi_call *call, mpi_handler *handler, ft_function *_Atomic *slot,
                                      const char *name)
{
    call->next = mpi_resolve(slot, name, call->site);
    return handler(call);
}

#define HANDLE(name, slot, function, arity, handler, site)                                          \
    struct mpi_call call = {&(function), atomic_load_explicit(&(slot), memory_order_relaxed), site, \
                            (mpi_word[]){NAMES(arity)}};                                            \
    return FT_LIKELY(call.next) ? handler(&call) : resolve_and_handle(&call, handler, &(slot), name)

#define ENTRY(symbol, slot, function, arity, handler)               \
    int symbol(PARAMETERS(arity))                                   \
    {                                                               \
        HANDLE(#symbol, slot, function, arity, handler, FT_CALLER); \
    }

#define KEEP_ARGUMENT(position) test.arguments[position] = arguments[position]

#define TEST_ENTRY(symbol, slot, function, arity, handler, shape)                                             \
    static FT_OUT_OF_LINE int general_##symbol(PARAMETERS(arity), uintptr_t site)                             \
    {                                                                                                         \
        HANDLE(#symbol, slot, function, arity, handler, site);                                                \
    }                                                                                                         \
    int symbol(PARAMETERS(arity))                                                                             \
    {                                                                                                         \
        ft_function *next = atomic_load_explicit(&(slot), memory_order_relaxed);                              \
        mpi_word arguments[] = {NAMES(arity)};                                                                \
        struct ft_poll poll;                                                                                  \
        if (FT_UNLIKELY(!next) || !mpi_begin_single_test(&poll, &(function).op, FT_CALLER, arguments, shape)) \
            return general_##symbol(NAMES(arity), FT_CALLER);                                                 \
        struct mpi_single_test test;                                                                          \
        mpi_awaited_array = mpi_requests_of(arguments, shape);                                                \
        test.handle = mpi_handle_at(mpi_requests_of(arguments, shape), 0);                                    \
        test.site = poll.span.site;                                                                           \
        arguments[(arity)-1] = mpi_status_or(arguments[(arity)-1], &test.spare_status);                       \
        MPI_REPEAT_##arity(KEEP_ARGUMENT);                                                                    \
        const int result = MPI_INVOKE(next, arity);                                                           \
        if (FT_UNLIKELY(result != 0) || FT_UNLIKELY(mpi_test_found(test.arguments, shape)))                   \
            return mpi_end_single_test(&test, poll.span.thread, &(function), shape, result);                  \
        ft_poll_end_empty(&poll);                                                                             \
        return 0;                                                                                             \
    }

#define DECLARE(Name, recorded_name, arity, role, ...)                                                  \
    static struct mpi_function function_##Name = {FT_OP(MPI, role, recorded_name), arity, __VA_ARGS__}; \
    FT_EXPORT int MPI_##Name(PARAMETERS(arity));                                                        \
    FT_EXPORT int PMPI_##Name(PARAMETERS(arity));                                                       \
    FT_INTERPOSE(mpi_library, MPI_##Name);                                                              \
    MPI_SLOT(next_##Name);

#define BOTH_NAMES(DEFINE, Name, ...)                                           \
    DEFINE(MPI_##Name, ft_symbol_MPI_##Name.next, function_##Name, __VA_ARGS__) \
    DEFINE(PMPI_##Name, next_##Name, function_##Name, __VA_ARGS__)

#define WRAP(Name, name, arity, role, handler, ...)       \
    DECLARE(Name, "MPI_" #Name, arity, role, __VA_ARGS__) \
    BOTH_NAMES(ENTRY, Name, arity, handler)

/* A large-count twin is recorded under the usual name. */
#define WRAP_TWINS(Name, name, arity, role, handler, ...)                   \
    WRAP(Name, name, arity, role, handler, __VA_ARGS__)                     \
    DECLARE(Name##_c, "MPI_" #Name, arity, role, .wide = true, __VA_ARGS__) \
    BOTH_NAMES(ENTRY, Name##_c, arity, handler)

#define WRAP_TEST(Name, name, arity, role, handler, shape) \
    DECLARE(Name, "MPI_" #Name, arity, role, )             \
    BOTH_NAMES(TEST_ENTRY, Name, arity, handler, shape)

MPI_FUNCTIONS(WRAP, WRAP_TWINS, WRAP_TEST)
