/* Creating, changing and destroying queues and address handles. */
#include "layers/nccl/nccl.h"
#include "layers/verbs/addresses.h"
#include "layers/verbs/names.h"
#include "layers/verbs/verbs.h"

#include <inttypes.h>

void ft_verbs_detail_cq(struct ft_details *details, const struct ibv_context *context, uint64_t entries)
{
    ft_verbs_detail_device(details, context);
    ft_detail(details, "entries", "%" PRIu64, entries);
}

static void detail_srq(struct ft_details *details, const struct ibv_context *context,
                       const struct ibv_srq_attr *attributes)
{
    ft_verbs_detail_device(details, context);
    ft_detail(details, "max_wr", "%u", attributes->max_wr);
}

/* The library that is creating a queue. Its helper threads will post to it from outside any traced call. */
static const char *owner_of(uintptr_t caller)
{
    static const enum ft_layer users[] = {FT_LAYER_UCX, FT_LAYER_LIBFABRIC, FT_LAYER_DAPL};
    for (size_t i = 0; i < FT_COUNT(users); i++)
        if (ft_inside(users[i]))
            return ft_layer_name(users[i]);
    return ft_collective_library(caller);
}

static const char *type_name(enum ibv_qp_type type, const char *driver_type)
{
    return type == IBV_QPT_DRIVER && driver_type ? driver_type : ft_verbs_qp_type_name(type);
}

void ft_verbs_detail_qp(struct ft_details *details, const struct ibv_context *context,
                        const struct ibv_qp_init_attr *attributes, const char *driver_type)
{
    ft_verbs_detail_device(details, context);
    ft_detail_text(details, "type", type_name(attributes->qp_type, driver_type));
    ft_detail(details, "max_send_wr", "%u", attributes->cap.max_send_wr);
    ft_detail(details, "max_recv_wr", "%u", attributes->cap.max_recv_wr);
    ft_detail(details, "max_inline", "%u", attributes->cap.max_inline_data);
}

struct ft_queue_pair *ft_verbs_created_qp(struct ft_call *call, struct ibv_qp *qp,
                                          const struct ibv_qp_init_attr *attributes, const char *driver_type)
{
    ft_detail(&call->details, "qp", "%u", qp->qp_num);
    return ft_verbs_add_qp(qp, attributes->sq_sig_all, type_name(attributes->qp_type, driver_type),
                           owner_of(call->site));
}

void ft_verbs_created_qp_ex(struct ft_call *call, struct ibv_qp *qp, const struct ibv_qp_init_attr_ex *attributes,
                            const char *driver_type)
{
    struct ft_queue_pair *pair = ft_verbs_created_qp(call, qp, ft_verbs_classic(attributes), driver_type);
    if (pair && attributes->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
        ft_verbs_patch_builders(pair, attributes->send_ops_flags);
}

static void detail_change(struct ft_details *details, struct ibv_qp *qp, struct ft_queue_pair *pair,
                          const struct ibv_qp_attr *change, int mask)
{
    ft_verbs_detail_device(details, qp->context);
    ft_detail(details, "qp", "%u", qp->qp_num);
    if (mask & IBV_QP_STATE)
        ft_detail_text(details, "state", ft_verbs_qp_state_name(change->qp_state));
    if (mask & IBV_QP_AV && pair)
        ft_verbs_set_path(pair, &change->ah_attr, details);
    else if (mask & IBV_QP_PORT)
        ft_detail(details, "port", "%d", change->port_num);
    if (mask & IBV_QP_PATH_MTU)
        ft_detail(details, "path_mtu", "%d", ft_verbs_mtu_bytes(change->path_mtu));

#define NUMBER(bit, key, member) \
    if (mask & (bit))            \
        ft_detail(details, key, "%u", (unsigned)change->member);
    NUMBER(IBV_QP_DEST_QPN, "remote_qp", dest_qp_num)
    NUMBER(IBV_QP_PKEY_INDEX, "pkey_index", pkey_index)
    NUMBER(IBV_QP_ACCESS_FLAGS, "access", qp_access_flags)
    NUMBER(IBV_QP_AV, "service_level", ah_attr.sl)
    NUMBER(IBV_QP_TIMEOUT, "timeout", timeout)
    NUMBER(IBV_QP_RETRY_CNT, "retries", retry_cnt)
    NUMBER(IBV_QP_RNR_RETRY, "rnr_retries", rnr_retry)
    NUMBER(IBV_QP_MIN_RNR_TIMER, "min_rnr_timer", min_rnr_timer)
    NUMBER(IBV_QP_MAX_QP_RD_ATOMIC, "max_reads", max_rd_atomic)
    NUMBER(IBV_QP_MAX_DEST_RD_ATOMIC, "max_incoming_reads", max_dest_rd_atomic)
}

static void changed(struct ft_queue_pair *pair, const struct ibv_qp_attr *change, int mask)
{
    if (!pair)
        return;
    if (mask & IBV_QP_PORT)
        pair->source.port = change->port_num;
    if (mask & IBV_QP_PKEY_INDEX)
        pair->pkey_index = change->pkey_index;
    if (mask & IBV_QP_PATH_MTU)
        pair->path_mtu = ft_verbs_mtu_bytes(change->path_mtu);
    if (mask & IBV_QP_DEST_QPN)
        pair->remote_number = change->dest_qp_num;
    if (mask & IBV_QP_AV && !pair->is_datagram)
        ft_verbs_connected(pair);
    if (mask & IBV_QP_STATE && change->qp_state == IBV_QPS_RESET)
        ft_verbs_drop_requests(pair);
    ft_verbs_repatch_builders(pair);
}

/* clang-format off */
VERB(OPEN, struct ibv_comp_channel *, ibv_create_comp_channel, "IBVERBS_1.0", (struct ibv_context *context), (context),
     ft_verbs_detail_device(details, context), )

VERB(OPEN, int, ibv_destroy_comp_channel, "IBVERBS_1.0", (struct ibv_comp_channel *channel), (channel), , )

VERB(OPEN, struct ibv_cq *, ibv_create_cq, "IBVERBS_1.1",
     (struct ibv_context *context, int entries, void *user, struct ibv_comp_channel *channel, int vector),
     (context, entries, user, channel, vector),
     ft_verbs_detail_cq(details, context, entries), ft_verbs_adopt_context(context))

TABLE_VERB(OPEN, struct ibv_cq_ex *, "ibv_create_cq_ex", create_cq_ex, context,
     (struct ibv_context *context, struct ibv_cq_init_attr_ex *attributes), (context, attributes),
     ft_verbs_detail_cq(details, context, attributes->cqe), ft_verbs_patch_polling(result, attributes->wc_flags))

VERB(OPEN, int, ibv_resize_cq, "IBVERBS_1.1", (struct ibv_cq *cq, int entries), (cq, entries),
     ft_verbs_detail_cq(details, cq->context, entries), )

VERB(OPEN, int, ibv_destroy_cq, "IBVERBS_1.1", (struct ibv_cq *cq), (cq),
     struct ft_polled_queue *queue = ft_verbs_polled_queue(cq), ft_verbs_forget_polled_queue(cq, queue))

VERB(OPEN, struct ibv_srq *, ibv_create_srq, "IBVERBS_1.1",
     (struct ibv_pd *pd, struct ibv_srq_init_attr *attributes), (pd, attributes),
     detail_srq(details, pd->context, &attributes->attr), ft_verbs_add_srq(result, owner_of(caller)))

TABLE_VERB(OPEN, struct ibv_srq *, "ibv_create_srq_ex", create_srq_ex, context,
     (struct ibv_context *context, struct ibv_srq_init_attr_ex *attributes), (context, attributes),
     detail_srq(details, context, &attributes->attr), ft_verbs_add_srq(result, owner_of(caller)))

VERB(OPEN, int, ibv_modify_srq, "IBVERBS_1.1",
     (struct ibv_srq *srq, struct ibv_srq_attr *change, int mask), (srq, change, mask),
     ft_verbs_detail_device(details, srq->context), )

VERB(OPEN, int, ibv_destroy_srq, "IBVERBS_1.1", (struct ibv_srq *srq), (srq),
     struct ft_queue_pair *pair = ft_verbs_pair(srq), ft_verbs_forget_pair(srq, pair))

TABLE_VERB(OPEN, struct ibv_xrcd *, "ibv_open_xrcd", open_xrcd, context,
     (struct ibv_context *context, struct ibv_xrcd_init_attr *attributes), (context, attributes),
     ft_verbs_detail_device(details, context), )

VERB(OPEN, struct ibv_qp *, ibv_create_qp, "IBVERBS_1.1",
     (struct ibv_pd *pd, struct ibv_qp_init_attr *attributes), (pd, attributes),
     ft_verbs_detail_qp(details, pd->context, attributes, NULL), ft_verbs_created_qp(&call, result, attributes, NULL))

TABLE_VERB(OPEN, struct ibv_qp *, "ibv_create_qp_ex", create_qp_ex, context,
     (struct ibv_context *context, struct ibv_qp_init_attr_ex *attributes), (context, attributes),
     ft_verbs_detail_qp(details, context, ft_verbs_classic(attributes), NULL),
     ft_verbs_created_qp_ex(&call, result, attributes, NULL))

TABLE_VERB(OPEN, struct ibv_qp *, "ibv_open_qp", open_qp, context,
     (struct ibv_context *context, struct ibv_qp_open_attr *attributes), (context, attributes),
     ft_verbs_detail_device(details, context); ft_detail(details, "qp", "%u", attributes->qp_num), )

VERB(CONNECT, int, ibv_modify_qp, "IBVERBS_1.1",
     (struct ibv_qp *qp, struct ibv_qp_attr *change, int mask), (qp, change, mask),
     struct ft_queue_pair *pair = ft_verbs_pair(qp); detail_change(details, qp, pair, change, mask),
     changed(pair, change, mask))

VERB(OPEN, int, ibv_destroy_qp, "IBVERBS_1.1", (struct ibv_qp *qp), (qp),
     ft_detail(details, "qp", "%u", qp->qp_num); struct ft_queue_pair *pair = ft_verbs_pair(qp),
     ft_verbs_forget_pair(qp, pair))

VERB(CONNECT, int, ibv_attach_mcast, "IBVERBS_1.1",
     (struct ibv_qp *qp, const union ibv_gid *group, uint16_t lid), (qp, group, lid),
     ft_verbs_detail_device(details, qp->context), )

VERB(CONNECT, struct ibv_ah *, ibv_create_ah, "IBVERBS_1.1", (struct ibv_pd *pd, struct ibv_ah_attr *path), (pd, path),
     ft_verbs_detail_handle(pd->context, path, details), ft_verbs_add_handle(result, path))

VERB(OPEN, int, ibv_destroy_ah, "IBVERBS_1.1", (struct ibv_ah *handle), (handle),
     ft_map_remove(&ft_verbs_address_handles, (uintptr_t)handle), )
/* clang-format on */
