/* The RDMA connection manager: resolving addresses, connecting, and the events that answer those calls. */
#include "core/files.h"
#include "layers/verbs/verbs.h"

#include <rdma/rdma_cma.h>

static const struct ft_library librdmacm = {FT_LAYER_RDMACM, {"librdmacm.so.1"}};

#define RDMACM(role, type, name, ...) FT_CONTROL_AS(librdmacm, RDMACM, role, #name, type, name, __VA_ARGS__)

static void detail_address(struct ft_details *details, const char *key, const struct sockaddr *address)
{
    char text[INET6_ADDRSTRLEN];
    const struct sockaddr_in *v4 = (const void *)address;
    const struct sockaddr_in6 *v6 = (const void *)address;
    if (address && address->sa_family == AF_INET)
        ft_detail_text(details, key, inet_ntop(AF_INET, &v4->sin_addr, text, sizeof text));
    else if (address && address->sa_family == AF_INET6)
        ft_detail_text(details, key, inet_ntop(AF_INET6, &v6->sin6_addr, text, sizeof text));
}

static void detail_ends(struct ft_details *details, const struct sockaddr *source, const struct sockaddr *peer)
{
    detail_address(details, "source", source);
    detail_address(details, "peer", peer);
    /* The port is at the same place in both families. */
    const struct sockaddr_in *service = (const void *)(peer && peer->sa_family ? peer : source);
    if (service && (service->sin_family == AF_INET || service->sin_family == AF_INET6))
        ft_detail(details, "service", "%d", ntohs(service->sin_port));
}

static void detail_id(struct ft_details *details, const struct rdma_cm_id *id)
{
    if (!id)
        return;
    ft_verbs_detail_device(details, id->verbs);
    detail_ends(details, &id->route.addr.src_addr, &id->route.addr.dst_addr);
}

/* Private data is the program's, and is never recorded. */
static void detail_connection(struct ft_details *details, const struct rdma_cm_id *id,
                              const struct rdma_conn_param *parameters)
{
    detail_id(details, id);
    if (parameters) {
        ft_detail(details, "retries", "%d", parameters->retry_count);
        ft_detail(details, "rnr_retries", "%d", parameters->rnr_retry_count);
    }
}

/* clang-format off */
RDMACM(OPEN, struct rdma_event_channel *, rdma_create_event_channel, "RDMACM_1.0", (void), (), , )

RDMACM(DISCOVER, struct ibv_context **, rdma_get_devices, "RDMACM_1.0", (int *count), (count), , )

RDMACM(OPEN, int, rdma_create_id, "RDMACM_1.0",
       (struct rdma_event_channel *channel, struct rdma_cm_id **id, void *user, enum rdma_port_space space),
       (channel, id, user, space),
       ft_detail(details, "port_space", "%#x", space), )

RDMACM(OPEN, int, rdma_destroy_id, "RDMACM_1.0", (struct rdma_cm_id *id), (id), , )

RDMACM(OPEN, int, rdma_create_ep, "RDMACM_1.0",
       (struct rdma_cm_id **id, struct rdma_addrinfo *ends, struct ibv_pd *pd, struct ibv_qp_init_attr *attributes),
       (id, ends, pd, attributes),
       detail_ends(details, ends->ai_src_addr, ends->ai_dst_addr), ft_verbs_detail_device(details, (*id)->verbs))

RDMACM(OPEN, int, rdma_create_qp, "RDMACM_1.0",
       (struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *attributes), (id, pd, attributes),
       detail_id(details, id), )

RDMACM(OPEN, int, rdma_create_qp_ex, "RDMACM_1.0",
       (struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *attributes), (id, attributes),
       detail_id(details, id), )

RDMACM(CONNECT, int, rdma_bind_addr, "RDMACM_1.0", (struct rdma_cm_id *id, struct sockaddr *address), (id, address),
       detail_ends(details, address, NULL), ft_verbs_detail_device(details, id->verbs))

RDMACM(CONNECT, int, rdma_resolve_addr, "RDMACM_1.0",
       (struct rdma_cm_id *id, struct sockaddr *source, struct sockaddr *peer, int timeout_ms),
       (id, source, peer, timeout_ms),
       detail_ends(details, source, peer), )

RDMACM(CONNECT, int, rdma_resolve_route, "RDMACM_1.0", (struct rdma_cm_id *id, int timeout_ms), (id, timeout_ms),
       detail_id(details, id), )

RDMACM(CONNECT, int, rdma_listen, "RDMACM_1.0", (struct rdma_cm_id *id, int backlog), (id, backlog),
       detail_id(details, id), )

RDMACM(CONNECT, int, rdma_get_request, "RDMACM_1.0",
       (struct rdma_cm_id *listener, struct rdma_cm_id **id), (listener, id),
       , detail_id(details, *id))

RDMACM(CONNECT, int, rdma_connect, "RDMACM_1.0",
       (struct rdma_cm_id *id, struct rdma_conn_param *parameters), (id, parameters),
       detail_connection(details, id, parameters), )

RDMACM(CONNECT, int, rdma_accept, "RDMACM_1.0",
       (struct rdma_cm_id *id, struct rdma_conn_param *parameters), (id, parameters),
       detail_connection(details, id, parameters), )

RDMACM(CONNECT, int, rdma_establish, "RDMACM_1.2", (struct rdma_cm_id *id), (id), detail_id(details, id), )

RDMACM(CONNECT, int, rdma_reject, "RDMACM_1.0",
       (struct rdma_cm_id *id, const void *data, uint8_t size), (id, data, size),
       detail_id(details, id), )

RDMACM(CONNECT, int, rdma_disconnect, "RDMACM_1.0", (struct rdma_cm_id *id), (id), detail_id(details, id), )
/* clang-format on */

/* Each kind of event is an operation of its own, so that it is counted and its first few are kept. */
#define EVENT(name) [name] = {FT_OP(RDMACM, CONNECT, #name), false}
#define ERROR_EVENT(name) [name] = {FT_OP(RDMACM, CONNECT, #name), true}
static struct {
    struct ft_op op;
    bool is_error;
} events[] = {
    EVENT(RDMA_CM_EVENT_ADDR_RESOLVED),       ERROR_EVENT(RDMA_CM_EVENT_ADDR_ERROR),
    EVENT(RDMA_CM_EVENT_ROUTE_RESOLVED),      ERROR_EVENT(RDMA_CM_EVENT_ROUTE_ERROR),
    EVENT(RDMA_CM_EVENT_CONNECT_REQUEST),     EVENT(RDMA_CM_EVENT_CONNECT_RESPONSE),
    ERROR_EVENT(RDMA_CM_EVENT_CONNECT_ERROR), ERROR_EVENT(RDMA_CM_EVENT_UNREACHABLE),
    ERROR_EVENT(RDMA_CM_EVENT_REJECTED),      EVENT(RDMA_CM_EVENT_ESTABLISHED),
    EVENT(RDMA_CM_EVENT_DISCONNECTED),        ERROR_EVENT(RDMA_CM_EVENT_DEVICE_REMOVAL),
    EVENT(RDMA_CM_EVENT_MULTICAST_JOIN),      ERROR_EVENT(RDMA_CM_EVENT_MULTICAST_ERROR),
    EVENT(RDMA_CM_EVENT_ADDR_CHANGE),         EVENT(RDMA_CM_EVENT_TIMEWAIT_EXIT),
};

static struct ft_op get_event_op = FT_OP(RDMACM, WAIT, "rdma_get_cm_event");

/* An event's status is a negative errno, or the reason that the InfiniBand connection manager gave. */
static const char *status_meaning(int status)
{
    enum { REJECT_TIMEOUT = 4, REJECT_INVALID_SERVICE_ID = 8, REJECT_STALE_CONNECTION = 10, REJECT_BY_CONSUMER = 28 };
    switch (status) {
    case REJECT_TIMEOUT:
        return "the peer gave up waiting";
    case REJECT_INVALID_SERVICE_ID:
        return "nothing listens on that port";
    case REJECT_STALE_CONNECTION:
        return "the peer still has an old connection to this queue pair";
    case REJECT_BY_CONSUMER:
        return "the peer's program refused the connection";
    default:
        return status < 0 ? ft_errno_name(-status) : NULL;
    }
}

static FT_COLD void record_event(const struct rdma_cm_event *event, uintptr_t caller)
{
    FT_KEEP_ERRNO;
    struct ft_call call;
    if ((unsigned)event->event >= FT_COUNT(events))
        return;
    struct ft_op *op = &events[event->event].op;
    if (events[event->event].is_error) {
        ft_details_clear(&call.details);
        detail_id(&call.details, event->id);
        ft_detail(&call.details, "status", "%d", event->status);
        ft_report_failure(&get_event_op, caller, event->event, op->name, status_meaning(event->status), &call.details);
    } else if (ft_call_open(&call, op, caller)) {
        detail_id(&call.details, event->id);
        ft_call_enter(&call);
        ft_call_leave(&call);
    }
}

/* Progress loops call this on a non-blocking channel, so it is timed like a data call. */
static int traced_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event);
FT_INTERPOSE_VERSION(librdmacm, traced_get_cm_event, "rdma_get_cm_event", "RDMACM_1.0");
static int traced_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
    struct ft_span span;
    if (!ft_span_begin(&span, &get_event_op, FT_CALLER, FT_TIME_ALWAYS))
        return FT_NEXT(traced_get_cm_event)(channel, event);
    const int result = FT_NEXT(traced_get_cm_event)(channel, event);
    if (result != 0 && (errno == EAGAIN || errno == EINTR)) {
        ft_span_end_empty(&span);
        return result;
    }
    ft_span_end(&span, &(struct ft_transfer){.peer = FT_PEER_NONE, .failed = result != 0});
    if (result == 0)
        record_event(*event, FT_CALLER);
    else
        ft_report_failure(&get_event_op, FT_CALLER, -errno, ft_errno_name(errno), NULL, NULL);
    return result;
}
