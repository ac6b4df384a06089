/* One reliable connection, for programs that run on the in-memory device. */
#ifndef CONNECTION_H
#define CONNECTION_H

#include "check.h"

#include <arpa/inet.h>

enum { DEPTH = 64 };

static inline int number_from(const char *variable, int otherwise)
{
    const char *value = getenv(variable);
    return value ? atoi(value) : otherwise;
}

/* The path comes from PEER_LID or PEER_GID with GID_INDEX, and from PKEY_INDEX and PATH_MTU (an enum ibv_mtu). */
static inline struct ibv_qp *connect_qp(struct ibv_pd *pd, struct ibv_cq *cq, struct ibv_srq *srq)
{
    struct ibv_qp_init_attr attributes = {
        .send_cq = cq, .recv_cq = cq, .srq = srq, .cap = {DEPTH, DEPTH, 1, 1, 0}, .qp_type = IBV_QPT_RC};
    struct ibv_qp *qp = ibv_create_qp(pd, &attributes);
    CHECK(qp);
    struct ibv_qp_attr change = {.qp_state = IBV_QPS_INIT, .port_num = 1, .pkey_index = number_from("PKEY_INDEX", 0)};
    CHECK(!ibv_modify_qp(qp, &change, IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX));

    change.qp_state = IBV_QPS_RTR;
    change.path_mtu = number_from("PATH_MTU", IBV_MTU_1024);
    change.ah_attr = (struct ibv_ah_attr){.dlid = number_from("PEER_LID", 5), .port_num = 1};
    const char *peer = getenv("PEER_GID");
    if (peer) {
        change.ah_attr.is_global = 1;
        change.ah_attr.grh.sgid_index = number_from("GID_INDEX", 0);
        CHECK(inet_pton(AF_INET6, peer, change.ah_attr.grh.dgid.raw) == 1);
    }
    CHECK(!ibv_modify_qp(qp, &change, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN));
    return qp;
}

static inline int post(struct ibv_qp *qp, enum ibv_wr_opcode opcode, uint32_t bytes, unsigned flags)
{
    struct ibv_sge piece = {.length = bytes};
    struct ibv_send_wr request = {.sg_list = &piece, .num_sge = 1, .opcode = opcode, .send_flags = flags}, *refused;
    return ibv_post_send(qp, &request, &refused);
}

static inline struct ibv_wc await(struct ibv_cq *cq)
{
    struct ibv_wc completion;
    while (ibv_poll_cq(cq, 1, &completion) == 0)
        continue;
    return completion;
}

#endif
