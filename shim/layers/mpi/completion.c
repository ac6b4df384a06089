/* Waiting for, testing and freeing requests. */
#include "layers/mpi/completion.h"

#include "layers/mpi/functions.h"
#include "layers/mpi/requests.h"
#include "record/journal.h"

#include <errno.h>
#include <stdlib.h>

enum { MOST_CAPACITY_KEPT = 1 << 14 };

FT_THREAD_LOCAL mpi_word mpi_awaited_array;

/* A wait or test in progress. */
struct completion {
    const struct ft_span *span;
    struct mpi_thread *thread;
    const struct mpi_room *room;
    mpi_word requests; /* the program's array, in which MPI overwrites those that complete */
    size_t count;
    uint64_t end_ns;

    /* How many counters, kept after the thread's copy of the handles, share the time spent blocked. */
    size_t blamed;
    bool blames_receives;
};

/* Shows that the thread is waiting for `request`, in case it never stops. False if the trace has no room. */
FT_INLINE bool publish(struct mpi_thread *thread, size_t position, const struct ft_request *request)
{
    if (FT_UNLIKELY(!thread->awaited[position]) && !(thread->awaited[position] = FT_APPEND(awaited, .op = 0)))
        return false;
    const struct ft_transfer awaited = mpi_read_request(request).transfer;
    *thread->awaited[position] = (struct ft_event_awaited){request->start_ns, request->site, awaited.peer, awaited.tag,
                                                           awaited.context,   request->op,   thread->index};
    return true;
}

FT_INLINE void end_publishing(struct mpi_thread *thread, size_t count)
{
    if (count < MPI_AWAITED_ROWS && thread->awaited[count])
        thread->awaited[count]->op = 0;
}

FT_INLINE void publish_all(struct mpi_thread *thread, mpi_word requests, size_t count, enum mpi_shape shape)
{
    const size_t most = shape == SHAPE_ALL ? MPI_AWAITED_ROWS : MPI_AWAITED_ROWS_OF_ANY;
    size_t used = 0;
    for (size_t i = 0; i < count && used < most; i++) {
        struct ft_request request;
        if (mpi_find_request(thread, mpi_handle_at(requests, i), false, &request) && !publish(thread, used++, &request))
            break;
    }
    end_publishing(thread, used);
}

/* The counter of the time spent blocked on `post`, or NULL. With `arrived`, it also counts a receive's message. */
FT_INLINE uint64_t *blocked_time(const struct ft_span *span, const struct mpi_post *post, bool arrived)
{
    if (FT_LIKELY(post->transfer.peer >= 0)) {
        if (arrived && post->flags & REQUEST_RECEIVE)
            return &mpi_count_received(span, &post->transfer)->receive_ns;
        struct ft_event_traffic *traffic = ft_span_traffic(span, 0, post->transfer.peer);
        return post->flags & REQUEST_RECEIVE ? &traffic->receive_ns : &traffic->send_ns;
    }
    const bool paused = atomic_load_explicit(&ft_paused_tag, memory_order_relaxed);
    if (post->flags & REQUEST_COLLECTIVE && !paused && post->comm->row != &post->comm->spare_row)
        return &post->comm->row->collective_ns;
    return NULL;
}

/* A wait is blamed on the receives that it completed, and only if there is none on the rest. */
FT_INLINE void blame(struct completion *completion, uint64_t *counter, bool is_receive)
{
    if (!counter || (completion->blames_receives && !is_receive))
        return;
    if (is_receive && !completion->blames_receives)
        completion->blamed = 0;
    completion->blames_receives = is_receive;
    completion->room->handles[completion->room->capacity + completion->blamed++] = (uintptr_t)counter;
}

FT_INLINE void share_blocked_time(const struct completion *completion)
{
    if (!completion->blamed)
        return;
    const struct ft_span *span = completion->span;
    uint64_t share = ft_elapsed(span->start_ns, completion->end_ns) * span->weight;
    if (completion->blamed > 1)
        share /= completion->blamed;
    const mpi_word *counters = completion->room->handles + completion->room->capacity;
    for (size_t i = 0; i < completion->blamed; i++)
        *(uint64_t *)mpi_pointer(counters[i]) += share;
}

/* Records the request's completion and returns its blocked_time(). `status` is NULL when there is none to read. */
FT_INLINE uint64_t *finish(const struct ft_span *span, const struct ft_request *request, const int *status, bool failed,
                           uint64_t end_ns)
{
    struct mpi_post post = mpi_read_request(request);
    post.transfer.failed = failed;
    if ((post.flags & (REQUEST_RECEIVE | REQUEST_NO_STATUS)) == REQUEST_RECEIVE && status && !failed &&
        post.transfer.peer != FT_PEER_NONE) {
        const struct mpi_arrival arrival = mpi_read_status(status);
        post.transfer.bytes = arrival.bytes;
        post.transfer.tag = arrival.tag;
        if (post.transfer.peer == FT_PEER_ANY)
            post.transfer.peer = mpi_peer(post.comm, arrival.source);
        if (FT_UNLIKELY(arrival.cancelled))
            post.transfer = (struct ft_transfer){.peer = FT_PEER_NONE};
    }
    uint64_t *counter = blocked_time(span, &post, !failed);
    ft_complete_as(span->thread, request, &post.transfer, end_ns);
    if (FT_UNLIKELY(post.flags & REQUEST_HOLDS_COMM))
        mpi_comm_release(post.comm);
    return counter;
}

FT_INLINE void complete(struct completion *completion, mpi_word handle, const int *status, bool failed)
{
    struct ft_request request;
    if (mpi_find_request(completion->thread, handle, true, &request))
        blame(completion, finish(completion->span, &request, status, failed, completion->end_ns),
              request.flags & REQUEST_RECEIVE);
}

/* After an error the outputs are not to be trusted, but a request is over if MPI has overwritten its handle. */
static FT_COLD void complete_after_error(struct completion *completion, const int *statuses)
{
    for (size_t i = 0; i < completion->count; i++) {
        const mpi_word handle = mpi_handle_at((mpi_word)completion->room->handles, i);
        const int *status = statuses ? statuses + i * mpi_abi.status_size / sizeof(int) : NULL;
        const bool failed = !status || mpi_status_error(status) != 0;
        if (mpi_handle_at(completion->requests, i) != handle || (completion->count == 1 && mpi_find_persistent(handle)))
            complete(completion, handle, status, failed);
    }
}

FT_INLINE void complete_done(struct completion *completion, const mpi_word *arguments, enum mpi_shape shape,
                             const int *statuses)
{
    const int *output = shape == SHAPE_ANY || shape == SHAPE_SOME ? mpi_pointer(arguments[2]) : NULL;
    const int *indices = shape == SHAPE_SOME ? mpi_pointer(arguments[3]) : output;
    const int done = shape == SHAPE_ALL ? (int)completion->count : shape == SHAPE_SOME ? *output : 1;
    for (int i = 0; i < done; i++) {
        const size_t index = (size_t)(indices ? indices[i] : i);
        if (FT_LIKELY(index < completion->count))
            complete(completion, mpi_handle_at((mpi_word)completion->room->handles, index),
                     statuses + i * mpi_abi.status_size / sizeof(int), false);
    }
}

/* A polling loop that completes nothing is waiting: a sample of its polls says for what, and blames that. */
static FT_COLD void note_polling(const struct ft_span *span, struct mpi_thread *thread, mpi_word requests, size_t count,
                                 enum mpi_shape shape, uint64_t end_ns)
{
    publish_all(thread, requests, count, shape);
    struct ft_request request;
    size_t first = 0;
    while (first < count && !mpi_find_request(thread, mpi_handle_at(requests, first), false, &request))
        first++;
    if (first == count)
        return;
    const struct mpi_post post = mpi_read_request(&request);
    uint64_t *counter = blocked_time(span, &post, false);
    if (counter)
        *counter += ft_elapsed(span->start_ns, end_ns) * span->weight;
}

/* Records what a wait or test completed, and returns the time. `room` has a copy of the handles from before it. */
FT_INLINE uint64_t record_completions(const struct mpi_call *call, const struct ft_span *span,
                                      struct mpi_thread *thread, const struct mpi_room *room, enum mpi_shape shape,
                                      int result)
{
    const int *statuses = mpi_pointer(*mpi_last_argument(call));
    struct completion completion = {.span = span,
                                    .thread = thread,
                                    .room = room,
                                    .requests = mpi_requests_of(call->arguments, shape),
                                    .count = (size_t)mpi_request_count(call->arguments, shape),
                                    .end_ns = ft_now()};
    if (FT_LIKELY(result == 0))
        complete_done(&completion, call->arguments, shape, statuses);
    else
        complete_after_error(&completion, shape == SHAPE_ALL ? statuses : NULL);
    share_blocked_time(&completion);
    return completion.end_ns;
}

/* Ends a wait or test that failed or found something done. */
FT_INLINE int end_with_completions(const struct mpi_call *call, const struct ft_span *span, struct mpi_thread *thread,
                                   enum mpi_shape shape, int result)
{
    if (FT_UNLIKELY(!mpi_awaited_array))
        return mpi_end(call, span, FT_NO_TRANSFER, 0, result);
    const uint64_t end_ns = record_completions(call, span, thread, &thread->room, shape, result);
    if (FT_UNLIKELY(thread->room.capacity > MOST_CAPACITY_KEPT) && shape == SHAPE_ALL)
        mpi_resize_room(&thread->room, MPI_LEAST_ROOM);
    return mpi_end(call, span, FT_NO_TRANSFER, end_ns, result);
}

/*
 * Whether a call inside another is given a request that the program posted, as a callback's may be. A wait that
 * another PMPI tool passes on does not count: the outer call sees to its requests.
 */
static bool is_given_pending_request(mpi_word requests, int count)
{
    struct ft_thread *recording = ft_current_thread;
    if (!mpi_is_traced() || !ft_inside(FT_LAYER_MPI) || !requests)
        return false;
    struct mpi_thread *thread = mpi_thread(&(struct ft_span){.thread = recording});
    const enum ft_role outer_role = ft_op_with_id((uint16_t)recording->nesting)->role;
    if (requests == mpi_awaited_array && (outer_role == FT_ROLE_WAIT || outer_role == FT_ROLE_POLL))
        return false;
    struct ft_request request;
    for (int i = 0; thread && i < count; i++)
        if (mpi_find_request(thread, mpi_handle_at(requests, (size_t)i), false, &request))
            return true;
    return false;
}

/* The call is not counted, but a request that it left in the table would be taken for the next with that handle. */
static FT_OUT_OF_LINE int wait_or_test_inside(struct mpi_call *call, enum mpi_shape shape, enum ft_timing timing)
{
    const mpi_word requests = mpi_requests_of(call->arguments, shape);
    const int count = mpi_request_count(call->arguments, shape);
    struct mpi_room room = {0}; /* the outer call may be using the thread's */
    if (!is_given_pending_request(requests, count) || !mpi_make_room(&room, count))
        return mpi_forward(call);

    mpi_copy_handles(&room, requests, (size_t)count);
    mpi_want_status(call, room.statuses);
    const int result = mpi_forward(call);
    const struct ft_span span = {.thread = ft_current_thread};
    struct mpi_thread *thread = span.thread ? mpi_thread(&span) : NULL;
    if (thread && (timing == FT_TIME_ALWAYS || result != 0 || mpi_test_found(call->arguments, shape)))
        record_completions(call, &span, thread, &room, shape, result);
    FT_KEEP_ERRNO;
    free(room.handles);
    return result;
}

FT_INLINE int wait_or_test(struct mpi_call *call, enum mpi_shape shape, enum ft_timing timing)
{
    struct ft_span span;
    if (!mpi_begin(call, &span, timing))
        return wait_or_test_inside(call, shape, timing);
    struct mpi_thread *thread = mpi_thread(&span);
    const mpi_word requests = mpi_awaited_array = mpi_requests_of(call->arguments, shape);
    const int count = mpi_request_count(call->arguments, shape);
    if (FT_UNLIKELY(!requests || !thread || !mpi_make_room(&thread->room, count)))
        return mpi_end(call, &span, FT_NO_TRANSFER, 0, mpi_forward(call));

    mpi_copy_handles(&thread->room, requests, (size_t)count);
    if (timing == FT_TIME_ALWAYS)
        publish_all(thread, requests, (size_t)count, shape);
    mpi_want_status(call, thread->room.statuses);
    const int result = mpi_forward(call);
    if (timing == FT_TIME_ALWAYS || FT_UNLIKELY(result != 0) || mpi_test_found(call->arguments, shape))
        return end_with_completions(call, &span, thread, shape, result);

    const uint64_t end_ns = span.weight ? ft_now() : 0;
    if (FT_UNLIKELY(span.weight))
        note_polling(FT_SPAN_COPY(&span), thread, requests, (size_t)count, shape, end_ns);
    ft_span_end_as(&span, FT_KIND_EMPTY, FT_NO_TRANSFER, end_ns);
    return result;
}

int mpi_end_single_test(struct mpi_single_test *test, struct ft_thread *recording, struct mpi_function *function,
                        enum mpi_shape shape, int result)
{
    const struct mpi_call call = {function, NULL, test->site, test->arguments};
    const struct ft_span span = {
        .thread = recording, .site = test->site, .op = ft_op_id(&function->op), .timing = FT_TIME_SAMPLED};
    struct mpi_thread *thread = mpi_thread(&span);
    if (test->handle == mpi_abi.request_null || FT_UNLIKELY(!thread || !mpi_make_room(&thread->room, 1)))
        return mpi_end(&call, &span, FT_NO_TRANSFER, 0, result);
    thread->room.handles[0] = test->handle;
    return end_with_completions(&call, &span, thread, shape, result);
}

#define WAIT_AND_TEST(suffix, shape)                       \
    int mpi_wait##suffix(struct mpi_call *call)            \
    {                                                      \
        return wait_or_test(call, shape, FT_TIME_ALWAYS);  \
    }                                                      \
    int mpi_test##suffix(struct mpi_call *call)            \
    {                                                      \
        return wait_or_test(call, shape, FT_TIME_SAMPLED); \
    }

WAIT_AND_TEST(all, SHAPE_ALL)
WAIT_AND_TEST(any, SHAPE_ANY)
WAIT_AND_TEST(some, SHAPE_SOME)

int mpi_test(struct mpi_call *call)
{
    return wait_or_test(call, SHAPE_ONE, FT_TIME_SAMPLED);
}

/* The commonest has a shorter path: its request is certain to end, so it is taken out beforehand. */
int mpi_wait(struct mpi_call *call)
{
    struct ft_span span;
    if (!mpi_begin(call, &span, FT_TIME_ALWAYS))
        return wait_or_test_inside(call, SHAPE_ONE, FT_TIME_ALWAYS);
    const mpi_word *arguments = call->arguments;
    mpi_awaited_array = arguments[0];
    struct mpi_thread *thread = mpi_thread(&span);
    struct ft_request request;
    const bool is_pending =
        FT_LIKELY(thread && arguments[0]) && mpi_find_request(thread, mpi_handle_at(arguments[0], 0), true, &request);
    if (FT_LIKELY(thread))
        end_publishing(thread, is_pending && publish(thread, 0, &request));
    struct mpi_status spare;
    const int *status = mpi_want_status(call, &spare);
    const int result = MPI_INVOKE(call->next, 2);
    const uint64_t end_ns = ft_now();
    uint64_t *counter = is_pending ? finish(&span, &request, status, result != 0, end_ns) : NULL;
    if (counter)
        *counter += ft_elapsed(span.start_ns, end_ns);
    return mpi_end(call, &span, FT_NO_TRANSFER, end_ns, result);
}

/* A poll that frees nothing: (request or window, flag, ...). */
int mpi_look(struct mpi_call *call)
{
    struct ft_span span;
    if (!mpi_begin(call, &span, FT_TIME_SAMPLED))
        return mpi_forward(call);
    ft_span_waits_for(&span, FT_PEER_NONE, 0, 0);
    const int result = mpi_forward(call);
    if (result != 0 || mpi_test_found(call->arguments, SHAPE_ONE))
        return mpi_end(call, &span, FT_NO_TRANSFER, 0, result);
    ft_span_end_empty(&span);
    return result;
}

/* A request that is freed while pending is last seen here, so this is its completion. */
int mpi_free_request(struct mpi_call *call)
{
    if (!mpi_is_traced() || !call->arguments[0])
        return mpi_forward(call);
    const mpi_word handle = mpi_handle_at(call->arguments[0], 0);
    mpi_forget_persistent(handle);
    struct ft_span span = {.thread = ft_current_thread};
    const bool is_counted = mpi_begin(call, &span, FT_TIME_ALWAYS);
    struct mpi_thread *thread = is_counted || ft_inside(FT_LAYER_MPI) ? mpi_thread(&span) : NULL;
    struct ft_request request;
    if (thread && mpi_find_request(thread, handle, true, &request))
        finish(&span, &request, NULL, false, is_counted ? span.start_ns : ft_now());
    const int result = mpi_forward(call);
    return is_counted ? mpi_end(call, &span, FT_NO_TRANSFER, 0, result) : result;
}
