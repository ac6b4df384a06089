/* Collectives, among them the calls that make and free communicators and windows. */
#include "layers/mpi/functions.h"
#include "layers/mpi/requests.h"
#include "record/journal.h"

/* All ranks are inside at one moment, which lets the analyzers align the hosts' clocks. */
static void note_rendezvous(uint64_t start_ns, uint64_t end_ns)
{
    static struct ft_event_rendezvous *row;
    static bool asked;
    if (FT_LIKELY(row)) {
        /* A reader of a live trace must not pair a number with another call's times. */
        const uint64_t number = row->latest_number + 1;
        row->latest_number = 0;
        atomic_signal_fence(memory_order_seq_cst);
        row->latest_start_ns = start_ns;
        row->latest_end_ns = end_ns;
        atomic_signal_fence(memory_order_seq_cst);
        row->latest_number = number;
    } else if (!asked) {
        asked = true;
        row = FT_APPEND(rendezvous, 1, start_ns, end_ns, 1, start_ns, end_ns);
    }
}

/* Without threads, all ranks come to these in one order, whichever communicator each is on. */
static bool is_rendezvous(const struct mpi_function *function, const struct mpi_post *post)
{
    const struct mpi_comm *comm = post->comm;
    if (!(function->traits & SYNCHRONOUS) || (function->payload != PAYLOAD_NONE && !post->transfer.bytes))
        return false;
    return comm == &mpi_world || (!mpi_threaded && !comm->inter && comm->size == mpi_world.size);
}

static struct mpi_post enter(const struct ft_span *span, struct mpi_comm *comm)
{
    const struct ft_transfer transfer = mpi_enter_collective(comm, span->op, span->site);
    ft_span_waits_for(span, FT_PEER_NONE, transfer.tag, transfer.context);
    return (struct mpi_post){transfer, comm, REQUEST_COLLECTIVE};
}

static int leave(const struct mpi_call *call, const struct ft_span *span, struct mpi_post *post, int result)
{
    if (call->function->form != MPI_BLOCKING)
        return mpi_end_post(call, span, post, result);
    const uint64_t end_ns = ft_now();
    mpi_add_collective_time(post->comm, ft_elapsed(span->start_ns, end_ns));
    if (result == 0 && is_rendezvous(call->function, post))
        note_rendezvous(span->start_ns, end_ns);
    return mpi_end(call, span, &post->transfer, end_ns, result);
}

/* Makes the real call as a collective on the communicator or window that the table names. */
static int forward_collective(const struct mpi_call *call, const struct ft_span *span, struct mpi_post *post)
{
    const mpi_word object = call->arguments[call->function->object];
    *post = enter(span, mpi_comm_find(object));
    const int result = mpi_forward(call);
    if (FT_UNLIKELY(post->comm == &mpi_unknown_comm) && result == 0 && !(call->function->traits & ON_WINDOW))
        *post = enter(span, mpi_comm_accepted(post->comm, object));
    return result;
}

int mpi_collective(struct mpi_call *call)
{
    struct ft_span span;
    if (!mpi_begin(call, &span, FT_TIME_ALWAYS))
        return mpi_forward(call);
    struct mpi_post post;
    const int result = forward_collective(call, &span, &post);
    if (FT_LIKELY(result == 0 && post.comm != &mpi_unknown_comm))
        post.transfer.bytes = mpi_payload(call, post.comm);
    return leave(call, &span, &post, result);
}

int mpi_construct(struct mpi_call *call)
{
    struct ft_span span;
    if (!mpi_begin(call, &span, FT_TIME_ALWAYS))
        return mpi_forward(call);
    const struct mpi_function *function = call->function;
    struct mpi_post post;
    int result;
    if (function->traits & GROUP_ONLY) {
        post = enter(&span, &mpi_unknown_comm);
        result = mpi_forward(call);
    } else {
        result = forward_collective(call, &span, &post);
    }
    const mpi_word made = result == 0 ? mpi_handle_at(call->arguments[function->made], 0) : mpi_abi.comm_null;
    if (made != mpi_abi.comm_null)
        mpi_comm_add(made, function->traits & SAME_GROUP ? mpi_handle(call->arguments[function->object]) : made,
                     post.comm);
    return leave(call, &span, &post, result);
}

/* The handle must be forgotten even inside another call: libraries free theirs in attribute callbacks. */
int mpi_destroy(struct mpi_call *call)
{
    if (!mpi_is_traced() || !call->arguments[0])
        return mpi_forward(call);
    struct mpi_comm *comm = mpi_comm_remove(mpi_handle_at(call->arguments[0], 0));
    struct ft_span span;
    int result;
    if (comm && call->function->op.role == FT_ROLE_COLLECTIVE && mpi_begin(call, &span, FT_TIME_ALWAYS)) {
        struct mpi_post post = enter(&span, comm);
        result = leave(call, &span, &post, mpi_forward(call));
    } else {
        result = mpi_timed(call);
    }
    if (comm)
        mpi_comm_release(comm);
    return result;
}
