/* Plain verbs: one reliable connection on the first port of the first device, addressed by GID. */
#include "fabric.h"

#include <infiniband/verbs.h>
#include <sched.h>
#include <string.h>

enum { PORT = 1, IPV4_GID_INDEX = 1, QUEUE_LENGTH = 16, INCOMING = 0, OUTGOING = 1 };
enum { HOP_LIMIT = 64, RNR_TIMER = 12, TIMEOUT = 14, RETRIES = 7 };

static struct ibv_context *context;
static struct ibv_cq *completions[2];
static struct ibv_qp *pair;
static struct ibv_mr *region;
static char buffers[2][MAX_MESSAGE];

static bool open_ofa(void)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    context = devices && *devices ? ibv_open_device(*devices) : NULL;
    if (devices)
        ibv_free_device_list(devices);
    return context;
}

static void post_receive(void)
{
    struct ibv_sge segment = {(uintptr_t)buffers[INCOMING], MAX_MESSAGE, region->lkey};
    struct ibv_recv_wr request = {.sg_list = &segment, .num_sge = 1}, *refused;
    MUST(ibv_post_recv(pair, &request, &refused) == 0);
}

static void make_pair(void)
{
    struct ibv_pd *domain = ibv_alloc_pd(context);
    MUST(domain && (region = ibv_reg_mr(domain, buffers, sizeof buffers, IBV_ACCESS_LOCAL_WRITE)));
    for (int direction = INCOMING; direction <= OUTGOING; direction++)
        MUST((completions[direction] = ibv_create_cq(context, QUEUE_LENGTH, NULL, NULL, 0)));
    struct ibv_qp_init_attr wanted = {.send_cq = completions[OUTGOING],
                                      .recv_cq = completions[INCOMING],
                                      .cap = {QUEUE_LENGTH, QUEUE_LENGTH, 1, 1, 0},
                                      .qp_type = IBV_QPT_RC,
                                      .sq_sig_all = 1};
    MUST((pair = ibv_create_qp(domain, &wanted)));
    MUST(ibv_modify_qp(pair, &(struct ibv_qp_attr){.qp_state = IBV_QPS_INIT, .port_num = PORT},
                       IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS) == 0);
    post_receive();
}

static void connect_ranks(int rank)
{
    make_pair();
    struct {
        union ibv_gid gid;
        uint64_t number;
    } mine = {.number = pair->qp_num}, theirs;
    MUST(ibv_query_gid(context, PORT, IPV4_GID_INDEX, &mine.gid) == 0);
    trade(rank, &mine, &theirs, sizeof mine);
    struct ibv_qp_attr state = {
        .qp_state = IBV_QPS_RTR,
        .path_mtu = IBV_MTU_1024,
        .dest_qp_num = (uint32_t)theirs.number,
        .min_rnr_timer = RNR_TIMER,
        .ah_attr = {.grh = {.dgid = theirs.gid, .sgid_index = IPV4_GID_INDEX, .hop_limit = HOP_LIMIT},
                    .is_global = 1,
                    .port_num = PORT}};
    MUST(ibv_modify_qp(pair, &state,
                       IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                           IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER) == 0);
    state =
        (struct ibv_qp_attr){.qp_state = IBV_QPS_RTS, .timeout = TIMEOUT, .retry_cnt = RETRIES, .rnr_retry = RETRIES};
    MUST(ibv_modify_qp(pair, &state,
                       IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
                           IBV_QP_MAX_QP_RD_ATOMIC) == 0);
    trade(rank, &mine, &theirs, sizeof mine);
}

static size_t await_completion(int direction)
{
    struct ibv_wc completion;
    while (ibv_poll_cq(completions[direction], 1, &completion) == 0)
        sched_yield();
    MUST(completion.status == IBV_WC_SUCCESS);
    return completion.byte_len;
}

static void send_message(const void *message, size_t size)
{
    memcpy(buffers[OUTGOING], message, size);
    struct ibv_sge segment = {(uintptr_t)buffers[OUTGOING], (uint32_t)size, region->lkey};
    struct ibv_send_wr request = {.sg_list = &segment, .num_sge = 1, .opcode = IBV_WR_SEND}, *refused;
    MUST(ibv_post_send(pair, &request, &refused) == 0);
    await_completion(OUTGOING);
}

static size_t receive_message(void *message)
{
    const size_t size = await_completion(INCOMING);
    memcpy(message, buffers[INCOMING], size);
    post_receive();
    return size;
}

const struct fabric ofa_fabric = {"ofa", open_ofa, connect_ranks, send_message, receive_message};
