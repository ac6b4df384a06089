/*
 * Pending MPI requests, from their post to the wait or test that completes them. Each thread keeps those that it
 * posted, so threads do not contend; one that completes another's request goes and finds it.
 */
#ifndef FT_MPI_REQUESTS_H
#define FT_MPI_REQUESTS_H

#include "layers/mpi/communicators.h"
#include "record/pending.h"

#include <string.h>

/* A struct ft_request's `flags`. With none, it is a send or a one-sided access. */
enum mpi_request_flag {
    REQUEST_RECEIVE = 1 << 0,
    REQUEST_COLLECTIVE = 1 << 1,
    REQUEST_HOLDS_COMM =
        1 << 2,                 /* then `user` is the communicator and `peer` the tag; else `user` is tag and context */
    REQUEST_NO_STATUS = 1 << 3, /* its status says nothing */
};

/* Any one request can hold up a wait for all. A wait for any is held up by each, and is called once for each. */
enum { MPI_AWAITED_ROWS = 256, MPI_AWAITED_ROWS_OF_ANY = 32 };

/* For a wait or test's copy of its handles, and for the statuses that the program does not want. */
struct mpi_room {
    size_t capacity;
    mpi_word *handles;
    void *statuses;
};

enum { MPI_LEAST_ROOM = 64 };
FT_COLD bool mpi_resize_room(struct mpi_room *room, size_t capacity);

FT_INLINE bool mpi_make_room(struct mpi_room *room, int count)
{
    return FT_LIKELY(count > 0) &&
           (FT_LIKELY((size_t)count <= room->capacity) || mpi_resize_room(room, (size_t)count + MPI_LEAST_ROOM));
}

FT_INLINE void mpi_copy_handles(const struct mpi_room *room, mpi_word requests, size_t count)
{
    if (count == 1)
        room->handles[0] = mpi_handle_at(requests, 0);
    else
        memcpy(room->handles, mpi_pointer(requests), count * mpi_abi.handle_size);
}

struct mpi_thread {
    struct ft_pending pending;
    struct mpi_thread *next;
    uint16_t index;
    struct ft_event_awaited *awaited[MPI_AWAITED_ROWS];
    struct mpi_room room;
};

FT_SHARED FT_THREAD_LOCAL struct mpi_thread *mpi_current_thread;
FT_COLD struct mpi_thread *mpi_thread_create(uint16_t index);

/* NULL when out of memory. */
FT_INLINE struct mpi_thread *mpi_thread(const struct ft_span *span)
{
    return FT_LIKELY(mpi_current_thread) ? mpi_current_thread : mpi_thread_create(span->thread->index);
}

FT_INLINE void mpi_lock_requests(struct mpi_thread *thread)
{
    if (mpi_threaded)
        ft_biased_lock(&thread->pending.lock);
}

FT_INLINE void mpi_unlock_requests(struct mpi_thread *thread)
{
    if (mpi_threaded)
        ft_biased_unlock(&thread->pending.lock);
}

/* What a post asks for. `comm` is needed for a collective and for a wildcard receive. */
struct mpi_post {
    struct ft_transfer transfer;
    struct mpi_comm *comm;
    unsigned flags;
};

FT_INLINE void mpi_fill_request(struct ft_request *request, const struct mpi_post *post)
{
    request->flags = (uint16_t)post->flags;
    request->user = (uint64_t)(uint32_t)post->transfer.tag << 32 | post->transfer.context;
    if (FT_UNLIKELY(post->flags & REQUEST_COLLECTIVE ||
                    (post->transfer.peer == FT_PEER_ANY && !post->comm->like_world))) {
        mpi_comm_hold(post->comm);
        request->flags |= REQUEST_HOLDS_COMM;
        request->user = (uintptr_t)post->comm;
        request->peer = post->transfer.tag;
    }
}

/* The reverse of mpi_fill_request(). */
FT_INLINE struct mpi_post mpi_read_request(const struct ft_request *request)
{
    struct mpi_post post = {{.bytes = request->bytes}, &mpi_world, request->flags};
    if (FT_UNLIKELY(request->flags & REQUEST_HOLDS_COMM)) {
        post.comm = mpi_pointer(request->user);
        post.transfer.peer = request->flags & REQUEST_COLLECTIVE ? FT_PEER_NONE : FT_PEER_ANY;
        post.transfer.tag = request->peer;
        post.transfer.context = post.comm->context;
    } else {
        post.transfer.peer = request->peer;
        post.transfer.tag = (int32_t)(request->user >> 32);
        post.transfer.context = (uint32_t)request->user;
    }
    return post;
}

/* When an error handler last left a call for good, or 0. That call may have ended requests that are still listed. */
FT_SHARED _Atomic uint64_t mpi_abandoned_ns;
FT_COLD void mpi_drop_abandoned(struct mpi_thread *thread, mpi_word handle);

/* Keeps `post`, which `span` made, under `handle`. */
FT_INLINE void mpi_keep_request(const struct ft_span *span, mpi_word handle, const struct mpi_post *post)
{
    struct mpi_thread *thread = mpi_thread(span);
    if (FT_UNLIKELY(!thread))
        return;
    if (FT_UNLIKELY(atomic_load_explicit(&mpi_abandoned_ns, memory_order_relaxed)))
        mpi_drop_abandoned(thread, handle);
    mpi_lock_requests(thread);
    struct ft_request *request = ft_pending_add(&thread->pending, handle, span, &post->transfer);
    if (FT_LIKELY(request))
        mpi_fill_request(request, post);
    mpi_unlock_requests(thread);
}

FT_INLINE bool mpi_request_of(struct mpi_thread *thread, mpi_word handle, bool take, struct ft_request *copy)
{
    mpi_lock_requests(thread);
    const bool found = ft_pending_copy(&thread->pending, handle, take, copy);
    mpi_unlock_requests(thread);
    return found;
}

bool mpi_request_of_others(const struct mpi_thread *self, mpi_word handle, bool take, struct ft_request *copy);

/* Copies the pending request with this handle and, with `take`, forgets it. False if there is none. */
FT_INLINE bool mpi_find_request(struct mpi_thread *thread, mpi_word handle, bool take, struct ft_request *copy)
{
    if (handle == mpi_abi.request_null || mpi_request_is_finished(handle))
        return false;
    return FT_LIKELY(mpi_request_of(thread, handle, take, copy)) || mpi_request_of_others(thread, handle, take, copy);
}

/* Counts `transfer` as sent, unless it has no peer. Returns the peer's row, or NULL. */
FT_INLINE struct ft_event_traffic *mpi_count_sent(const struct ft_span *span, const struct ft_transfer *transfer)
{
    if (FT_UNLIKELY(transfer->peer < 0))
        return NULL;
    struct ft_event_traffic *traffic = ft_span_traffic(span, 0, transfer->peer);
    traffic->sent++;
    traffic->sent_bytes += transfer->bytes;
    return traffic;
}

FT_INLINE struct ft_event_traffic *mpi_count_received(const struct ft_span *span, const struct ft_transfer *transfer)
{
    if (FT_UNLIKELY(transfer->peer < 0))
        return NULL;
    struct ft_event_traffic *traffic = ft_span_traffic(span, 0, transfer->peer);
    traffic->received++;
    traffic->received_bytes += transfer->bytes;
    return traffic;
}

/* Records, as a completion of `op`, something that began and ended with `span`. */
FT_INLINE void mpi_complete_with(const struct ft_span *span, uint16_t op, const struct ft_transfer *transfer,
                                 uint64_t end_ns)
{
    const struct ft_request request = {
        .start_ns = span->start_ns, .site = span->site, .op = op, .inside = (uint16_t)span->outer};
    ft_complete_as(span->thread, &request, transfer, end_ns);
}

/* Remembers what each start of a persistent request will post. */
void mpi_keep_persistent(const struct ft_span *span, mpi_word handle, const struct mpi_post *post);
void mpi_forget_persistent(mpi_word handle);

/* Open MPI hands out another request when a start finds the old one still in use. */
void mpi_rename_persistent(mpi_word handle, mpi_word new_handle);

/* The op, site and post of a persistent request, or NULL. */
const struct ft_request *mpi_find_persistent(mpi_word handle);

/*
 * Ends a call whose last argument has received the request for `post`. Its own event has no context, so that each
 * message is in a `full` trace once, as its completion.
 */
FT_INLINE int mpi_end_post(const struct mpi_call *call, const struct ft_span *span, struct mpi_post *post, int result)
{
    const uint64_t end_ns = ft_now();
    if (FT_LIKELY(result == 0)) {
        const mpi_word handle = mpi_handle_at(*mpi_last_argument(call), 0);
        if (call->function->form == MPI_PERSISTENT) {
            mpi_keep_persistent(span, handle, post);
            post->transfer.bytes = 0;
        } else if (mpi_request_is_finished(handle)) {
            mpi_complete_with(span, span->op, &post->transfer, end_ns);
        } else {
            mpi_keep_request(span, handle, post);
        }
    }
    post->transfer.context = 0;
    return mpi_end(call, span, &post->transfer, end_ns, result);
}

#endif
