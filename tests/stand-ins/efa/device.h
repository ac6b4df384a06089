/* The adapter: a thread that works off the rings. Its wire is a local datagram socket for each queue pair. */
#ifndef DEVICE_H
#define DEVICE_H

#include "rings.h"

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

enum { MAX_QUEUES = 64, PAGE = 4096, MAX_MESSAGE = 8928 };

struct completion_queue {
    char *ring;
    uint32_t entries, entry_size, produced;
};

struct work_queue {
    void *ring;
    uint32_t *doorbell; /* how many entries the provider has written */
    uint32_t entries;
    uint16_t consumed;
    struct completion_queue *completions;
};

struct queue_pair {
    bool in_use;
    int socket;
    uint16_t number;
    struct work_queue sends, receives;
};

extern pthread_mutex_t device_lock;
extern struct queue_pair queue_pairs[MAX_QUEUES];

/* Gives the queue pair a number that is unique on the host, and sets the device running. Needs the lock. */
void device_connect(struct queue_pair *pair);

#endif
