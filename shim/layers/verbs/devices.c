/* Listing, opening and querying devices, and their asynchronous events. */
#include "host/host.h"
#include "layers/nccl/nccl.h"
#include "layers/verbs/addresses.h"
#include "layers/verbs/names.h"
#include "layers/verbs/verbs.h"
#include "record/facts.h"

const struct ft_library ft_libibverbs = {FT_LAYER_VERBS, {"libibverbs.so.1"}};

void ft_verbs_detail_device(struct ft_details *details, const struct ibv_context *context)
{
    if (context)
        ft_detail_text(details, "device", context->device->name);
}

/* The fact outlasts the call, of which only the first few are kept. */
static void listed(struct ft_call *call, struct ibv_device *const *devices)
{
    struct ft_details names;
    ft_details_clear(&names);
    size_t count = 0;
    for (; devices[count]; count++)
        ft_detail_text(&names, "device", devices[count]->name);
    ft_detail(&call->details, "devices", "%zu", count);
    ft_fact("verbs", "devices", &names);
    if (call->kept) /* a refresh costs far more than the call, which some programs make for every connection */
        ft_host_refresh();
}

void ft_verbs_opened(struct ibv_context *context)
{
    /* Another thread may have just closed a context at this address, and not yet forgotten it. */
    ft_map_remove(&ft_verbs_contexts, (uintptr_t)context);
    ft_verbs_adopt_context(context);
}

static void detail_limits(struct ft_details *details, const struct ibv_device_attr *device)
{
    ft_detail(details, "firmware", "%.*s", (int)sizeof device->fw_ver, device->fw_ver);
    ft_detail(details, "vendor", "%#x", device->vendor_id);
    ft_detail(details, "part", "%#x", device->vendor_part_id);
    ft_detail(details, "ports", "%d", device->phys_port_cnt);
    ft_detail(details, "max_qp", "%d", device->max_qp);
    ft_detail(details, "max_qp_wr", "%d", device->max_qp_wr);
    ft_detail(details, "max_cq", "%d", device->max_cq);
    ft_detail(details, "max_cqe", "%d", device->max_cqe);
    ft_detail(details, "max_mr", "%d", device->max_mr);
}

static void detail_port(struct ft_details *details, const struct ibv_context *context, uint8_t port)
{
    ft_verbs_detail_device(details, context);
    ft_detail(details, "port", "%d", port);
}

static void queried_port(struct ft_details *details, const struct ibv_port_attr *port)
{
    ft_detail_text(details, "state", ft_verbs_port_state_name(port->state));
    ft_detail_text(details, "link_layer", ft_verbs_link_layer_name(port->link_layer));
    ft_detail(details, "active_mtu", "%d", ft_verbs_mtu_bytes(port->active_mtu));
    ft_detail(details, "max_mtu", "%d", ft_verbs_mtu_bytes(port->max_mtu));
    ft_detail(details, "active_width", "%d", port->active_width);
    ft_detail(details, "active_speed", "%d", port->active_speed);
    ft_detail(details, "lid", "%d", port->lid);
    ft_detail(details, "gids", "%d", port->gid_tbl_len);
    ft_verbs_note_own_lid(port->lid);
}

static void detail_entry(struct ft_details *details, const struct ibv_context *context, uint8_t port, int index)
{
    detail_port(details, context, port);
    ft_detail(details, "index", "%d", index);
}

static void queried_gid(struct ft_details *details, const union ibv_gid *gid)
{
    char text[INET6_ADDRSTRLEN];
    ft_verbs_gid_text(gid, text);
    ft_detail_text(details, "gid", text);
    ft_verbs_note_own_gid(gid);
}

/* clang-format off */
VERB(OPEN, int, ibv_fork_init, "IBVERBS_1.1", (void), (), , )

VERB(DISCOVER, struct ibv_device **, ibv_get_device_list, "IBVERBS_1.1", (int *count), (count),
     ft_collective_library(caller), listed(&call, result))

VERB(OPEN, struct ibv_context *, ibv_open_device, "IBVERBS_1.1", (struct ibv_device *device), (device),
     ft_detail_text(details, "device", device ? device->name : NULL), ft_verbs_opened(result))

VERB(OPEN, struct ibv_context *, ibv_import_device, "IBVERBS_1.10", (int descriptor), (descriptor),
     , ft_verbs_detail_device(details, result); ft_verbs_opened(result))

VERB(OPEN, int, ibv_close_device, "IBVERBS_1.1", (struct ibv_context *context), (context),
     ft_verbs_detail_device(details, context); struct ft_verbs_context *state = ft_verbs_known_context(context),
     ft_verbs_forget_context(context, state))

VERB(DISCOVER, int, ibv_query_device, "IBVERBS_1.1",
     (struct ibv_context *context, struct ibv_device_attr *device), (context, device),
     ft_verbs_detail_device(details, context), detail_limits(details, device))

TABLE_VERB(DISCOVER, int, "ibv_query_device_ex", query_device_ex, context,
     (struct ibv_context *context, const struct ibv_query_device_ex_input *input, struct ibv_device_attr_ex *device,
      size_t size), (context, input, device, size),
     ft_verbs_detail_device(details, context), detail_limits(details, &device->orig_attr))

VERB(DISCOVER, int, ibv_query_port, "IBVERBS_1.1",
     (struct ibv_context *context, uint8_t number, struct ibv_port_attr *port), (context, number, port),
     detail_port(details, context, number), queried_port(details, port))

TABLE_VERB(DISCOVER, int, "ibv_query_port", query_port, context,
     (struct ibv_context *context, uint8_t number, struct ibv_port_attr *port, size_t size),
     (context, number, port, size),
     detail_port(details, context, number), queried_port(details, port))

VERB(DISCOVER, int, ibv_query_gid, "IBVERBS_1.1",
     (struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid), (context, port, index, gid),
     detail_entry(details, context, port, index), queried_gid(details, gid))

/* The entry starts with its GID. */
FT_CONTROL_AS(ft_libibverbs, VERBS, DISCOVER, "ibv_query_gid_ex", int, _ibv_query_gid_ex, "IBVERBS_1.11",
     (struct ibv_context *context, uint32_t port, uint32_t index, union ibv_gid *entry, uint32_t flags, size_t size),
     (context, port, index, entry, flags, size),
     detail_entry(details, context, (uint8_t)port, (int)index), queried_gid(details, entry))

VERB(DISCOVER, int, ibv_query_pkey, "IBVERBS_1.1",
     (struct ibv_context *context, uint8_t port, int index, uint16_t *key), (context, port, index, key),
     detail_entry(details, context, port, index), ft_detail(details, "pkey", "%#06x", ntohs(*key)))
/* clang-format on */

#define EVENT_BIT(name) (1U << IBV_EVENT_##name)
static const unsigned qp_events = EVENT_BIT(QP_FATAL) | EVENT_BIT(QP_REQ_ERR) | EVENT_BIT(QP_ACCESS_ERR) |
                                  EVENT_BIT(COMM_EST) | EVENT_BIT(SQ_DRAINED) | EVENT_BIT(PATH_MIG) |
                                  EVENT_BIT(PATH_MIG_ERR) | EVENT_BIT(QP_LAST_WQE_REACHED);
static const unsigned port_events = EVENT_BIT(PORT_ACTIVE) | EVENT_BIT(PORT_ERR) | EVENT_BIT(LID_CHANGE) |
                                    EVENT_BIT(PKEY_CHANGE) | EVENT_BIT(SM_CHANGE) | EVENT_BIT(CLIENT_REREGISTER) |
                                    EVENT_BIT(GID_CHANGE);
static const unsigned error_events = EVENT_BIT(CQ_ERR) | EVENT_BIT(QP_FATAL) | EVENT_BIT(QP_REQ_ERR) |
                                     EVENT_BIT(QP_ACCESS_ERR) | EVENT_BIT(PATH_MIG_ERR) | EVENT_BIT(DEVICE_FATAL) |
                                     EVENT_BIT(PORT_ERR) | EVENT_BIT(SRQ_ERR) | EVENT_BIT(WQ_FATAL);

static void record_event(const struct ibv_context *context, const struct ibv_async_event *event, uintptr_t caller)
{
    static struct ft_op op = FT_OP(VERBS, OTHER, "ibv_get_async_event");
    FT_KEEP_ERRNO;
    struct ft_call call;
    if (!ft_call_open(&call, &op, caller))
        return;
    const unsigned bit = event->event_type <= IBV_EVENT_WQ_FATAL ? 1U << event->event_type : 0;
    const char *name = ft_verbs_event_name(event->event_type);
    ft_verbs_detail_device(&call.details, context);
    ft_detail_text(&call.details, "event", name);
    if (bit & port_events) {
        ft_detail(&call.details, "port", "%d", event->element.port_num);
        ft_call_keep(&call);
    }
    struct ft_queue_pair *pair = bit & qp_events ? ft_verbs_pair(event->element.qp) : NULL;
    if (pair) {
        ft_detail(&call.details, "qp", "%u", pair->number);
        ft_detail_text(&call.details, "peer", pair->remote[0] ? pair->remote : NULL);
        if (bit & error_events && !pair->first_error)
            pair->first_error = name;
    }
    ft_call_enter(&call);
    if (bit & error_events)
        ft_call_fail(&call, event->event_type, name, "the device reported an error");
    ft_call_leave(&call);
}

/* Helper threads sit in this call for the whole job, so only its results are recorded, not the wait. */
static int traced_get_async_event(struct ibv_context *context, struct ibv_async_event *event);
FT_INTERPOSE_VERSION(ft_libibverbs, traced_get_async_event, "ibv_get_async_event", "IBVERBS_1.1");
static int traced_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
    const int result = FT_NEXT(traced_get_async_event)(context, event);
    if (result == 0)
        record_event(context, event, FT_CALLER);
    return result;
}
