/* The posts that each endpoint and shared receive queue has outstanding. */
#ifndef FT_DAPL_QUEUES_H
#define FT_DAPL_QUEUES_H

#include "layers/dapl/dapl.h"
#include "record/pending.h"

struct ft_dapl_dispatchers {
    DAT_EVD_HANDLE receives, requests;
};

struct ft_dapl_queue {
    struct ft_lock lock;
    struct ft_pending requests, receives; /* by cookie */
    struct ft_dapl_queue *receiver;       /* the shared receive queue, or this one */
    struct ft_dapl_dispatchers dispatchers;
    int32_t peer;
    uint8_t channel;
};

/* NULL if the handle's creation was not seen. */
struct ft_dapl_queue *ft_dapl_queue(DAT_HANDLE handle);

/* `shared` is an endpoint's shared receive queue, or NULL. */
void ft_dapl_open_queue(DAT_HANDLE handle, DAT_IA_HANDLE adapter, DAT_SRQ_HANDLE shared,
                        struct ft_dapl_dispatchers dispatchers);

/* Drops the outstanding posts. The record stays, since events that are already queued may name the handle. */
void ft_dapl_close_queue(DAT_HANDLE handle);

#endif
