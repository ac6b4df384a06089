/* One-sided accesses, and the calls that wait for one target. */
#include "layers/mpi/functions.h"
#include "layers/mpi/requests.h"

static struct mpi_post aim(const struct mpi_call *call, const struct ft_span *span)
{
    struct mpi_comm *window = mpi_comm_find(call->arguments[call->function->object]);
    const struct mpi_post post = {mpi_envelope(window, (int)call->arguments[call->function->peer], 0), window, 0};
    ft_span_waits_for(span, post.transfer.peer, 0, post.transfer.context);
    return post;
}

/* An atomic has no count in the table: it works on one item. */
int mpi_access(struct mpi_call *call)
{
    struct ft_span span;
    if (!mpi_begin(call, &span, FT_TIME_ALWAYS))
        return mpi_forward(call);
    const struct mpi_function *function = call->function;
    struct mpi_post post = aim(call, &span);
    const int result = mpi_forward(call);
    if (result == 0 && (int)call->arguments[function->peer] != mpi_abi.proc_null) {
        const int64_t count = function->count ? mpi_count(call, function->count) : 1;
        post.transfer.bytes = mpi_bytes(count, call->arguments[function->type]);
        mpi_count_sent(&span, &post.transfer);
    }
    if (function->form == MPI_IMMEDIATE)
        return mpi_end_post(call, &span, &post, result);
    return mpi_end(call, &span, &post.transfer, 0, result);
}

int mpi_synchronize(struct mpi_call *call)
{
    struct ft_span span;
    if (!mpi_begin(call, &span, FT_TIME_ALWAYS))
        return mpi_forward(call);
    struct mpi_post post = aim(call, &span);
    const int result = mpi_forward(call);
    const uint64_t end_ns = ft_now();
    if (post.transfer.peer >= 0)
        ft_span_traffic(&span, 0, post.transfer.peer)->send_ns += ft_elapsed(span.start_ns, end_ns);
    return mpi_end(call, &span, &post.transfer, end_ns, result);
}
