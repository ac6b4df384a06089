#include "layers/dapl/queues.h"

#include "core/recorder.h"

#include <errno.h>
#include <stdlib.h>

static struct ft_map queues;

struct ft_dapl_queue *ft_dapl_queue(DAT_HANDLE handle)
{
    return ft_map_get(&queues, (uintptr_t)handle);
}

void ft_dapl_open_queue(DAT_HANDLE handle, DAT_IA_HANDLE adapter, DAT_SRQ_HANDLE shared,
                        struct ft_dapl_dispatchers dispatchers)
{
    FT_KEEP_ERRNO;
    ft_dapl_close_queue(handle);
    struct ft_dapl_queue *queue = ft_dapl_queue(handle);
    if (!queue) {
        queue = calloc(1, sizeof *queue);
        if (!queue || !ft_map_put(&queues, (uintptr_t)handle, queue)) {
            free(queue);
            return;
        }
    }
    struct ft_dapl_queue *receiver = shared ? ft_dapl_queue(shared) : NULL;
    queue->receiver = receiver ? receiver : queue;
    queue->dispatchers = dispatchers;
    queue->peer = FT_PEER_NONE;
    queue->channel = ft_dapl_channel(adapter);
}

void ft_dapl_close_queue(DAT_HANDLE handle)
{
    FT_KEEP_ERRNO;
    struct ft_dapl_queue *queue = ft_dapl_queue(handle);
    if (!queue)
        return;
    ft_lock(&queue->lock);
    ft_pending_clear(&queue->requests);
    ft_pending_clear(&queue->receives);
    ft_unlock(&queue->lock);
}

static void forget_parents_queues(void)
{
    queues = (struct ft_map){0};
}
FT_HOOK(FT_AT_FORK, forget_parents_queues);
