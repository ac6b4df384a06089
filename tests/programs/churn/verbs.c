/* Queue pairs, regions and requests that come and go, on the in-memory device. */
#include "../verbs/connection.h"
#include "churn.h"

static struct ibv_pd *pd;
static struct ibv_qp *qp;

static void receive(struct ibv_qp *on)
{
    static uint64_t id;
    struct ibv_recv_wr request = {.wr_id = ++id}, *refused;
    CHECK(!ibv_post_recv(on, &request, &refused));
}

static void partly_signalled(void)
{
    receive(qp);
    CHECK(!post(qp, IBV_WR_SEND, 8, 0) && !post(qp, IBV_WR_RDMA_WRITE, 8, IBV_SEND_SIGNALED));
    await(qp->send_cq);
    await(qp->send_cq);
}

static void registered(void)
{
    static char memory[8];
    CHECK(!ibv_dereg_mr(ibv_reg_mr(pd, memory, sizeof memory, 0)));
}

static void reset(void)
{
    receive(qp);
    CHECK(!ibv_modify_qp(qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RESET}, IBV_QP_STATE));
}

/* With requests still posted. */
static void queue_pair(void)
{
    struct ibv_qp *extra = connect_qp(pd, qp->send_cq, NULL);
    receive(extra);
    CHECK(!post(extra, IBV_WR_RDMA_WRITE, 8, 0) && !ibv_destroy_qp(extra));
}

static void device(void)
{
    CHECK(!ibv_close_device(open_first_device()));
}

int main(void)
{
    struct ibv_context *context = open_first_device();
    pd = ibv_alloc_pd(context);
    qp = connect_qp(pd, ibv_create_cq(context, DEPTH, NULL, NULL, 0), NULL);
    CHURN(partly_signalled, 20000);
    CHURN(registered, 20000);
    CHURN(reset, 20000);
    CHURN(queue_pair, 20000);
    CHURN(device, 1000);
    return 0;
}
