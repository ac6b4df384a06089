/*
 * Finds its network as NCCL does: sockets to meet the other ranks, then a plug-in if there is one, then libibverbs
 * through dlopen and dlvsym, and failing those, sockets again. Its one collective sends a buffer to itself.
 */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { BYTES = 1024, ROUNDS = 10, PORT = 1, GID_INDEX = 1 };

static char buffer[BYTES];
static void *verbs;

#define VERB(name) ((__typeof__(name) *)dlvsym(verbs, #name, "IBVERBS_1.1"))

static bool connect_sockets(int *near, int *far)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = inet_addr("192.0.2.1")};
    socklen_t size = sizeof address;
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    *near = socket(AF_INET, SOCK_STREAM, 0);
    return !bind(listener, (void *)&address, size) && !listen(listener, 1) &&
           !getsockname(listener, (void *)&address, &size) && !connect(*near, (void *)&address, size) &&
           (*far = accept(listener, NULL, NULL)) >= 0;
}

static bool exchange_on_sockets(int rounds, int bytes)
{
    int near, far;
    bool good = connect_sockets(&near, &far);
    for (int i = 0; good && i < rounds; i++)
        good = send(near, buffer, bytes, 0) == bytes && recv(far, buffer, bytes, MSG_WAITALL) == bytes;
    return good;
}

static struct ibv_context *open_device(void)
{
    if (getenv("NCCL_IB_DISABLE"))
        return NULL;
    verbs = dlopen("libibverbs.so", RTLD_NOW);
    verbs = verbs ? verbs : dlopen("libibverbs.so.1", RTLD_NOW);
    struct ibv_device **devices = verbs ? VERB(ibv_get_device_list)(NULL) : NULL;
    /* It has no use for EFA, which is neither InfiniBand nor RoCE. */
    return devices && devices[0] && devices[0]->node_type == IBV_NODE_CA ? VERB(ibv_open_device)(devices[0]) : NULL;
}

static bool connect_to_self(struct ibv_qp *qp)
{
    struct ibv_qp_attr change = {
        .qp_state = IBV_QPS_INIT,
        .port_num = PORT,
        .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
        .path_mtu = IBV_MTU_1024,
        .dest_qp_num = qp->qp_num,
        .ah_attr = {.is_global = 1, .port_num = PORT, .grh = {.sgid_index = GID_INDEX, .hop_limit = 1}}};
    if (VERB(ibv_query_gid)(qp->context, PORT, GID_INDEX, &change.ah_attr.grh.dgid) ||
        VERB(ibv_modify_qp)(qp, &change, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS))
        return false;
    change.qp_state = IBV_QPS_RTR;
    if (VERB(ibv_modify_qp)(qp, &change,
                            IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER))
        return false;
    change.qp_state = IBV_QPS_RTS;
    return !VERB(ibv_modify_qp)(qp, &change,
                                IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
                                    IBV_QP_MAX_QP_RD_ATOMIC);
}

static bool exchange_on_verbs(struct ibv_context *context)
{
    struct ibv_pd *pd = VERB(ibv_alloc_pd)(context);
    struct ibv_cq *cq = VERB(ibv_create_cq)(context, 1, NULL, NULL, 0);
    struct ibv_mr *region = VERB(ibv_reg_mr)(pd, buffer, BYTES, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
    struct ibv_qp *qp = VERB(ibv_create_qp)(
        pd, &(struct ibv_qp_init_attr){
                .send_cq = cq, .recv_cq = cq, .cap = {1, 1, 1, 1, 0}, .qp_type = IBV_QPT_RC, .sq_sig_all = 1});
    if (!region || !qp || !connect_to_self(qp))
        return false;
    struct ibv_sge piece = {(uintptr_t)buffer, BYTES, region->lkey};
    struct ibv_send_wr request = {
        .sg_list = &piece, .num_sge = 1, .opcode = IBV_WR_RDMA_WRITE, .wr.rdma = {piece.addr, region->rkey}};
    struct ibv_send_wr *refused;
    struct ibv_wc completion = {0};
    for (int i = 0; i < ROUNDS && completion.status == IBV_WC_SUCCESS; i++) {
        if (ibv_post_send(qp, &request, &refused))
            return false;
        while (ibv_poll_cq(cq, 1, &completion) == 0)
            continue;
    }
    return completion.status == IBV_WC_SUCCESS;
}

/* Returns the network that it used, or NULL on failure. */
const char *stand_in_all_reduce(void)
{
    if (!exchange_on_sockets(1, 1))
        return NULL;
    dlopen("libnccl-net.so", RTLD_NOW | RTLD_LOCAL);
    struct ibv_context *context = open_device();
    if (context)
        return exchange_on_verbs(context) ? "IB" : NULL;
    return exchange_on_sockets(ROUNDS, BYTES) ? "Socket" : NULL;
}
