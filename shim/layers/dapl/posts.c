/* DAPL's sends, receives and RDMA operations. */
#include "layers/dapl/queues.h"

#include <dat2/dat_ib_extensions.h>
#include <stdarg.h>

struct work {
    DAT_HANDLE handle;
    DAT_COUNT segments;
    const DAT_LMR_TRIPLET *vector;
    DAT_DTO_COOKIE cookie;
    DAT_COMPLETION_FLAGS flags;
};

struct post {
    struct ft_span span;
    struct ft_transfer transfer;
    struct ft_op *op;
    struct ft_dapl_queue *queue;
    struct ft_pending *listed_in; /* or NULL */
    uint64_t cookie;
};

FT_INLINE bool begin_post(struct post *post, struct ft_op *op, uintptr_t site, struct work work)
{
    if (!ft_span_begin(&post->span, op, site, FT_TIME_POST))
        return false;
    struct ft_dapl_queue *queue = ft_dapl_queue(work.handle);
    post->op = op;
    post->queue = queue;
    post->cookie = work.cookie.as_64;
    post->listed_in = NULL;
    post->transfer =
        (struct ft_transfer){.peer = queue ? queue->peer : FT_PEER_NONE, .channel = queue ? queue->channel : 0};
    for (DAT_COUNT i = 0; work.vector && i < work.segments; i++)
        post->transfer.bytes += work.vector[i].segment_length;

    /* A suppressed operation has an event only if it fails. */
    if (queue && !(work.flags & DAT_COMPLETION_SUPPRESS_FLAG)) {
        struct ft_pending *table = op->role == FT_ROLE_RECEIVE ? &queue->receives : &queue->requests;
        ft_lock(&queue->lock);
        struct ft_request *request = ft_pending_add(table, post->cookie, &post->span, &post->transfer);
        if (request) {
            request->user = (uintptr_t)op;
            post->listed_in = table;
        }
        ft_unlock(&queue->lock);
    }
    return true;
}

static FT_COLD void end_failed_post(struct post *post, DAT_RETURN result)
{
    if (post->listed_in) {
        ft_lock(&post->queue->lock);
        ft_pending_undo(post->listed_in, post->cookie);
        ft_unlock(&post->queue->lock);
    }
    if (DAT_GET_TYPE(result) == DAT_INSUFFICIENT_RESOURCES) {
        ft_span_end_refused(&post->span, post->transfer.channel);
        return;
    }
    post->transfer.failed = true;
    ft_span_end(&post->span, &post->transfer);
    ft_dapl_report(post->op, post->span.site, result, NULL);
}

FT_INLINE DAT_RETURN end_post(struct post *post, DAT_RETURN result)
{
    if (FT_UNLIKELY(result != DAT_SUCCESS)) {
        end_failed_post(post, result);
        return result;
    }
    if (post->op->role != FT_ROLE_RECEIVE)
        ft_span_sent(&post->span, post->transfer.channel, post->transfer.peer, post->transfer.bytes);
    ft_span_end(&post->span, &post->transfer);
    return result;
}

#define POST(name, role, parameters, arguments, flags)                                                  \
    FT_DAPL_WRAPPER(name);                                                                              \
    static DAT_RETURN traced_##name parameters                                                          \
    {                                                                                                   \
        static struct ft_op op = FT_OP(DAPL, role, #name);                                              \
        struct post post;                                                                               \
        if (!begin_post(&post, &op, FT_CALLER, (struct work){handle, segments, vector, cookie, flags})) \
            return FT_DAPL_NEXT(name) arguments;                                                        \
        return end_post(&post, FT_DAPL_NEXT(name) arguments);                                           \
    }

#define LOCAL DAT_HANDLE handle, DAT_COUNT segments, DAT_LMR_TRIPLET *vector, DAT_DTO_COOKIE cookie
#define RDMA (LOCAL, const DAT_RMR_TRIPLET *remote, DAT_COMPLETION_FLAGS flags)

POST(dat_ep_post_send, SEND, (LOCAL, DAT_COMPLETION_FLAGS flags), (handle, segments, vector, cookie, flags), flags)
POST(dat_ep_post_recv, RECEIVE, (LOCAL, DAT_COMPLETION_FLAGS flags), (handle, segments, vector, cookie, flags), 0)
POST(dat_srq_post_recv, RECEIVE, (LOCAL), (handle, segments, vector, cookie), 0)
POST(dat_ep_post_rdma_read, ONE_SIDED, RDMA, (handle, segments, vector, cookie, remote, flags), flags)
POST(dat_ep_post_rdma_write, ONE_SIDED, RDMA, (handle, segments, vector, cookie, remote, flags), flags)

/* InfiniBand's further operations are macros over one variadic function, whose arguments all fit in a word each. */
enum { MAX_WORDS = 16, ONE_SEGMENT = -1 };

static struct extension {
    struct ft_op op;
    int segments, vector, cookie, flags; /* which word each is */
} extensions[] = {
    [DAT_IB_FETCH_AND_ADD_OP] = {FT_OP(DAPL, ONE_SIDED, "dat_ib_post_fetch_and_add"), ONE_SEGMENT, 1, 2, 4},
    [DAT_IB_CMP_AND_SWAP_OP] = {FT_OP(DAPL, ONE_SIDED, "dat_ib_post_cmp_and_swap"), ONE_SEGMENT, 2, 3, 5},
    [DAT_IB_RDMA_WRITE_IMMED_OP] = {FT_OP(DAPL, ONE_SIDED, "dat_ib_post_rdma_write_immed"), 0, 1, 2, 5},
    [DAT_IB_UD_SEND_OP] = {FT_OP(DAPL, SEND, "dat_ib_post_send_ud"), 0, 1, 3, 4},
};

#define FOUR(words, first) (words)[first], (words)[(first) + 1], (words)[(first) + 2], (words)[(first) + 3]

FT_DAPL_WRAPPER(dat_extension_op);
static __attribute__((no_sanitize_address)) DAT_RETURN traced_dat_extension_op(DAT_HANDLE handle,
                                                                               DAT_EXTENDED_OP operation, ...)
{
    uint64_t words[MAX_WORDS];
    va_list arguments;
    va_start(arguments, operation);
    for (size_t i = 0; i < MAX_WORDS; i++)
        words[i] = va_arg(arguments, uint64_t);
    va_end(arguments);

    struct post post;
    bool recorded = false;
    if ((size_t)operation < FT_COUNT(extensions) && ft_dapl_queue(handle)) {
        struct extension *extension = &extensions[operation];
        const struct work work = {handle,
                                  extension->segments == ONE_SEGMENT ? 1 : (DAT_COUNT)words[extension->segments],
                                  (const DAT_LMR_TRIPLET *)(uintptr_t)words[extension->vector],
                                  {.as_64 = words[extension->cookie]},
                                  (DAT_COMPLETION_FLAGS)words[extension->flags]};
        recorded = begin_post(&post, &extension->op, FT_CALLER, work);
    }
    const DAT_RETURN result = FT_DAPL_NEXT(dat_extension_op)(handle, operation, FOUR(words, 0), FOUR(words, 4),
                                                             FOUR(words, 8), FOUR(words, 12));
    return recorded ? end_post(&post, result) : result;
}
