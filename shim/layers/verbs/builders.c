/*
 * The ibv_wr_* calls, which build a batch of requests between ibv_wr_start and ibv_wr_complete. The batch is posted,
 * and its latency starts, at ibv_wr_complete. The API lets only one thread build on a queue pair at a time.
 */
#include "layers/verbs/addresses.h"
#include "layers/verbs/posts.h"
#include "layers/verbs/verbs.h"

#include <stdlib.h>
#include <string.h>

enum { SMALL_BATCH = 16, ATOMIC_BYTES = 8 };

/* X(slot, opcode, role, bytes, parameters, arguments) */
/* clang-format off */
#define BUILDERS(X) \
    X(wr_send, IBV_WR_SEND, SEND, 0, (struct ibv_qp_ex *qp), (qp)) \
    X(wr_send_imm, IBV_WR_SEND_WITH_IMM, SEND, 0, (struct ibv_qp_ex *qp, __be32 data), (qp, data)) \
    X(wr_send_inv, IBV_WR_SEND_WITH_INV, SEND, 0, (struct ibv_qp_ex *qp, uint32_t key), (qp, key)) \
    X(wr_send_tso, IBV_WR_TSO, SEND, 0, (struct ibv_qp_ex *qp, void *header, uint16_t size, uint16_t mss), \
      (qp, header, size, mss)) \
    X(wr_rdma_read, IBV_WR_RDMA_READ, ONE_SIDED, 0, (struct ibv_qp_ex *qp, uint32_t key, uint64_t address), \
      (qp, key, address)) \
    X(wr_rdma_write, IBV_WR_RDMA_WRITE, ONE_SIDED, 0, (struct ibv_qp_ex *qp, uint32_t key, uint64_t address), \
      (qp, key, address)) \
    X(wr_rdma_write_imm, IBV_WR_RDMA_WRITE_WITH_IMM, ONE_SIDED, 0, \
      (struct ibv_qp_ex *qp, uint32_t key, uint64_t address, __be32 data), (qp, key, address, data)) \
    X(wr_atomic_cmp_swp, IBV_WR_ATOMIC_CMP_AND_SWP, ONE_SIDED, ATOMIC_BYTES, \
      (struct ibv_qp_ex *qp, uint32_t key, uint64_t address, uint64_t old, uint64_t new), (qp, key, address, old, new)) \
    X(wr_atomic_fetch_add, IBV_WR_ATOMIC_FETCH_AND_ADD, ONE_SIDED, ATOMIC_BYTES, \
      (struct ibv_qp_ex *qp, uint32_t key, uint64_t address, uint64_t add), (qp, key, address, add)) \
    X(wr_local_inv, IBV_WR_LOCAL_INV, OTHER, 0, (struct ibv_qp_ex *qp, uint32_t key), (qp, key)) \
    X(wr_bind_mw, IBV_WR_BIND_MW, OTHER, 0, \
      (struct ibv_qp_ex *qp, struct ibv_mw *window, uint32_t key, const struct ibv_mw_bind_info *info), \
      (qp, window, key, info))

#define LATER_BUILDERS(X) \
    X(wr_atomic_write, FT_OPCODE_ATOMIC_WRITE, ONE_SIDED, ATOMIC_BYTES, \
      (struct ibv_qp_ex *qp, uint32_t key, uint64_t address, const void *data), (qp, key, address, data)) \
    X(wr_flush, FT_OPCODE_FLUSH, ONE_SIDED, 0, \
      (struct ibv_qp_ex *qp, uint32_t key, uint64_t address, size_t size, uint8_t type, uint8_t level), \
      (qp, key, address, size, type, level))

/* X(slot, member of the newest request, its value, parameters, arguments) */
#define SETTERS(X) \
    X(wr_set_sge, bytes, size, (struct ibv_qp_ex *qp, uint32_t key, uint64_t address, uint32_t size), \
      (qp, key, address, size)) \
    X(wr_set_sge_list, bytes, ft_verbs_bytes(pieces, count), \
      (struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *pieces), (qp, count, pieces)) \
    X(wr_set_inline_data, bytes, size, (struct ibv_qp_ex *qp, void *data, size_t size), (qp, data, size)) \
    X(wr_set_inline_data_list, bytes, inline_bytes(pieces, count), \
      (struct ibv_qp_ex *qp, size_t count, const struct ibv_data_buf *pieces), (qp, count, pieces)) \
    X(wr_set_ud_addr, peer, ft_verbs_handle_peer(handle), \
      (struct ibv_qp_ex *qp, struct ibv_ah *handle, uint32_t number, uint32_t key), (qp, handle, number, key))
/* clang-format on */

#define BUILDER_MEMBER(slot, opcode, role, bytes, parameters, arguments) void(*slot) parameters;
#define SETTER_MEMBER(slot, member, value, parameters, arguments) void(*slot) parameters;

/* These follow wr_abort, in libraries that are new enough to accept their bits in send_ops_flags. */
struct later_slots {
    LATER_BUILDERS(BUILDER_MEMBER)
};
enum { WITH_FLUSH = 1 << 11, WITH_ATOMIC_WRITE = 1 << 12 };

/* The provider's own functions, and the batch being built. */
struct ft_builders {
    BUILDERS(BUILDER_MEMBER)
    LATER_BUILDERS(BUILDER_MEMBER)
    SETTERS(SETTER_MEMBER)
    void (*wr_abort)(struct ibv_qp_ex *qp);
    int (*wr_complete)(struct ibv_qp_ex *qp);

    struct ft_work *batch; /* `small`, or allocated */
    size_t count, capacity;
    struct ft_work small[SMALL_BATCH];
};

#define BUILDER_OP(slot, opcode, role, bytes, parameters, arguments) [opcode] = FT_OP(VERBS, role, "ibv_" #slot),
static struct ft_op builder_ops[FT_OPCODES] = {BUILDERS(BUILDER_OP) LATER_BUILDERS(BUILDER_OP)};
static struct ft_op complete_op = FT_OP(VERBS, SEND, "ibv_wr_complete");

static uint64_t inline_bytes(const struct ibv_data_buf *pieces, size_t count)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += pieces[i].length;
    return bytes;
}

static FT_COLD bool grow_batch(struct ft_builders *builders)
{
    FT_KEEP_ERRNO;
    struct ft_work *larger = malloc(2 * builders->capacity * sizeof *larger);
    if (!larger)
        return false;
    memcpy(larger, builders->batch, builders->count * sizeof *larger);
    if (builders->batch != builders->small)
        free(builders->batch);
    builders->batch = larger;
    builders->capacity *= 2;
    return true;
}

FT_INLINE struct ft_builders *add_work(struct ibv_qp_ex *qp, uint8_t opcode, uint64_t bytes, uintptr_t site)
{
    const struct ft_queue_pair *pair = ft_verbs_pair(qp);
    struct ft_builders *builders = pair->builders;
    if (FT_LIKELY(builders->count < builders->capacity) || grow_batch(builders))
        builders->batch[builders->count++] = (struct ft_work){
            qp->wr_id, bytes, site, pair->peer, opcode, pair->signals_all || qp->wr_flags & IBV_SEND_SIGNALED};
    return builders;
}

#define BUILDER_WRAPPER(slot, opcode, role, bytes, parameters, arguments) \
    static void traced_##slot parameters                                  \
    {                                                                     \
        add_work(qp, opcode, bytes, FT_CALLER)->slot arguments;           \
    }
BUILDERS(BUILDER_WRAPPER)
LATER_BUILDERS(BUILDER_WRAPPER)

#define SETTER_WRAPPER(slot, member, value, parameters, arguments)  \
    static void traced_##slot parameters                            \
    {                                                               \
        struct ft_builders *builders = ft_verbs_pair(qp)->builders; \
        if (FT_LIKELY(builders->count))                             \
            builders->batch[builders->count - 1].member = value;    \
        builders->slot arguments;                                   \
    }
SETTERS(SETTER_WRAPPER)

static void traced_wr_abort(struct ibv_qp_ex *qp)
{
    struct ft_builders *builders = ft_verbs_pair(qp)->builders;
    builders->count = 0;
    builders->wr_abort(qp);
}

/* Each request goes by the name of the call that built it. Those calls are counted, but not timed. */
FT_INLINE void post_work(struct ft_queue_pair *pair, const struct ft_span *post, const struct ft_work *work)
{
    struct ft_op *op = &builder_ops[work->opcode];
    ft_thread_for(op);
    struct ft_span span = *post;
    span.op = ft_op_id(op);
    span.site = span.outer ? 0 : work->site;
    ft_verbs_sending(pair, &span, work);

    const struct ft_key key = {span.site, span.op, (uint16_t)span.outer, FT_KIND_CALL};
    const struct ft_transfer transfer = {.bytes = work->bytes, .channel = pair->channels[work->opcode]};
    ft_profile_count(span.thread, &key, &transfer)->row->flags |= FT_SERIES_SAMPLED;
}

static int traced_wr_complete(struct ibv_qp_ex *qp)
{
    struct ft_queue_pair *pair = ft_verbs_pair(qp);
    struct ft_builders *builders = pair->builders;
    const size_t count = builders->count;
    builders->count = 0;
    struct ft_span span;
    if (FT_UNLIKELY(!ft_span_begin(&span, &complete_op, FT_CALLER, FT_TIME_POST)))
        return builders->wr_complete(qp);

    /* The real call lets the next thread start building, so take the batch along in case it has to be undone. */
    struct ft_work copy[SMALL_BATCH];
    struct ft_work *batch = copy;
    if (FT_UNLIKELY(count > SMALL_BATCH)) {
        batch = builders->batch;
        builders->batch = builders->small;
        builders->capacity = SMALL_BATCH;
    }
    for (size_t i = 0; i < count; i++) {
        if (batch == copy)
            copy[i] = builders->batch[i];
        post_work(pair, &span, &batch[i]);
    }

    const int result = builders->wr_complete(qp);
    const struct ft_transfer transfer = {.peer = pair->peer};
    if (FT_LIKELY(result == 0)) {
        ft_span_end(&span, &transfer);
    } else {
        for (size_t i = 0; i < count; i++)
            ft_verbs_not_sent(pair, &span, &batch[i]);
        ft_verbs_post_failed(&span, &complete_op, FT_CALLER, pair, transfer, result);
    }
    if (FT_UNLIKELY(batch != copy)) {
        FT_KEEP_ERRNO;
        free(batch);
    }
    return result;
}

void ft_verbs_patch_builders(struct ft_queue_pair *pair, uint64_t send_ops_flags)
{
    struct ibv_qp_ex *qp = (struct ibv_qp_ex *)pair->qp;
    struct ft_builders *builders = calloc(1, sizeof *builders);
    if (!builders)
        return;
    builders->batch = builders->small;
    builders->capacity = SMALL_BATCH;
    pair->builders = builders;

#define PATCH(slot, ...) FT_VERBS_PATCH(qp, builders, slot, traced_##slot);
    BUILDERS(PATCH)
    SETTERS(PATCH)
    PATCH(wr_abort)
    PATCH(wr_complete)

    struct later_slots *later = (void *)((char *)qp + offsetof(struct ibv_qp_ex, wr_abort) + sizeof qp->wr_abort);
    if (send_ops_flags & WITH_ATOMIC_WRITE)
        FT_VERBS_PATCH(later, builders, wr_atomic_write, traced_wr_atomic_write);
    if (send_ops_flags & WITH_FLUSH)
        FT_VERBS_PATCH(later, builders, wr_flush, traced_wr_flush);
}

/* mlx5 puts in another wr_complete when the state changes. Any other module's is a tool's, which calls ours. */
void ft_verbs_repatch_builders(struct ft_queue_pair *pair)
{
    struct ibv_qp_ex *qp = (struct ibv_qp_ex *)pair->qp;
    struct ft_builders *builders = pair->builders;
    if (builders && qp->wr_complete != traced_wr_complete &&
        ft_module_path((uintptr_t)qp->wr_complete) == ft_module_path((uintptr_t)builders->wr_complete))
        PATCH(wr_complete)
}

void ft_verbs_free_builders(struct ft_queue_pair *pair)
{
    if (pair->builders && pair->builders->batch != pair->builders->small)
        free(pair->builders->batch);
    free(pair->builders);
    pair->builders = NULL;
}
