/* Two UCP workers and an endpoint from the first to the second. */
#ifndef PAIR_H
#define PAIR_H

#include <stdio.h>
#include <stdlib.h>
#include <ucp/api/ucp.h>

#define CHECK(condition)                                                    \
    do {                                                                    \
        if (!(condition)) {                                                 \
            fprintf(stderr, "line %d: failed: %s\n", __LINE__, #condition); \
            exit(1);                                                        \
        }                                                                   \
    } while (0)
#define OK(call) CHECK((call) == UCS_OK)

struct pair {
    ucp_worker_h sender, receiver;
    ucp_ep_h ep;
};

static inline ucp_context_h open_context(uint64_t features)
{
    const ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED,
                                 .features = features,
                                 .mt_workers_shared = 1};
    ucp_config_t *config;
    ucp_context_h context;
    OK(ucp_config_read(NULL, NULL, &config));
    OK(ucp_init(&params, config, &context));
    ucp_config_release(config);
    return context;
}

static inline ucp_worker_h open_worker(ucp_context_h context, ucs_thread_mode_t mode)
{
    ucp_worker_h worker;
    OK(ucp_worker_create(context,
                         &(ucp_worker_params_t){.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE, .thread_mode = mode},
                         &worker));
    return worker;
}

/* `params` holds whatever the endpoint needs beside its address. */
static inline ucp_ep_h connect_workers(ucp_worker_h from, ucp_worker_h to, ucp_ep_params_t params)
{
    ucp_address_t *address;
    size_t length;
    ucp_ep_h ep;
    OK(ucp_worker_get_address(to, &address, &length));
    params.field_mask |= UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
    params.address = address;
    OK(ucp_ep_create(from, &params, &ep));
    ucp_worker_release_address(to, address);
    return ep;
}

static inline struct pair open_pair(ucp_context_h context, ucs_thread_mode_t mode)
{
    struct pair pair = {open_worker(context, mode), open_worker(context, mode), NULL};
    pair.ep = connect_workers(pair.sender, pair.receiver, (ucp_ep_params_t){0});
    return pair;
}

static inline void progress(const struct pair *pair)
{
    ucp_worker_progress(pair->sender);
    if (pair->receiver)
        ucp_worker_progress(pair->receiver);
}

static inline ucs_status_t finish(const struct pair *pair, ucs_status_ptr_t request)
{
    if (!UCS_PTR_IS_PTR(request))
        return UCS_PTR_STATUS(request);
    ucs_status_t status;
    while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS)
        progress(pair);
    ucp_request_free(request);
    return status;
}

#endif
