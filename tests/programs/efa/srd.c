/*
 * Sends messages to itself on an SRD queue pair, directly on verbs as MVAPICH2-X-AWS does.
 *
 *     srd classic|extended|bare|idle MESSAGES
 *
 * `extended` uses ibv_wr_* and ibv_start_poll; `bare` too, on a queue that gives neither lengths nor queue pairs.
 */
#include "../verbs/check.h"

#include <infiniband/efadv.h>
#include <string.h>

enum { BYTES = 256, DEPTH = 64, BATCH = 20, QKEY = 0x11111111 };

static char buffer[2 * BYTES];

static struct {
    struct ibv_cq_ex *cq;
    struct ibv_qp *qp;
    struct ibv_ah *self;
    struct ibv_mr *region;
    bool is_classic;
} end;

static void make_ready(struct ibv_qp *qp)
{
    struct ibv_qp_attr change = {.qp_state = IBV_QPS_INIT, .port_num = 1, .qkey = QKEY};
    CHECK(!ibv_modify_qp(qp, &change, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY));
    change.qp_state = IBV_QPS_RTR;
    CHECK(!ibv_modify_qp(qp, &change, IBV_QP_STATE));
    change.qp_state = IBV_QPS_RTS;
    CHECK(!ibv_modify_qp(qp, &change, IBV_QP_STATE | IBV_QP_SQ_PSN));
}

static void create_end(struct ibv_context *context, uint64_t wc_flags)
{
    struct ibv_pd *pd = ibv_alloc_pd(context);
    CHECK(pd && (end.region = ibv_reg_mr(pd, buffer, sizeof buffer, IBV_ACCESS_LOCAL_WRITE)));
    CHECK(end.cq = ibv_create_cq_ex(context, &(struct ibv_cq_init_attr_ex){.cqe = 2 * DEPTH, .wc_flags = wc_flags}));
    struct ibv_qp_init_attr_ex attributes = {.send_cq = ibv_cq_ex_to_cq(end.cq),
                                             .recv_cq = ibv_cq_ex_to_cq(end.cq),
                                             .cap = {DEPTH, DEPTH, 1, 1, 0},
                                             .qp_type = IBV_QPT_DRIVER,
                                             .sq_sig_all = 1,
                                             .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
                                             .pd = pd,
                                             .send_ops_flags = IBV_QP_EX_WITH_SEND};
    struct efadv_qp_init_attr srd = {.driver_qp_type = EFADV_QP_DRIVER_TYPE_SRD};
    end.qp = end.is_classic ? efadv_create_driver_qp(pd, (struct ibv_qp_init_attr *)&attributes, srd.driver_qp_type)
                            : efadv_create_qp_ex(context, &attributes, &srd, sizeof srd);
    CHECK(end.qp);
    make_ready(end.qp);

    struct ibv_ah_attr path = {.is_global = 1, .port_num = 1};
    CHECK(!ibv_query_gid(context, 1, 0, &path.grh.dgid) && (end.self = ibv_create_ah(pd, &path)));
}

static void post_batch(int count)
{
    struct ibv_sge from = {(uintptr_t)buffer, BYTES / 2, end.region->lkey};
    struct ibv_sge into = {(uintptr_t)buffer + BYTES, BYTES, end.region->lkey};
    struct ibv_recv_wr receive = {.sg_list = &into, .num_sge = 1}, *bad_receive;
    struct ibv_send_wr send = {
        .sg_list = &from, .num_sge = 1, .opcode = IBV_WR_SEND, .wr.ud = {end.self, end.qp->qp_num, QKEY}};
    struct ibv_send_wr *bad_send;
    for (int i = 0; i < count; i++)
        CHECK(!ibv_post_recv(end.qp, &receive, &bad_receive) &&
              (!end.is_classic || !ibv_post_send(end.qp, &send, &bad_send)));
    if (end.is_classic)
        return;

    struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(end.qp);
    ibv_wr_start(qp);
    ibv_wr_send(qp);
    ibv_wr_abort(qp);
    ibv_wr_start(qp);
    for (int i = 0; i < count; i++) {
        ibv_wr_send(qp);
        ibv_wr_set_sge(qp, from.lkey, from.addr, from.length);
        ibv_wr_set_ud_addr(qp, end.self, end.qp->qp_num, QKEY);
    }
    CHECK(!ibv_wr_complete(qp));
}

static int poll_some(void)
{
    int count = 0;
    if (end.is_classic) {
        struct ibv_wc completion;
        count = ibv_poll_cq(ibv_cq_ex_to_cq(end.cq), 1, &completion);
        CHECK(count == 0 || completion.status == IBV_WC_SUCCESS);
    } else if (ibv_start_poll(end.cq, &(struct ibv_poll_cq_attr){0}) == 0) {
        do {
            CHECK(end.cq->status == IBV_WC_SUCCESS);
            count++;
        } while (ibv_next_poll(end.cq) == 0);
        ibv_end_poll(end.cq);
    }
    return count;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    struct ibv_context *context = open_first_device();
    struct efadv_device_attr limits;
    CHECK(!efadv_query_device(context, &limits, sizeof limits));
    if (strcmp(argv[1], "idle") == 0)
        return 0;
    end.is_classic = strcmp(argv[1], "classic") == 0;
    create_end(context, strcmp(argv[1], "bare") == 0 ? 0 : IBV_WC_STANDARD_FLAGS);

    strcpy(buffer, "hello");
    /* Batches grow, so that both small and large ones occur. */
    for (int left = atoi(argv[2]), batch = 1; left > 0; left -= batch, batch = left < BATCH ? left : BATCH) {
        post_batch(batch);
        for (int done = 0; done < 2 * batch;)
            done += poll_some();
    }
    puts(buffer + BYTES);
    CHECK(!ibv_destroy_qp(end.qp) && !ibv_destroy_cq(ibv_cq_ex_to_cq(end.cq)));
    return 0;
}
