/* Starting persistent requests. */
#include "layers/mpi/completion.h"
#include "layers/mpi/functions.h"
#include "layers/mpi/requests.h"

/* Returns the bytes that it sends. Its completion will be recorded under the call that made the request. */
static uint64_t start(const struct ft_span *span, mpi_word handle, mpi_word started_handle)
{
    const struct ft_request *persistent = mpi_find_persistent(handle);
    if (!persistent)
        return 0;
    struct mpi_post post = mpi_read_request(persistent);
    struct ft_span posting = *span;
    posting.op = persistent->op;
    posting.site = persistent->site;
    post.flags &= ~(unsigned)REQUEST_HOLDS_COMM;
    if (post.flags & REQUEST_COLLECTIVE)
        post.transfer.tag = mpi_enter_collective(post.comm, posting.op, posting.site).tag;
    else if (!(post.flags & REQUEST_RECEIVE))
        mpi_count_sent(span, &post.transfer);
    mpi_keep_request(&posting, started_handle, &post);
    return post.flags & REQUEST_RECEIVE ? 0 : post.transfer.bytes;
}

int mpi_start(struct mpi_call *call)
{
    struct ft_span span;
    if (!mpi_begin(call, &span, FT_TIME_ALWAYS))
        return mpi_forward(call);
    ft_span_waits_for(&span, FT_PEER_NONE, 0, 0);
    struct mpi_thread *thread = mpi_thread(&span);
    const mpi_word requests = *mpi_last_argument(call);
    const int count = call->function->arity == 1 ? 1 : (int)call->arguments[0];
    struct ft_transfer total = {.peer = FT_PEER_NONE};
    if (!requests || !thread || !mpi_make_room(&thread->room, count))
        return mpi_end(call, &span, &total, 0, mpi_forward(call));

    mpi_awaited_array = requests;
    mpi_copy_handles(&thread->room, requests, (size_t)count);
    const int result = mpi_forward(call);
    const uint64_t end_ns = ft_now();
    for (size_t i = 0; result == 0 && mpi_awaited_array && i < (size_t)count; i++) {
        const mpi_word handle = mpi_handle_at((mpi_word)thread->room.handles, i);
        const mpi_word started_handle = mpi_handle_at(requests, i);
        total.bytes += start(&span, handle, started_handle);
        if (FT_UNLIKELY(started_handle != handle))
            mpi_rename_persistent(handle, started_handle);
    }
    return mpi_end(call, &span, &total, end_ns, result);
}
