#ifndef CHECK_H
#define CHECK_H

#include <errno.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static inline void check(bool holds, const char *condition)
{
    if (!holds) {
        fprintf(stderr, "failed, with errno %d: %s\n", errno, condition);
        exit(1);
    }
}

#define CHECK(condition) check((condition), #condition)

static inline struct ibv_context *open_first_device(void)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    CHECK(devices && devices[0]);
    struct ibv_context *context = ibv_open_device(devices[0]);
    CHECK(context);
    ibv_free_device_list(devices);
    return context;
}

#endif
