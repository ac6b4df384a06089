#include "layers/ucx/endpoints.h"

#include "core/recorder.h"
#include "layers/ucx/requests.h"
#include "layers/ucx/transports.h"
#include "record/facts.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { THROUGH_CONNECTION_MANAGER = UCP_EP_PARAM_FIELD_CONN_REQUEST | UCP_EP_PARAM_FIELD_SOCK_ADDR };

static struct ft_op create_op = FT_OP(UCX, CONNECT, "ucp_ep_create");
static struct ft_op close_op = FT_OP(UCX, OPEN, "ucp_ep_close");
static struct ft_op error_op = FT_OP(UCX, CONNECT, "ucp_err_handler");

struct ft_map ft_ucx_endpoints;
static struct ft_lock listing;
static _Atomic(ucp_err_handler_cb_t) error_handler;
static FT_THREAD_LOCAL bool closing;

static struct ft_ucx_endpoint *find(ucp_ep_h ep)
{
    return ft_map_get(&ft_ucx_endpoints, (uintptr_t)ep);
}

static void forget(ucp_ep_h ep)
{
    FT_KEEP_ERRNO;
    ft_lock(&listing);
    free(ft_map_remove(&ft_ucx_endpoints, (uintptr_t)ep));
    ft_unlock(&listing);
}

static void add(ucp_ep_h ep, int32_t peer, bool has_lanes)
{
    FT_KEEP_ERRNO;
    ft_lock(&listing);
    struct ft_ucx_endpoint *endpoint = find(ep) ? NULL : calloc(1, sizeof *endpoint);
    if (endpoint) {
        endpoint->peer = peer;
        endpoint->has_lanes = has_lanes;
        if (!ft_map_put(&ft_ucx_endpoints, (uintptr_t)ep, endpoint))
            free(endpoint);
    }
    ft_unlock(&listing);
}

/* UCX makes some endpoints by itself, such as an active message's `reply_ep`. */
void ft_ucx_add_endpoint(ucp_ep_h ep)
{
    add(ep, FT_PEER_NONE, false);
}

void ft_ucx_note_connected(ucp_ep_h ep)
{
    ft_lock(&listing);
    struct ft_ucx_endpoint *endpoint = find(ep);
    if (endpoint)
        endpoint->has_lanes = true;
    ft_unlock(&listing);
}

static bool has_failed(ucs_status_ptr_t result)
{
    if (!UCS_PTR_IS_PTR(result) || result == UCS_STATUS_PTR(UCS_INPROGRESS))
        return UCS_PTR_IS_ERR(result);
    return ft_ucx_request_status(result) < UCS_OK;
}

struct ft_ucx_route ft_ucx_settle(ucp_ep_h ep, enum ft_ucx_protocol protocol, ucs_status_ptr_t result)
{
    struct ft_ucx_endpoint *endpoint = find(ep);
    if (!endpoint || (result && !endpoint->has_lanes) || has_failed(result)) {
        const uint8_t channel = ft_channel(FT_LAYER_UCX, "unknown", "", NULL);
        return (struct ft_ucx_route){0, endpoint ? endpoint->peer : FT_PEER_NONE, channel, channel};
    }
    struct ft_ucx_lanes lanes;
    ft_ucx_read_lanes(ep, endpoint->peer, &lanes);
    endpoint->lanes = lanes;
    endpoint->settled = true;
    return ft_ucx_route_of(endpoint, protocol);
}

static void report_error(void *data, ucp_ep_h ep, ucs_status_t status)
{
    ft_ucx_report(&error_op, 0, status, NULL);
    atomic_load (&error_handler)(data, ep, status);
}

/*
 * `params`, or `copy` with the program's error handler behind ours. Only a program's first handler is watched, so that
 * calling it needs no look-up that could fail. A later release's fields cannot be copied.
 */
static const ucp_ep_params_t *watch_errors(const ucp_ep_params_t *params, ucp_ep_params_t *copy)
{
    if (!(params->field_mask & UCP_EP_PARAM_FIELD_ERR_HANDLER) || !params->err_handler.cb ||
        params->field_mask >= 2 * UCP_EP_PARAM_FIELD_NAME)
        return params;
    ucp_err_handler_cb_t watched = NULL;
    if (!atomic_compare_exchange_strong(&error_handler, &watched, params->err_handler.cb) &&
        watched != params->err_handler.cb)
        return params;
    const bool named = params->field_mask & UCP_EP_PARAM_FIELD_NAME;
    memcpy(copy, params, offsetof(ucp_ep_params_t, name));
    copy->name = named ? params->name : NULL;
    copy->err_handler.cb = report_error;
    return copy;
}

static const char *way_of_connecting(const ucp_ep_params_t *params)
{
    if (params->field_mask & UCP_EP_PARAM_FIELD_CONN_REQUEST)
        return "accept";
    return params->field_mask & UCP_EP_PARAM_FIELD_SOCK_ADDR ? "socket address" : "worker address";
}

FT_INTERPOSE(ft_ucp, ucp_ep_create);
FT_EXPORT ucs_status_t ucp_ep_create(ucp_worker_h worker, const ucp_ep_params_t *params, ucp_ep_h *ep_p)
{
    struct ft_call call;
    if (!params || !ft_call_open(&call, &create_op, FT_CALLER))
        return FT_NEXT(ucp_ep_create)(worker, params, ep_p);
    ft_detail_text(&call.details, "by", way_of_connecting(params));
    ucp_ep_params_t copy = {0};
    ft_call_enter(&call);
    ft_ucx_watch_connections();
    const ucs_status_t status = FT_NEXT(ucp_ep_create)(worker, watch_errors(params, &copy), ep_p);
    if (status == UCS_OK) {
        forget(*ep_p);
        add(*ep_p, ft_ucx_connected_host(), !(params->field_mask & THROUGH_CONNECTION_MANAGER));
    }
    return ft_ucx_leave(&call, status);
}

/* These call each other, and only the outermost counts. */
static bool begin_close(struct ft_call *call, ucp_ep_h ep, uintptr_t site)
{
    forget(ep);
    if (closing || !ft_call_open(call, &close_op, site))
        return false;
    closing = true;
    ft_call_enter(call);
    return true;
}

static ucs_status_ptr_t end_close(struct ft_call *call, ucs_status_ptr_t result)
{
    closing = false;
    ft_ucx_leave(call, UCS_PTR_IS_ERR(result) ? UCS_PTR_STATUS(result) : UCS_OK);
    return result;
}

#define CLOSE(name, parameters, arguments)                \
    FT_INTERPOSE(ft_ucp, name);                           \
    FT_EXPORT ucs_status_ptr_t name parameters            \
    {                                                     \
        struct ft_call call;                              \
        if (!begin_close(&call, ep, FT_CALLER))           \
            return FT_NEXT(name) arguments;               \
        return end_close(&call, FT_NEXT(name) arguments); \
    }

CLOSE(ucp_ep_close_nbx, (ucp_ep_h ep, const ucp_request_param_t *param), (ep, param))
CLOSE(ucp_ep_close_nb, (ucp_ep_h ep, unsigned mode), (ep, mode))
CLOSE(ucp_disconnect_nb, (ucp_ep_h ep), (ep))

FT_INTERPOSE(ft_ucp, ucp_ep_destroy);
FT_EXPORT void ucp_ep_destroy(ucp_ep_h ep)
{
    struct ft_call call;
    const bool recorded = begin_close(&call, ep, FT_CALLER);
    FT_NEXT(ucp_ep_destroy)(ep);
    if (recorded)
        end_close(&call, NULL);
}

static void forget_parents_endpoints(void)
{
    ft_ucx_endpoints = (struct ft_map){0};
    ft_unlock(&listing);
}
FT_HOOK(FT_AT_FORK, forget_parents_endpoints);
