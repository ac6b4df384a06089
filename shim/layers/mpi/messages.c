/* Point-to-point calls. */
#include "layers/mpi/functions.h"
#include "layers/mpi/requests.h"

/* The arguments that sends and receives share; then those of probes, and of a receive of a probed message. */
enum { COUNT = 1, TYPE, RANK, TAG, COMM };
enum { PROBE_RANK, PROBE_TAG, PROBE_COMM, PROBE_FLAG };
enum { MATCHED_MESSAGE = 3 };

/* One end of a message, whose rank is the argument at `rank` and whose tag follows it. */
struct end {
    struct mpi_post post;
    const mpi_word *address;
    mpi_word comm;
};

FT_INLINE struct end open_end(const struct mpi_call *call, size_t rank, size_t comm_position)
{
    const mpi_word *address = &call->arguments[rank];
    struct mpi_comm *comm = mpi_comm_find(call->arguments[comm_position]);
    return (struct end){
        {mpi_envelope(comm, (int)address[0], (int)address[1]), comm, 0}, address, call->arguments[comm_position]};
}

FT_INLINE void await(const struct ft_span *span, const struct end *end)
{
    ft_span_waits_for(span, end->post.transfer.peer, end->post.transfer.tag, end->post.transfer.context);
}

/* For after the call has succeeded: only then may we ask about a communicator that is new to us. */
FT_INLINE void accept_end(struct end *end)
{
    if (FT_UNLIKELY(end->post.comm == &mpi_unknown_comm)) {
        end->post.comm = mpi_comm_accepted(end->post.comm, end->comm);
        end->post.transfer = mpi_envelope(end->post.comm, (int)end->address[0], (int)end->address[1]);
    }
}

/* The same, and sets the size from the count at `count` and the datatype after it. */
FT_INLINE void accept_sized_end(const struct mpi_call *call, struct end *end, size_t count)
{
    accept_end(end);
    if (FT_LIKELY((int)end->address[0] != mpi_abi.proc_null))
        end->post.transfer.bytes = mpi_bytes(mpi_count(call, count), call->arguments[count + 1]);
}

/* The same for a message that has arrived, or been probed. */
FT_INLINE void accept_arrival(struct end *end, const int *status)
{
    accept_end(end);
    const struct mpi_arrival arrival = mpi_read_status(status);
    if (end->post.transfer.peer == FT_PEER_ANY)
        end->post.transfer.peer = mpi_peer(end->post.comm, arrival.source);
    end->post.transfer.tag = arrival.tag;
    end->post.transfer.bytes = arrival.bytes;
}

FT_INLINE void count_blocked_receive(const struct ft_span *span, const struct ft_transfer *transfer, uint64_t end_ns)
{
    struct ft_event_traffic *traffic = mpi_count_received(span, transfer);
    if (FT_LIKELY(traffic))
        traffic->receive_ns += ft_elapsed(span->start_ns, end_ns);
}

int mpi_send(struct mpi_call *call)
{
    struct ft_span span;
    if (!mpi_begin(call, &span, FT_TIME_ALWAYS))
        return mpi_forward(call);
    struct end to = open_end(call, RANK, COMM);
    await(&span, &to);
    const mpi_word *arguments = call->arguments;
    const int result = MPI_INVOKE(call->next, 6);
    const uint64_t end_ns = ft_now();
    if (FT_LIKELY(result == 0)) {
        accept_sized_end(call, &to, COUNT);
        struct ft_event_traffic *traffic = mpi_count_sent(&span, &to.post.transfer);
        if (FT_LIKELY(traffic))
            traffic->send_ns += ft_elapsed(span.start_ns, end_ns);
    }
    return mpi_end(call, &span, &to.post.transfer, end_ns, result);
}

int mpi_receive(struct mpi_call *call)
{
    struct ft_span span;
    if (!mpi_begin(call, &span, FT_TIME_ALWAYS))
        return mpi_forward(call);
    struct end from = open_end(call, RANK, COMM);
    await(&span, &from);
    struct mpi_status spare;
    const int *status = mpi_want_status(call, &spare);
    const mpi_word *arguments = call->arguments;
    const int result = MPI_INVOKE(call->next, 7);
    const uint64_t end_ns = ft_now();
    if (FT_LIKELY(result == 0)) {
        accept_arrival(&from, status);
        count_blocked_receive(&span, &from.post.transfer, end_ns);
    }
    return mpi_end(call, &span, &from.post.transfer, end_ns, result);
}

int mpi_post(struct mpi_call *call)
{
    struct ft_span span;
    if (!mpi_begin(call, &span, FT_TIME_ALWAYS))
        return mpi_forward(call);
    struct end end = open_end(call, RANK, COMM);
    await(&span, &end);
    const mpi_word *arguments = call->arguments;
    const int result = MPI_INVOKE(call->next, 7);
    if (FT_LIKELY(result == 0)) {
        accept_sized_end(call, &end, COUNT);
        if (call->function->op.role == FT_ROLE_RECEIVE)
            end.post.flags = REQUEST_RECEIVE;
        else if (call->function->form == MPI_IMMEDIATE)
            mpi_count_sent(&span, &end.post.transfer);
    }
    return mpi_end_post(call, &span, &end.post, result);
}

/* The receiving half of MPI_Sendrecv and its kin is an operation of its own, with the same name. */
static uint16_t receiving_op(const struct mpi_function *function)
{
    static struct ft_op ops[2][2] = {
        {FT_OP(MPI, RECEIVE, "MPI_Sendrecv"), FT_OP(MPI, RECEIVE, "MPI_Sendrecv_replace")},
        {FT_OP(MPI, RECEIVE, "MPI_Isendrecv"), FT_OP(MPI, RECEIVE, "MPI_Isendrecv_replace")},
    };
    struct ft_op *op = &ops[function->form == MPI_IMMEDIATE][function->count == COUNT];
    return ft_thread_for(op) ? ft_op_id(op) : 0;
}

/* The table gives the positions of the receive's count and source. */
int mpi_exchange(struct mpi_call *call)
{
    struct ft_span span;
    if (!mpi_begin(call, &span, FT_TIME_ALWAYS))
        return mpi_forward(call);
    const struct mpi_function *function = call->function;
    struct end from = open_end(call, function->peer, function->arity - 2);
    struct end to = open_end(call, RANK, function->arity - 2);
    await(&span, from.post.transfer.peer == FT_PEER_NONE ? &to : &from);
    struct mpi_status spare;
    const int *status = function->form == MPI_BLOCKING ? mpi_want_status(call, &spare) : NULL;
    const int result = mpi_forward(call);
    const uint64_t end_ns = ft_now();
    if (FT_UNLIKELY(result != 0))
        return mpi_end(call, &span, &to.post.transfer, end_ns, result);

    accept_sized_end(call, &to, COUNT);
    mpi_count_sent(&span, &to.post.transfer);
    from.post.comm = to.post.comm;
    from.post.transfer = mpi_envelope(to.post.comm, (int)from.address[0], (int)from.address[1]);
    struct ft_span receiving = span;
    receiving.op = receiving_op(function);
    if (receiving.op && status) {
        accept_arrival(&from, status);
        count_blocked_receive(&span, &from.post.transfer, end_ns);
        mpi_complete_with(&span, receiving.op, &from.post.transfer, end_ns);
    } else if (receiving.op) {
        accept_sized_end(call, &from, function->count);
        from.post.flags = REQUEST_RECEIVE | REQUEST_NO_STATUS;
        mpi_keep_request(&receiving, mpi_handle_at(*mpi_last_argument(call), 0), &from.post);
    }
    return mpi_end(call, &span, &to.post.transfer, end_ns, result);
}

FT_INLINE int probe(struct mpi_call *call, enum ft_timing timing)
{
    struct ft_span span;
    if (!mpi_begin(call, &span, timing))
        return mpi_forward(call);
    struct end from = open_end(call, PROBE_RANK, PROBE_COMM);
    await(&span, &from);
    struct mpi_status spare;
    const int *status = mpi_want_status(call, &spare);
    const int result = mpi_forward(call);
    const uint64_t end_ns = span.weight ? ft_now() : 0;
    const bool found = result == 0 && (timing == FT_TIME_ALWAYS || *(int *)mpi_pointer(call->arguments[PROBE_FLAG]));
    if (found) {
        accept_arrival(&from, status);
        /* A matched message waits among the requests for its receive, which is not told the communicator. */
        if (call->function->made && (int)from.address[0] != mpi_abi.proc_null)
            mpi_keep_request(&span, mpi_handle_at(call->arguments[call->function->made], 0), &from.post);
    }
    const int32_t peer = from.post.transfer.peer;
    if (span.weight && peer >= 0)
        ft_span_traffic(&span, 0, peer)->receive_ns += ft_elapsed(span.start_ns, end_ns) * span.weight;
    if (found || result != 0)
        return mpi_end(call, &span, &(struct ft_transfer){.peer = peer}, end_ns, result);
    ft_span_end_as(&span, FT_KIND_EMPTY, FT_NO_TRANSFER, end_ns);
    return result;
}

int mpi_probe(struct mpi_call *call)
{
    return probe(call, FT_TIME_ALWAYS);
}

int mpi_iprobe(struct mpi_call *call)
{
    return probe(call, FT_TIME_SAMPLED);
}

int mpi_matched(struct mpi_call *call)
{
    struct ft_span span;
    if (!mpi_begin(call, &span, FT_TIME_ALWAYS))
        return mpi_forward(call);
    struct mpi_thread *thread = mpi_thread(&span);
    const mpi_word message = call->arguments[MATCHED_MESSAGE];
    struct mpi_post post = {{.peer = FT_PEER_NONE}, &mpi_world, 0};
    struct ft_request probed;
    if (thread && message && mpi_find_request(thread, mpi_handle_at(message, 0), true, &probed))
        post = mpi_read_request(&probed);
    post.flags = REQUEST_RECEIVE;
    ft_span_waits_for(&span, post.transfer.peer, post.transfer.tag, post.transfer.context);
    const int result = mpi_forward(call);
    if (call->function->form == MPI_IMMEDIATE)
        return mpi_end_post(call, &span, &post, result);
    const uint64_t end_ns = ft_now();
    if (result == 0)
        count_blocked_receive(&span, &post.transfer, end_ns);
    return mpi_end(call, &span, &post.transfer, end_ns, result);
}
