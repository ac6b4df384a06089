/* The program's error handlers. One may throw or jump out of the call, so it runs as if that call were over. */
#include "layers/mpi/completion.h"
#include "layers/mpi/errors.h"
#include "layers/mpi/functions.h"
#include "layers/mpi/requests.h"

/* After the object and the code, a library passes what it likes. This is all that registers hold. */
#define PARAMETERS MPI_REPEAT_6(MPI_PARAMETER)
#define ARGUMENTS MPI_REPEAT_6(MPI_PARAMETER_NAME)

typedef void error_handler(mpi_word object, mpi_word code, ...);

/* In mpi_awaited_array, until the handler makes a wait of its own. */
enum { NO_WAIT_YET = 1 };

/* The call in which the error arose. */
struct interrupted {
    ft_nesting nesting;
    struct ft_event_thread row;
    uintptr_t fortran_site;
    mpi_word awaited_array;
    uint64_t at_ns, earlier_abandoned_ns;
};

static struct interrupted step_out(struct ft_thread *thread)
{
    struct interrupted call = {thread->nesting, *thread->row, mpi_fortran_site, mpi_awaited_array, ft_now()};
    call.earlier_abandoned_ns = atomic_exchange(&mpi_abandoned_ns, call.at_ns);
    thread->nesting = 0;
    thread->row->since_ns = call.at_ns;
    thread->row->state = FT_THREAD_OUTSIDE;
    mpi_fortran_site = 0;
    mpi_awaited_array = NO_WAIT_YET;
    return call;
}

static void step_back(struct ft_thread *thread, struct interrupted call)
{
    thread->nesting = call.nesting;
    *thread->row = call.row;
    mpi_fortran_site = call.fortran_site;
    /* A wait of the handler's has overwritten the call's copy of its handles, so those stay abandoned. */
    mpi_awaited_array = mpi_awaited_array == NO_WAIT_YET ? call.awaited_array : 0;
    if (mpi_awaited_array == call.awaited_array)
        atomic_compare_exchange_strong(&mpi_abandoned_ns, &call.at_ns, call.earlier_abandoned_ns);
}

static FT_OUT_OF_LINE void run(error_handler *handler, PARAMETERS)
{
    if (!mpi_is_traced() || !mpi_current_op()) {
        handler(ARGUMENTS);
        return;
    }
    struct ft_thread *thread = ft_current_thread;
    const int code = *(const int *)mpi_pointer(argument_1);
    mpi_report_current_error(code);
    const struct interrupted call = step_out(thread);
    handler(ARGUMENTS);
    /* Not so in a child that the handler forked. */
    if (thread == ft_current_thread)
        step_back(thread, call);
    mpi_handled_code = code;
}

/* A handler is given no data of ours, so each needs a function of its own. */
#define FOUR(X, high) X(high##0) X(high##1) X(high##2) X(high##3)
#define RELAY_NUMBERS(X) FOUR(X, 0) FOUR(X, 1) FOUR(X, 2) FOUR(X, 3)

#define RELAY(number)                                      \
    static _Atomic mpi_word handler_##number;              \
    static void relay_##number(PARAMETERS)                 \
    {                                                      \
        run((error_handler *)handler_##number, ARGUMENTS); \
    }
RELAY_NUMBERS(RELAY)

/* `handler` itself if it is a relay already, as when another tool passes the call on, or if none is left. */
static mpi_word relay_for(mpi_word handler)
{
#define BIND(number)                                                                                \
    {                                                                                               \
        mpi_word bound = 0;                                                                         \
        if (handler == (mpi_word)relay_##number ||                                                  \
            atomic_compare_exchange_strong(&handler_##number, &bound, handler) || bound == handler) \
            return (mpi_word)relay_##number;                                                        \
    }
    RELAY_NUMBERS(BIND)
    return handler;
}

int mpi_create_error_handler(struct mpi_call *call)
{
    if (mpi_is_traced() && call->arguments[0])
        call->arguments[0] = relay_for(call->arguments[0]);
    return mpi_forward(call);
}
