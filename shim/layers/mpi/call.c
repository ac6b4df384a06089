#include "layers/mpi/call.h"

#include "layers/mpi/functions.h"
#include "record/call.h"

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

/* The error classes of MPI-1, with their numbers in MPICH and in the others. */
static const struct {
    char name[20];
    uint8_t mpich, others;
} error_classes[] = {
    {"MPI_ERR_BUFFER", 1, 1},   {"MPI_ERR_COUNT", 2, 2},       {"MPI_ERR_TYPE", 3, 3},       {"MPI_ERR_TAG", 4, 4},
    {"MPI_ERR_COMM", 5, 5},     {"MPI_ERR_RANK", 6, 6},        {"MPI_ERR_REQUEST", 19, 7},   {"MPI_ERR_ROOT", 7, 8},
    {"MPI_ERR_GROUP", 8, 9},    {"MPI_ERR_OP", 9, 10},         {"MPI_ERR_TOPOLOGY", 10, 11}, {"MPI_ERR_DIMS", 11, 12},
    {"MPI_ERR_ARG", 12, 13},    {"MPI_ERR_UNKNOWN", 13, 14},   {"MPI_ERR_TRUNCATE", 14, 15}, {"MPI_ERR_OTHER", 15, 16},
    {"MPI_ERR_INTERN", 16, 17}, {"MPI_ERR_IN_STATUS", 17, 18}, {"MPI_ERR_PENDING", 18, 19},
};

const char *mpi_describe_error(int code, int *error_class, char message[MPI_ERROR_TEXT_SIZE])
{
    int length = 0;
    *error_class = code;
    message[0] = '\0';
    if (!mpi_is_traced())
        return "MPI error";
    mpi_abi.Error_class(code, error_class);
    mpi_abi.Error_string(code, message, &length);
    for (size_t i = 0; i < FT_COUNT(error_classes); i++)
        if (*error_class == (mpi_abi.family == MPI_FAMILY_MPICH ? error_classes[i].mpich : error_classes[i].others))
            return error_classes[i].name;
    return "MPI error";
}

void mpi_report_error(const struct mpi_call *call, int code)
{
    FT_KEEP_ERRNO;
    int error_class;
    char message[MPI_ERROR_TEXT_SIZE];
    const char *name = mpi_describe_error(code, &error_class, message);
    ft_report_failure(&call->function->op, mpi_site(call), error_class, name, message, NULL);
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
