/* An operation is a write and its completion or, in the way `empty`, a poll that finds nothing. */
#include "../verbs/connection.h"
#include "rounds.h"

static bool only_polls;

static void *open_state(void)
{
    struct ibv_context *context = open_first_device();
    return connect_qp(ibv_alloc_pd(context), ibv_create_cq(context, DEPTH, NULL, NULL, 0), NULL);
}

static int step(void *data)
{
    struct ibv_qp *qp = data;
    struct ibv_wc completion;
    if (only_polls)
        return 1 + ibv_poll_cq(qp->send_cq, 1, &completion);
    post(qp, IBV_WR_RDMA_WRITE, (uint32_t)bytes, IBV_SEND_SIGNALED);
    await(qp->send_cq);
    return 1;
}

int main(int count, char **arguments)
{
    read_arguments(count, arguments);
    only_polls = way_is("empty");
    measure();
    return 0;
}
