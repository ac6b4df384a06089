/* The short path of a test of one request that is still pending, which some programs make ten million times a second.
 */
#ifndef FT_MPI_COMPLETION_H
#define FT_MPI_COMPLETION_H

#include "layers/mpi/call.h"
#include "record/poll.h"

/* Which of its requests a wait or test completes, and so what its arguments are. */
enum mpi_shape {
    SHAPE_ONE, /* (request, [flag,] status) */
    SHAPE_ALL, /* (count, requests, [flag,] statuses) */
    SHAPE_ANY, /* (count, requests, index, [flag,] status) */
    SHAPE_SOME /* (count, requests, count done, indices, statuses) */
};

FT_INLINE mpi_word mpi_requests_of(const mpi_word *arguments, enum mpi_shape shape)
{
    return arguments[shape != SHAPE_ONE];
}

FT_INLINE int mpi_request_count(const mpi_word *arguments, enum mpi_shape shape)
{
    return shape == SHAPE_ONE ? 1 : (int)arguments[0];
}

/* Whether a test that succeeded found anything done. */
FT_INLINE bool mpi_test_found(const mpi_word *arguments, enum mpi_shape shape)
{
    return *(const int *)mpi_pointer(arguments[shape == SHAPE_ONE ? 1 : shape == SHAPE_ANY ? 3 : 2]) != 0;
}

/* The requests of this thread's latest counted wait, test or start; 0 if an error handler's own came in between. */
FT_SHARED FT_THREAD_LOCAL mpi_word mpi_awaited_array;

/* All that is needed only if the request is done. It is in memory, so that the wrapper saves few registers. */
struct mpi_single_test {
    mpi_word arguments[5];
    mpi_word handle; /* the request, before MPI overwrites it */
    uintptr_t site;
    struct mpi_status spare_status;
};

/* False, with nothing changed, if the test needs its handler. */
FT_INLINE bool mpi_begin_single_test(struct ft_poll *poll, struct ft_op *op, uintptr_t site, const mpi_word *arguments,
                                     enum mpi_shape shape)
{
    struct ft_thread *thread = ft_current_thread;
    return FT_LIKELY(mpi_request_count(arguments, shape) == 1) && FT_LIKELY(mpi_requests_of(arguments, shape)) &&
           FT_LIKELY(thread) && FT_LIKELY(!thread->nesting) && ft_poll_begin_in(poll, thread, 0, op, mpi_site_or(site));
}

/* Ends such a test that failed or found its request done. */
int mpi_end_single_test(struct mpi_single_test *test, struct ft_thread *recording, struct mpi_function *function,
                        enum mpi_shape shape, int result);

#endif
