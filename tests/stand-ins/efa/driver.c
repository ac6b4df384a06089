/*
 * Stands in for EFA's kernel driver, under the real libibverbs, libefa and libfabric. The test makes the device node a
 * link to /dev/zero; this answers the commands that are written to it, and maps its rings.
 */
#include "device.h"

#include <errno.h>
#include <fcntl.h>
#include <rdma/efa-abi.h>
#include <rdma/ib_user_verbs.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { MAX_SENDS = 512, MAX_RECEIVES = 1024, MAX_COMPLETIONS = 1 << 15, PORT_ACTIVE = 4, MTU_4096 = 5 };
#define EXTENDED(command) (IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##command)

static struct completion_queue completion_queues[MAX_QUEUES];

static bool is_device(int descriptor)
{
    struct stat status;
    return descriptor >= 0 && fstat(descriptor, &status) == 0 && status.st_rdev == makedev(1, 5);
}

/* A ring's key for mmap is its address here. */
static void *new_ring(size_t size)
{
    return mmap(NULL, size + PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static void *map(void *address, size_t size, int protection, int flags, int descriptor, off_t offset)
{
    if (offset && is_device(descriptor))
        return (void *)syscall(SYS_mremap, offset, 0, size, MREMAP_MAYMOVE);
    return (void *)syscall(SYS_mmap, address, size, protection, flags, descriptor, offset);
}
extern __typeof__(map) mmap __attribute__((alias("map")));
extern __typeof__(map) mmap64 __attribute__((alias("map")));

static void get_context(struct ib_uverbs_get_context_resp *reply)
{
    reply->async_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    reply->num_comp_vectors = 1;
    struct efa_ibv_alloc_ucontext_resp *efa = (void *)reply->driver_data;
    *efa = (struct efa_ibv_alloc_ucontext_resp){.cmds_supp_udata_mask = EFA_USER_CMDS_SUPP_UDATA_QUERY_DEVICE |
                                                                        EFA_USER_CMDS_SUPP_UDATA_CREATE_AH,
                                                .sub_cqs_per_cq = 1,
                                                .inline_buf_size = INLINE_BYTES,
                                                .max_llq_size = MAX_SENDS * sizeof(struct send_entry)};
}

static void query_device(struct ib_uverbs_query_device_resp *reply)
{
    *reply = (struct ib_uverbs_query_device_resp){.vendor_id = 0x1d0f,
                                                  .vendor_part_id = 0xefa1,
                                                  .max_mr_size = 1ULL << 36,
                                                  .max_qp = 1024,
                                                  .max_qp_wr = MAX_SENDS,
                                                  .max_sge = 2,
                                                  .max_cq = MAX_QUEUES,
                                                  .max_cqe = MAX_COMPLETIONS,
                                                  .max_mr = 1 << 18,
                                                  .max_pd = MAX_QUEUES,
                                                  .max_ah = 1024,
                                                  .phys_port_cnt = 1};
}

static void query_device_extended(struct ib_uverbs_ex_query_device_resp *reply, bool wants_efa)
{
    query_device(&reply->base);
    reply->response_length = sizeof *reply;
    if (wants_efa)
        *(struct efa_ibv_ex_query_device_resp *)(reply + 1) =
            (struct efa_ibv_ex_query_device_resp){.max_sq_wr = MAX_SENDS,
                                                  .max_rq_wr = MAX_RECEIVES,
                                                  .max_sq_sge = 2,
                                                  .max_rq_sge = 1,
                                                  .device_caps = EFA_QUERY_DEVICE_CAPS_RNR_RETRY};
}

static int create_cq(uint32_t entries, const struct efa_ibv_create_cq *efa, struct ib_uverbs_create_cq_resp *reply,
                     struct efa_ibv_create_cq_resp *efa_reply)
{
    for (unsigned i = 0; i < MAX_QUEUES; i++) {
        if (completion_queues[i].ring)
            continue;
        const size_t size = (size_t)entries * efa->cq_entry_size;
        completion_queues[i] = (struct completion_queue){new_ring(size), entries, efa->cq_entry_size, 0};
        reply->cq_handle = i;
        reply->cqe = entries;
        *efa_reply = (struct efa_ibv_create_cq_resp){
            .q_mmap_key = (uintptr_t)completion_queues[i].ring, .q_mmap_size = size, .cq_idx = i};
        return 0;
    }
    return ENOMEM;
}

static struct work_queue new_work_queue(uint32_t size, size_t entry_size, uint32_t completions)
{
    return (struct work_queue){new_ring(size), new_ring(PAGE), size / entry_size, 0, &completion_queues[completions]};
}

static int create_qp(const struct ib_uverbs_create_qp *command, struct ib_uverbs_create_qp_resp *reply)
{
    const struct efa_ibv_create_qp *efa = (const void *)command->driver_data;
    for (unsigned i = 0; i < MAX_QUEUES; i++) {
        struct queue_pair *pair = &queue_pairs[i];
        if (pair->in_use)
            continue;
        pair->sends = new_work_queue(efa->sq_ring_size, sizeof(struct send_entry), command->send_cq_handle);
        pair->receives = new_work_queue(efa->rq_ring_size, sizeof(struct receive_entry), command->recv_cq_handle);
        device_connect(pair);
        *reply = (struct ib_uverbs_create_qp_resp){.qp_handle = i,
                                                   .qpn = pair->number,
                                                   .max_send_wr = command->max_send_wr,
                                                   .max_recv_wr = command->max_recv_wr,
                                                   .max_send_sge = command->max_send_sge,
                                                   .max_recv_sge = command->max_recv_sge,
                                                   .max_inline_data = command->max_inline_data};
        *(struct efa_ibv_create_qp_resp *)reply->driver_data =
            (struct efa_ibv_create_qp_resp){.rq_mmap_key = (uintptr_t)pair->receives.ring,
                                            .rq_mmap_size = efa->rq_ring_size,
                                            .rq_db_mmap_key = (uintptr_t)pair->receives.doorbell,
                                            .sq_db_mmap_key = (uintptr_t)pair->sends.doorbell,
                                            .llq_desc_mmap_key = (uintptr_t)pair->sends.ring};
        return 0;
    }
    return ENOMEM;
}

static int serve_extended(const struct ib_uverbs_cmd_hdr *header)
{
    const struct ib_uverbs_ex_cmd_hdr *extension = (const void *)(header + 1);
    void *reply = (void *)extension->response;
    if (header->command == EXTENDED(QUERY_DEVICE)) {
        query_device_extended(reply, extension->provider_out_words);
        return 0;
    }
    if (header->command != EXTENDED(CREATE_CQ))
        return EOPNOTSUPP;
    const struct ib_uverbs_ex_create_cq *command = (const void *)(extension + 1);
    struct ib_uverbs_ex_create_cq_resp *created = reply;
    return create_cq(command->cqe, (const void *)(command + 1), &created->base, (void *)(created + 1));
}

/* Returns an errno. A command that has a reply starts with the place for it. */
static int serve(const struct ib_uverbs_cmd_hdr *header)
{
    if (header->command & IB_USER_VERBS_CMD_FLAG_EXTENDED)
        return serve_extended(header);
    const void *command = header + 1;
    void *reply = header->out_words ? *(void *const *)command : &(uint64_t){0};
    memset(reply, 0, header->out_words * sizeof(uint32_t));

    switch (header->command) {
    case IB_USER_VERBS_CMD_GET_CONTEXT:
        get_context(reply);
        return 0;
    case IB_USER_VERBS_CMD_QUERY_DEVICE:
        query_device(reply);
        return 0;
    case IB_USER_VERBS_CMD_QUERY_PORT:
        *(struct ib_uverbs_query_port_resp *)reply = (struct ib_uverbs_query_port_resp){.max_msg_sz = MAX_MESSAGE,
                                                                                        .gid_tbl_len = 1,
                                                                                        .state = PORT_ACTIVE,
                                                                                        .max_mtu = MTU_4096,
                                                                                        .active_mtu = MTU_4096};
        return 0;
    case IB_USER_VERBS_CMD_REG_MR: {
        static uint32_t key;
        key++;
        *(struct ib_uverbs_reg_mr_resp *)reply =
            (struct ib_uverbs_reg_mr_resp){.mr_handle = key, .lkey = key, .rkey = key};
        return 0;
    }
    case IB_USER_VERBS_CMD_CREATE_CQ: {
        const struct ib_uverbs_create_cq *create = command;
        struct ib_uverbs_create_cq_resp *created = reply;
        return create_cq(create->cqe, (const void *)create->driver_data, created, (void *)created->driver_data);
    }
    case IB_USER_VERBS_CMD_CREATE_QP:
        return create_qp(command, reply);
    case IB_USER_VERBS_CMD_DESTROY_QP: {
        struct queue_pair *pair = &queue_pairs[((const struct ib_uverbs_destroy_qp *)command)->qp_handle];
        pair->in_use = false;
        close(pair->socket);
        return 0;
    }
    default: /* protection domains, address handles and state changes need no more than a reply of zeros */
        return 0;
    }
}

ssize_t write(int descriptor, const void *bytes, size_t size)
{
    if (!is_device(descriptor))
        return syscall(SYS_write, descriptor, bytes, size);
    pthread_mutex_lock(&device_lock);
    const int error = serve(bytes);
    pthread_mutex_unlock(&device_lock);
    errno = error ? error : errno;
    return error ? -1 : (ssize_t)size;
}
