/*
 * A verbs device in memory, preloaded over the real libibverbs, which still lists the devices of a made-up sysfs.
 * A request completes as it is posted, and a send lands in the sender's own receive queue. No data moves.
 *
 *     FAIL_STATUS, FAIL_ABOVE   requests of more bytes than the second fail with the first
 *     FAIL_GPU_MEMORY           registering the CUDA stand-in's memory gives EFAULT
 *     FAIL_REGISTRATION         registering anything gives this errno
 */
#include <dlfcn.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdatomic.h>
#include <stdlib.h>

#undef ibv_reg_mr

enum { ENTRIES = 64, VENDOR_ERROR = 129 };

/* One thread may post while another polls. */
struct queue {
    struct ibv_wc entries[ENTRIES];
    atomic_uint produced, consumed;
};

struct cq {
    struct ibv_cq public;
    struct queue completions;
};

struct srq {
    struct ibv_srq public;
    struct queue receives;
};

struct qp {
    struct ibv_qp public;
    struct queue receives;
};

static int fail_status, fail_above;

static int number_from(const char *variable)
{
    const char *value = getenv(variable);
    return value ? atoi(value) : 0;
}

static unsigned length_of(struct queue *queue)
{
    return atomic_load_explicit(&queue->produced, memory_order_acquire) -
           atomic_load_explicit(&queue->consumed, memory_order_acquire);
}

static void push(struct queue *queue, struct ibv_wc entry)
{
    const unsigned produced = atomic_load_explicit(&queue->produced, memory_order_relaxed);
    queue->entries[produced % ENTRIES] = entry;
    atomic_store_explicit(&queue->produced, produced + 1, memory_order_release);
}

static struct ibv_wc pop(struct queue *queue)
{
    const unsigned consumed = atomic_load_explicit(&queue->consumed, memory_order_relaxed);
    const struct ibv_wc entry = queue->entries[consumed % ENTRIES];
    atomic_store_explicit(&queue->consumed, consumed + 1, memory_order_release);
    return entry;
}

static int poll_cq(struct ibv_cq *cq, int capacity, struct ibv_wc *completions)
{
    struct queue *queue = &((struct cq *)cq)->completions;
    int count = 0;
    while (count < capacity && length_of(queue))
        completions[count++] = pop(queue);
    return count;
}

static void deliver(struct ibv_qp *qp, uint32_t bytes)
{
    struct ibv_wc receive = pop(qp->srq ? &((struct srq *)qp->srq)->receives : &((struct qp *)qp)->receives);
    receive.qp_num = qp->qp_num;
    receive.byte_len = bytes;
    push(&((struct cq *)qp->recv_cq)->completions, receive);
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *request, struct ibv_send_wr **refused)
{
    struct queue *completions = &((struct cq *)qp->send_cq)->completions;
    for (; request; request = request->next) {
        if (length_of(completions) == ENTRIES) {
            *refused = request;
            return ENOMEM;
        }
        struct ibv_wc completion = {.wr_id = request->wr_id, .opcode = IBV_WC_RDMA_WRITE, .qp_num = qp->qp_num};
        if (qp->state == IBV_QPS_ERR) {
            completion.status = IBV_WC_WR_FLUSH_ERR;
        } else if (fail_status && (int)request->sg_list->length > fail_above) {
            completion.status = fail_status;
            completion.vendor_err = VENDOR_ERROR;
            qp->state = IBV_QPS_ERR;
        } else if (request->opcode == IBV_WR_SEND) {
            deliver(qp, request->sg_list->length);
        }
        if (completion.status || request->send_flags & IBV_SEND_SIGNALED)
            push(completions, completion);
    }
    return 0;
}

static int post_receives(struct queue *queue, const struct ibv_recv_wr *request)
{
    for (; request; request = request->next)
        push(queue, (struct ibv_wc){.wr_id = request->wr_id, .opcode = IBV_WC_RECV});
    return 0;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *request, struct ibv_recv_wr **refused)
{
    (void)refused;
    return post_receives(&((struct qp *)qp)->receives, request);
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *request, struct ibv_recv_wr **refused)
{
    (void)refused;
    return post_receives(&((struct srq *)srq)->receives, request);
}

static int release(void *object)
{
    free(object);
    return 0;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    fail_status = number_from("FAIL_STATUS");
    fail_above = number_from("FAIL_ABOVE");
    struct ibv_context *context = calloc(1, sizeof *context);
    context->device = device;
    context->ops = (struct ibv_context_ops){
        .poll_cq = poll_cq, .post_send = post_send, .post_recv = post_recv, .post_srq_recv = post_srq_recv};
    return context;
}

int ibv_close_device(struct ibv_context *context)
{
    return release(context);
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
    struct ibv_pd *pd = calloc(1, sizeof *pd);
    pd->context = context;
    return pd;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *address, size_t length, int access)
{
    (void)access;
    void *cuda = getenv("FAIL_GPU_MEMORY") ? dlopen("libcuda.so.1", RTLD_NOW) : NULL;
    errno = cuda && address == dlsym(cuda, "stand_in_gpu_memory") ? EFAULT : number_from("FAIL_REGISTRATION");
    if (errno)
        return NULL;
    struct ibv_mr *region = malloc(sizeof *region);
    *region = (struct ibv_mr){.context = pd->context, .pd = pd, .addr = address, .length = length};
    return region;
}

int ibv_rereg_mr(struct ibv_mr *region, int flags, struct ibv_pd *pd, void *address, size_t length, int access)
{
    (void)pd, (void)access;
    if (flags & IBV_REREG_MR_CHANGE_TRANSLATION) {
        region->addr = address;
        region->length = length;
    }
    return 0;
}

int ibv_dereg_mr(struct ibv_mr *region)
{
    return release(region);
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int entries, void *user, struct ibv_comp_channel *channel,
                             int vector)
{
    (void)vector;
    struct cq *cq = calloc(1, sizeof *cq);
    cq->public = (struct ibv_cq){.context = context, .channel = channel, .cq_context = user, .cqe = entries};
    return &cq->public;
}

struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attributes)
{
    struct srq *srq = calloc(1, sizeof *srq);
    srq->public = (struct ibv_srq){.context = pd->context, .srq_context = attributes->srq_context, .pd = pd};
    return &srq->public;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attributes)
{
    static uint32_t number;
    struct qp *qp = calloc(1, sizeof *qp);
    qp->public = (struct ibv_qp){.context = pd->context,
                                 .pd = pd,
                                 .send_cq = attributes->send_cq,
                                 .recv_cq = attributes->recv_cq,
                                 .srq = attributes->srq,
                                 .qp_num = ++number,
                                 .qp_type = attributes->qp_type};
    return &qp->public;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *change, int mask)
{
    if (mask & IBV_QP_STATE)
        qp->state = change->qp_state;
    while (qp->state == IBV_QPS_RESET && length_of(&((struct qp *)qp)->receives))
        pop(&((struct qp *)qp)->receives);
    return 0;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
    return release(qp);
}

int mlx5dv_init_obj(void *objects, uint64_t types)
{
    (void)objects, (void)types;
    return 0;
}
