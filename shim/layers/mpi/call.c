#include "layers/mpi/call.h"

#include "layers/mpi/functions.h"

#include <errno.h>

atomic_bool mpi_traced;
bool mpi_threaded;
FT_THREAD_LOCAL uintptr_t mpi_fortran_site;

FT_SHARED ft_function *_Atomic __start_ft_mpi_slots[], *_Atomic __stop_ft_mpi_slots[];

#define FORWARD(arity) \
    case arity:        \
        return MPI_INVOKE(call->next, arity)

int mpi_forward(const struct mpi_call *call)
{
    const mpi_word *arguments = call->arguments;
    switch (call->function->arity) {
        FORWARD(1);
        FORWARD(2);
        FORWARD(3);
        FORWARD(4);
        FORWARD(5);
        FORWARD(6);
        FORWARD(7);
        FORWARD(8);
        FORWARD(9);
        FORWARD(10);
        FORWARD(11);
        FORWARD(12);
        FORWARD(13);
    default:
        __builtin_unreachable();
    }
}

ft_function *mpi_resolve(ft_function *_Atomic *slot, const char *name, uintptr_t site)
{
    FT_KEEP_ERRNO;
    ft_function *next = ft_resolve(&(struct ft_symbol){.library = &mpi_library, .name = name});
    if (!next)
        next = (ft_function *)mpi_lookup(name, site);
    if (!next)
        return (ft_function *)mpi_absent_function;
    atomic_store_explicit(slot, next, memory_order_relaxed);
    return next;
}

void mpi_forget_slots(void)
{
    for (ft_function *_Atomic *slot = __start_ft_mpi_slots; slot < __stop_ft_mpi_slots; slot++)
        atomic_store_explicit(slot, NULL, memory_order_relaxed);
}

int mpi_timed(struct mpi_call *call)
{
    struct ft_span span;
    if (!mpi_begin(call, &span, FT_TIME_ALWAYS))
        return mpi_forward(call);
    ft_span_waits_for(&span, FT_PEER_NONE, 0, 0);
    return mpi_end(call, &span, FT_NO_TRANSFER, 0, mpi_forward(call));
}

int mpi_free_type(struct mpi_call *call)
{
    if (mpi_is_traced() && call->arguments[0])
        *mpi_type_slot(mpi_handle_at(call->arguments[0], 0)) = 0;
    return mpi_forward(call);
}
