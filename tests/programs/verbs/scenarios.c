/* Ways of posting and polling that are easy to match up wrongly. Every request has the wr_id 0. */
#include "connection.h"

#include <dlfcn.h>
#include <infiniband/mlx5dv.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

enum { PAUSE_US = 200000, THREADED_POSTS = 20000, REGISTRATIONS = 100 };

static struct ibv_pd *pd;
static struct ibv_cq *cq;
static char buffer[4096];

/* The completion belongs to the last write, not to the unsignalled one or to the read on another queue pair. */
static void unsignalled(void)
{
    struct ibv_cq *other = ibv_create_cq(pd->context, DEPTH, NULL, NULL, 0);
    struct ibv_qp *qp = connect_qp(pd, cq, NULL);
    CHECK(!post(connect_qp(pd, other, NULL), IBV_WR_RDMA_READ, 16, IBV_SEND_SIGNALED));
    CHECK(!post(qp, IBV_WR_RDMA_WRITE, 1024, 0));
    usleep(PAUSE_US);
    CHECK(!post(qp, IBV_WR_RDMA_WRITE, 8, IBV_SEND_SIGNALED));
    await(cq);
    await(other);
}

/* The queue takes only the first DEPTH requests of the chain, and then nothing. */
static void full_queue(void)
{
    struct ibv_qp *qp = connect_qp(pd, cq, NULL);
    struct ibv_sge piece = {.length = 8};
    struct ibv_send_wr chain[DEPTH + 2], *refused;
    for (int i = 0; i < DEPTH + 2; i++)
        chain[i] = (struct ibv_send_wr){.next = i <= DEPTH ? &chain[i + 1] : NULL,
                                        .sg_list = &piece,
                                        .num_sge = 1,
                                        .opcode = IBV_WR_RDMA_WRITE,
                                        .send_flags = IBV_SEND_SIGNALED};
    CHECK(ibv_post_send(qp, chain, &refused) == ENOMEM && refused == &chain[DEPTH]);
    CHECK(post(qp, IBV_WR_RDMA_WRITE, 8, IBV_SEND_SIGNALED) == ENOMEM);
    for (int i = 0; i < DEPTH; i++)
        await(cq);
    CHECK(!post(qp, IBV_WR_RDMA_WRITE, 1024, IBV_SEND_SIGNALED));
    await(cq);
}

static void *poll_all(void *unused)
{
    struct ibv_wc completions[DEPTH];
    for (int done = 0; done < THREADED_POSTS; sched_yield())
        done += ibv_poll_cq(cq, DEPTH, completions);
    return unused;
}

static void threads(void)
{
    struct ibv_qp *qp = connect_qp(pd, cq, NULL);
    pthread_t poller;
    CHECK(!pthread_create(&poller, NULL, poll_all, NULL));
    for (int i = 0; i < THREADED_POSTS; i++)
        while (post(qp, IBV_WR_RDMA_WRITE, 8, IBV_SEND_SIGNALED) == ENOMEM)
            sched_yield();
    pthread_join(poller, NULL);
}

static void shared_queue(void)
{
    struct ibv_srq *srq = ibv_create_srq(pd, &(struct ibv_srq_init_attr){.attr.max_wr = DEPTH});
    struct ibv_sge piece = {.length = sizeof buffer};
    struct ibv_recv_wr request = {.sg_list = &piece, .num_sge = 1}, *refused;
    for (int i = 0; i < 3; i++)
        CHECK(!ibv_post_srq_recv(srq, &request, &refused));
    for (int i = 0; i < 3; i++) {
        struct ibv_qp *qp = connect_qp(pd, cq, srq);
        CHECK(!post(qp, IBV_WR_SEND, 100, 0) && await(cq).opcode == IBV_WC_RECV && !ibv_destroy_qp(qp));
    }
}

/* A request that a reset dropped must not lend its start to a later one. */
static void reset(void)
{
    struct ibv_qp *qp = connect_qp(pd, cq, NULL);
    struct ibv_recv_wr request = {0}, *refused;
    CHECK(!ibv_post_recv(qp, &request, &refused));
    CHECK(!ibv_modify_qp(qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RESET}, IBV_QP_STATE));
    usleep(PAUSE_US);
    CHECK(!ibv_post_recv(qp, &request, &refused) && !post(qp, IBV_WR_SEND, 8, 0));
    await(cq);
}

static void shut_down(void)
{
    struct ibv_qp *qp = connect_qp(pd, cq, NULL);
    CHECK(!post(qp, IBV_WR_RDMA_WRITE, 8, IBV_SEND_SIGNALED) && await(cq).status == IBV_WC_SUCCESS);
    CHECK(!ibv_modify_qp(qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, IBV_QP_STATE));
    CHECK(!post(qp, IBV_WR_RDMA_WRITE, 8, IBV_SEND_SIGNALED) && await(cq).status == IBV_WC_WR_FLUSH_ERR);
}

static void registrations(void)
{
    for (int i = 0; i < REGISTRATIONS; i++)
        CHECK(!ibv_dereg_mr(ibv_reg_mr(pd, buffer, sizeof buffer, 0)));
    CHECK(ibv_reg_mr(pd, buffer, sizeof buffer / 2, 0));
}

/* Prints what each call returns, and its errno if it fails. */
static void reregistrations(void)
{
    struct ibv_mr *region = ibv_reg_mr(pd, buffer, sizeof buffer, 0);
    CHECK(region);
    const int moved = ibv_rereg_mr(region, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, buffer, 1024, 0);
    printf("%d %d\n", moved, moved ? errno : 0);
    const int opened = ibv_rereg_mr(region, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, IBV_ACCESS_LOCAL_WRITE);
    printf("%d %d\n", opened, opened ? errno : 0);
}

/* A small write, a large one and three more. The device fails those that the test has told it to. */
static void writes(void)
{
    struct ibv_qp *qp = connect_qp(pd, cq, NULL);
    int failures = 0;
    for (int i = 0; i < 5; i++) {
        CHECK(!post(qp, IBV_WR_RDMA_WRITE, i == 1 ? 65536 : 8, IBV_SEND_SIGNALED));
        failures += await(cq).status != IBV_WC_SUCCESS;
    }
    CHECK(failures == 0);
}

/* As UCX does before it writes to the queue pair's ring by itself. */
static void direct(void)
{
    struct mlx5dv_obj object = {.qp.in = connect_qp(pd, cq, NULL)};
    CHECK(!mlx5dv_init_obj(&object, MLX5DV_OBJ_QP));
}

static void gpu_writes(void)
{
    void *cuda = dlopen("libcuda.so.1", RTLD_NOW);
    CHECK(cuda && ibv_reg_mr(pd, buffer, sizeof buffer, 0));
    CHECK(ibv_reg_mr(pd, dlsym(cuda, "stand_in_gpu_memory"), sizeof buffer, 0));
    writes();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"unsignalled", unsignalled},
                     {"full-queue", full_queue},
                     {"threads", threads},
                     {"shared-queue", shared_queue},
                     {"reset", reset},
                     {"shut-down", shut_down},
                     {"registrations", registrations},
                     {"reregistrations", reregistrations},
                     {"writes", writes},
                     {"gpu-writes", gpu_writes},
                     {"direct", direct}};
    CHECK(argc == 2);
    struct ibv_context *context = open_first_device();
    pd = ibv_alloc_pd(context);
    cq = ibv_create_cq(context, DEPTH, NULL, NULL, 0);
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return ibv_close_device(context);
        }
    return 2;
}
