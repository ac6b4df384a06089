/* One call of an MPI function, as a wrapper hands it to the handler that the table in functions.h names. */
#ifndef FT_MPI_CALL_H
#define FT_MPI_CALL_H

#include "layers/mpi/abi.h"
#include "record/span.h"

enum mpi_form { MPI_BLOCKING, MPI_IMMEDIATE, MPI_PERSISTENT };

/* Which arguments give the bytes that a rank contributes to a collective; see payloads.c. */
enum mpi_payload {
    PAYLOAD_NONE,
    PAYLOAD_BCAST,
    PAYLOAD_REDUCE,
    PAYLOAD_REDUCE_SCATTER_BLOCK,
    PAYLOAD_REDUCE_SCATTER,
    PAYLOAD_GATHER,
    PAYLOAD_GATHERV,
    PAYLOAD_SCATTER,
    PAYLOAD_SCATTERV,
    PAYLOAD_ALLTOALL,
    PAYLOAD_ALLTOALLV,
    PAYLOAD_ALLTOALLW,
};

enum mpi_trait {
    ROOTED = 1 << 0,      /* the argument before the communicator is a root */
    NEIGHBOURS = 1 << 1,  /* a collective among a topology's neighbours */
    SYNCHRONOUS = 1 << 2, /* no rank leaves before all have entered */
    SAME_GROUP = 1 << 3,  /* what it makes has the members of the communicator that it is made from */
    GROUP_ONLY = 1 << 4,  /* only the members of what it makes call it */
    ON_WINDOW = 1 << 5,   /* its object is a window, which cannot be asked about as a communicator can */
};

/* The members from `object` on are positions in the argument list, for the handlers that need them. */
struct mpi_function {
    struct ft_op op;
    uint8_t arity;
    bool wide;       /* an MPI_*_c function, whose counts have 64 bits */
    uint8_t form;    /* enum mpi_form */
    uint8_t payload; /* enum mpi_payload */
    uint8_t traits;  /* enum mpi_trait */
    uint8_t object;  /* the communicator or window */
    uint8_t count, type, peer, tag;
    uint8_t made; /* where a new handle goes */
};

struct mpi_call {
    struct mpi_function *function;
    ft_function *next;
    uintptr_t site;
    mpi_word *arguments;
};

/* Whether MPI is initialised and being recorded, and whether several threads may be inside it at once. */
FT_SHARED atomic_bool mpi_traced;
FT_SHARED bool mpi_threaded;

/* While a thread is in a Fortran binding: where the program called that. */
FT_SHARED FT_THREAD_LOCAL uintptr_t mpi_fortran_site;

/* clang-format off */
#define MPI_REPEAT_0(F)
#define MPI_REPEAT_1(F) F(0)
#define MPI_REPEAT_2(F) MPI_REPEAT_1(F), F(1)
#define MPI_REPEAT_3(F) MPI_REPEAT_2(F), F(2)
#define MPI_REPEAT_4(F) MPI_REPEAT_3(F), F(3)
#define MPI_REPEAT_5(F) MPI_REPEAT_4(F), F(4)
#define MPI_REPEAT_6(F) MPI_REPEAT_5(F), F(5)
#define MPI_REPEAT_7(F) MPI_REPEAT_6(F), F(6)
#define MPI_REPEAT_8(F) MPI_REPEAT_7(F), F(7)
#define MPI_REPEAT_9(F) MPI_REPEAT_8(F), F(8)
#define MPI_REPEAT_10(F) MPI_REPEAT_9(F), F(9)
#define MPI_REPEAT_11(F) MPI_REPEAT_10(F), F(10)
#define MPI_REPEAT_12(F) MPI_REPEAT_11(F), F(11)
#define MPI_REPEAT_13(F) MPI_REPEAT_12(F), F(12)
#define MPI_REPEAT_14(F) MPI_REPEAT_13(F), F(13)
/* clang-format on */

enum { MPI_MAX_ARITY = 14 };

#define MPI_PARAMETER(position) mpi_word argument_##position
#define MPI_PARAMETER_NAME(position) argument_##position
#define MPI_ARGUMENT(position) arguments[position]

/* Calls `next` with the first `arity`, a literal number, of the array `arguments`. */
#define MPI_INVOKE(next, arity) ((int (*)(MPI_REPEAT_##arity(MPI_PARAMETER)))(next))(MPI_REPEAT_##arity(MPI_ARGUMENT))

/* Makes the real call. */
int mpi_forward(const struct mpi_call *call);

/* Remembers in `slot` what the program would have called without us, or else a function that fails. */
FT_COLD ft_function *mpi_resolve(ft_function *_Atomic *slot, const char *name, uintptr_t site);

/* Declares a slot for mpi_resolve(). These cost nothing when the shim is loaded, unlike a struct ft_symbol. */
#define MPI_SLOT(name) static ft_function *_Atomic name __attribute__((section("ft_mpi_slots")))

/* Empties those slots, as the library may now be unloaded. */
void mpi_forget_slots(void);

/* Hides the wrappers of functions that the library lacks from code that tests for them. */
void mpi_clear_weak_references(void);

FT_INLINE bool mpi_is_traced(void)
{
    return atomic_load_explicit(&mpi_traced, memory_order_acquire);
}

FT_INLINE uintptr_t mpi_site_or(uintptr_t caller)
{
    return mpi_fortran_site ? mpi_fortran_site : caller;
}

FT_INLINE uintptr_t mpi_site(const struct mpi_call *call)
{
    return mpi_site_or(call->site);
}

/* False if the call only passes through. Calls within a call are the library's own, or another tool's. */
FT_INLINE bool mpi_begin(const struct mpi_call *call, struct ft_span *span, enum ft_timing timing)
{
    return FT_LIKELY(mpi_is_traced() && !ft_inside(FT_LAYER_MPI)) &&
           ft_span_begin(span, &call->function->op, mpi_site(call), timing);
}

FT_COLD void mpi_report_error(const struct mpi_call *call, int code);

/* Ends the span, at `end_ns` unless that is 0, and returns `result`. */
FT_INLINE int mpi_end(const struct mpi_call *call, const struct ft_span *span, struct ft_transfer *transfer,
                      uint64_t end_ns, int result)
{
    transfer->failed = result != 0;
    ft_span_end_as(span, FT_KIND_CALL, transfer, end_ns);
    if (FT_UNLIKELY(result != 0))
        mpi_report_error(call, result);
    return result;
}

FT_INLINE int64_t mpi_count(const struct mpi_call *call, size_t position)
{
    return call->function->wide ? (int64_t)call->arguments[position] : (int)call->arguments[position];
}

FT_INLINE mpi_word *mpi_last_argument(const struct mpi_call *call)
{
    return &call->arguments[call->function->arity - 1];
}

FT_INLINE mpi_word mpi_status_or(mpi_word status, void *spare)
{
    return status == mpi_abi.status_ignore ? (mpi_word)spare : status;
}

/* Where the call will write its status, which is its last argument: in `spare`, if the program does not want it. */
FT_INLINE const int *mpi_want_status(const struct mpi_call *call, void *spare)
{
    mpi_word *status = mpi_last_argument(call);
    *status = mpi_status_or(*status, spare);
    return mpi_pointer(*status);
}

#endif
