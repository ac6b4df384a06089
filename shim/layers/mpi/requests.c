#include "layers/mpi/requests.h"

#include <errno.h>
#include <stdlib.h>

FT_THREAD_LOCAL struct mpi_thread *mpi_current_thread;
_Atomic uint64_t mpi_abandoned_ns;

/* Never shrinks: like the recorder's, a thread's state passes to the next thread that gets its index. */
static struct mpi_thread *_Atomic threads;

static struct ft_map persistent_requests;

struct mpi_thread *mpi_thread_create(uint16_t index)
{
    FT_KEEP_ERRNO;
    struct mpi_thread *thread = threads;
    while (thread && thread->index != index)
        thread = thread->next;
    if (!thread && (thread = calloc(1, sizeof *thread))) {
        thread->index = index;
        thread->next = threads;
        while (!atomic_compare_exchange_weak(&threads, &thread->next, thread))
            continue;
    }
    mpi_current_thread = thread;
    return thread;
}

bool mpi_resize_room(struct mpi_room *room, size_t capacity)
{
    FT_KEEP_ERRNO;
    free(room->handles);
    room->handles = malloc(capacity * (2 * sizeof *room->handles + mpi_abi.status_size));
    room->capacity = room->handles ? capacity : 0;
    room->statuses = room->handles ? room->handles + 2 * capacity : NULL;
    return room->handles != NULL;
}

bool mpi_request_of_others(const struct mpi_thread *self, mpi_word handle, bool take, struct ft_request *copy)
{
    for (struct mpi_thread *thread = threads; thread; thread = thread->next)
        if (thread != self && mpi_request_of(thread, handle, take, copy))
            return true;
    return false;
}

static void release_comm(const struct ft_request *request)
{
    if (request->flags & REQUEST_HOLDS_COMM)
        mpi_comm_release(mpi_read_request(request).comm);
}

/* MPI has handed out `handle` anew, so a request that had it before the call was left is over. */
void mpi_drop_abandoned(struct mpi_thread *thread, mpi_word handle)
{
    struct ft_request request;
    if (mpi_request_of(thread, handle, false, &request) && request.start_ns < mpi_abandoned_ns &&
        mpi_request_of(thread, handle, true, &request))
        release_comm(&request);
}

static void free_persistent(struct ft_request *request)
{
    if (request)
        release_comm(request);
    free(request);
}

void mpi_keep_persistent(const struct ft_span *span, mpi_word handle, const struct mpi_post *post)
{
    FT_KEEP_ERRNO;
    struct ft_request *request = malloc(sizeof *request);
    if (!request)
        return;
    *request = (struct ft_request){
        .site = span->site, .bytes = post->transfer.bytes, .peer = post->transfer.peer, .op = span->op};
    mpi_fill_request(request, post);
    if (!ft_map_put(&persistent_requests, handle, request))
        free_persistent(request);
}

void mpi_forget_persistent(mpi_word handle)
{
    FT_KEEP_ERRNO;
    if (mpi_find_persistent(handle))
        free_persistent(ft_map_remove(&persistent_requests, handle));
}

void mpi_rename_persistent(mpi_word handle, mpi_word new_handle)
{
    FT_KEEP_ERRNO;
    struct ft_request *request = ft_map_remove(&persistent_requests, handle);
    if (request && !ft_map_put(&persistent_requests, new_handle, request))
        free_persistent(request);
}

const struct ft_request *mpi_find_persistent(mpi_word handle)
{
    return ft_map_get(&persistent_requests, handle);
}
