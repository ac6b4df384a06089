/* UCP's tag, active-message, stream, RMA and atomic operations, and the calls that drive them. */
#include "layers/ucx/post.h"

#define BYTES ucp_dt_make_contig(1)
#define POSTER(name, role, shape) static struct ft_ucx_poster name##_poster = {FT_OP(UCX, role, #name), FT_UCX_##shape}
#define MESSAGE(...) ((struct ft_ucx_message){__VA_ARGS__})

void ft_ucx_post_failed(struct ft_op *op, const struct ft_span *span, uint64_t bytes, int32_t peer, uint8_t channel,
                        ucs_status_t status)
{
    if (status == UCS_ERR_NO_RESOURCE) {
        ft_span_end_refused(span, channel);
        return;
    }
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail(&details, "bytes", "%zu", (size_t)bytes);
    ft_span_end(span, &(struct ft_transfer){.bytes = bytes, .peer = peer, .channel = channel, .failed = true});
    ft_ucx_report(op, span->site, status, &details);
}

FT_INLINE ucp_datatype_t datatype_of(const ucp_request_param_t *param)
{
    return param->op_attr_mask & UCP_OP_ATTR_FIELD_DATATYPE ? param->datatype : BYTES;
}

FT_INLINE enum ft_ucx_protocol tag_protocol(const ucp_request_param_t *param)
{
    return param->op_attr_mask & UCP_OP_ATTR_FLAG_FAST_CMPL ? FT_UCX_TAG_FAST : FT_UCX_TAG;
}

FT_INLINE struct ft_ucx_message with_param(struct ft_ucx_message message, const ucp_request_param_t *param)
{
    message.always_timed |= !!(param->op_attr_mask & UCP_OP_ATTR_FLAG_NO_IMM_CMPL);
    return message;
}

/* The program's parameters with a relay, and a place for the length of a tagged message that is already there. */
struct watched_param {
    ucp_request_param_t param;
    ucp_tag_recv_info_t tag_info;
    const size_t *received;
};

/* Fields that later releases added lie past the end of our struct, so parameters that have any are left as they are. */
enum { LATER_FIELDS = UCP_OP_ATTR_FLAG_NO_IMM_CMPL - 2 * UCP_OP_ATTR_FIELD_MEMH };

/* A program built with older headers has a shorter struct, so these are read only if they are set. */
FT_INLINE void copy_last_fields(ucp_request_param_t *copy, const ucp_request_param_t *param)
{
    if (param->op_attr_mask & UCP_OP_ATTR_FIELD_MEMORY_TYPE)
        copy->memory_type = param->memory_type;
    if (param->op_attr_mask & UCP_OP_ATTR_FIELD_RECV_INFO)
        copy->recv_info = param->recv_info;
    if (param->op_attr_mask & UCP_OP_ATTR_FIELD_MEMH)
        copy->memh = param->memh;
}

FT_INLINE const ucp_request_param_t *watch(struct ft_ucx_post *post, const ucp_request_param_t *param,
                                           struct watched_param *watched, enum ft_ucx_shape shape)
{
    const uint32_t mask = param->op_attr_mask;
    watched->received = NULL;
    if (FT_UNLIKELY(mask & LATER_FIELDS))
        return param;
    ft_function *callback = mask & UCP_OP_ATTR_FIELD_CALLBACK ? (ft_function *)param->cb.send : NULL;
    callback = ft_ucx_post_callback(post, callback);
    if (FT_UNLIKELY(!post->relayed))
        return param;

    ucp_request_param_t *copy = &watched->param;
    copy->op_attr_mask = mask | UCP_OP_ATTR_FIELD_CALLBACK;
    copy->flags = param->flags;
    copy->request = param->request;
    copy->cb.send = (ucp_send_nbx_callback_t)callback;
    copy->datatype = param->datatype;
    copy->user_data = param->user_data;
    copy->reply_buffer = param->reply_buffer;
    copy->memory_type = UCS_MEMORY_TYPE_HOST;
    copy->recv_info.length = NULL;
    copy->memh = NULL;
    if (FT_UNLIKELY(mask & (UCP_OP_ATTR_FIELD_MEMORY_TYPE | UCP_OP_ATTR_FIELD_RECV_INFO | UCP_OP_ATTR_FIELD_MEMH)))
        copy_last_fields(copy, param);
    if (shape == FT_UCX_TAG_INFO && !(mask & UCP_OP_ATTR_FIELD_RECV_INFO)) {
        watched->tag_info.length = post->bytes; /* stays so on releases that do not fill it in */
        watched->received = &watched->tag_info.length;
        copy->recv_info.tag_info = &watched->tag_info;
        copy->op_attr_mask |= UCP_OP_ATTR_FIELD_RECV_INFO;
    }
    return copy;
}

FT_INLINE bool is_delegated(void)
{
    if (FT_LIKELY(!ft_ucx_delegating))
        return false;
    ft_ucx_delegating = false;
    return true;
}

#define POST_WITH_PARAM(name, shape, arguments, length)                             \
    struct watched_param watched;                                                   \
    param = watch(&post, param, &watched, FT_UCX_##shape);                          \
    ucs_status_ptr_t result = FT_NEXT(name) arguments;                              \
    ft_ucx_post_end(&post, result, watched.received ? watched.received : (length)); \
    return result

/* A call whose last argument is `param`. `length` points to what a receive got at once, or is NULL. */
#define NBX(name, role, shape, parameters, arguments, message, length)                                               \
    POSTER(name, role, shape);                                                                                       \
    FT_INTERPOSE(ft_ucp, name);                                                                                      \
    static FT_OUT_OF_LINE ucs_status_ptr_t general_##name(FT_UNPACK parameters, uintptr_t site)                      \
    {                                                                                                                \
        struct ft_ucx_post post;                                                                                     \
        if (is_delegated() || !param ||                                                                              \
            !ft_ucx_post_begin(&post, &name##_poster, site, with_param(MESSAGE message, param), datatype_of(param))) \
            return FT_NEXT(name) arguments;                                                                          \
        POST_WITH_PARAM(name, shape, arguments, length);                                                             \
    }                                                                                                                \
    FT_EXPORT ucs_status_ptr_t name parameters                                                                       \
    {                                                                                                                \
        struct ft_ucx_post post;                                                                                     \
        if (FT_UNLIKELY(ft_ucx_delegating) || FT_UNLIKELY(!param) ||                                                 \
            !ft_ucx_post_begin_usual(&post, &name##_poster, FT_CALLER, with_param(MESSAGE message, param),           \
                                     datatype_of(param), FT_ROLE_##role == FT_ROLE_RECEIVE))                         \
            return general_##name(FT_UNPACK arguments, FT_CALLER);                                                   \
        POST_WITH_PARAM(name, shape, arguments, length);                                                             \
    }

/* An older call, which takes its callback as `cb`. */
#define NB(name, role, shape, parameters, arguments, message, datatype, length)                                   \
    POSTER(name, role, shape);                                                                                    \
    FT_INTERPOSE(ft_ucp, name);                                                                                   \
    FT_EXPORT ucs_status_ptr_t name parameters                                                                    \
    {                                                                                                             \
        struct ft_ucx_post post;                                                                                  \
        if (ft_ucx_delegating || !ft_ucx_post_begin(&post, &name##_poster, FT_CALLER, MESSAGE message, datatype)) \
            return FT_NEXT(name) arguments;                                                                       \
        cb = (__typeof__(cb))ft_ucx_post_callback(&post, (ft_function *)cb);                                      \
        ft_ucx_delegating = true;                                                                                 \
        ucs_status_ptr_t result = FT_NEXT(name) arguments;                                                        \
        ft_ucx_delegating = false;                                                                                \
        ft_ucx_post_end(&post, result, length);                                                                   \
        return result;                                                                                            \
    }

/* An older call with no callback, which is seen to complete only if it does so at once. `ok` is what UCS_OK means. */
#define STATUS_MEANING(ok, name, role, parameters, arguments, message, datatype)                                  \
    POSTER(name, role, NO_LENGTH);                                                                                \
    FT_INTERPOSE(ft_ucp, name);                                                                                   \
    FT_EXPORT ucs_status_t name parameters                                                                        \
    {                                                                                                             \
        struct ft_ucx_post post;                                                                                  \
        if (ft_ucx_delegating || !ft_ucx_post_begin(&post, &name##_poster, FT_CALLER, MESSAGE message, datatype)) \
            return FT_NEXT(name) arguments;                                                                       \
        ft_ucx_delegating = true;                                                                                 \
        const ucs_status_t status = FT_NEXT(name) arguments;                                                      \
        ft_ucx_delegating = false;                                                                                \
        ft_ucx_post_end(&post, UCS_STATUS_PTR(status == UCS_OK ? (ok) : status), NULL);                           \
        return status;                                                                                            \
    }

#define STATUS(...) STATUS_MEANING(UCS_OK, __VA_ARGS__)

/* A call that looks for work without blocking, and returns zero if there is none. */
#define POLL(type, name, parameters, arguments)                                                        \
    static struct ft_op name##_op = FT_OP(UCX, POLL, #name);                                           \
    FT_INTERPOSE(ft_ucp, name);                                                                        \
    static FT_OUT_OF_LINE type general_##name(FT_UNPACK parameters, uintptr_t site)                    \
    {                                                                                                  \
        struct ft_span span;                                                                           \
        if (!ft_span_begin(&span, &name##_op, site, FT_TIME_SAMPLED))                                  \
            return FT_NEXT(name) arguments;                                                            \
        type result = FT_NEXT(name) arguments;                                                         \
        ft_span_end_as(&span, result ? FT_KIND_CALL : FT_KIND_EMPTY, FT_NO_TRANSFER, 0);               \
        return result;                                                                                 \
    }                                                                                                  \
    FT_EXPORT type name parameters                                                                     \
    {                                                                                                  \
        __typeof__(name) *next = FT_NEXT_IF_KNOWN(name);                                               \
        struct ft_span span;                                                                           \
        if (FT_UNLIKELY(!next) || !ft_span_begin_usual(&span, &name##_op, FT_CALLER, FT_TIME_SAMPLED)) \
            return general_##name(FT_UNPACK arguments, FT_CALLER);                                     \
        type result = next arguments;                                                                  \
        ft_span_end_as(&span, result ? FT_KIND_CALL : FT_KIND_EMPTY, FT_NO_TRANSFER, 0);               \
        return result;                                                                                 \
    }

#define PARAM const ucp_request_param_t *param
#define OUT ucp_ep_h ep, const void *buffer, size_t count
#define IN ucp_worker_h worker, void *buffer, size_t count
#define REMOTE uint64_t remote_addr, ucp_rkey_h rkey
#define SENT(protocol) (ep, protocol, buffer, count)
#define ANSWERED(protocol) (ep, protocol, buffer, count, .always_timed = true)
#define RECEIVED (.buffer = buffer, .count = count)
#define NOTHING (0)

/* clang-format off */
NBX(ucp_tag_send_nbx, SEND, NO_LENGTH, (OUT, ucp_tag_t tag, PARAM),
    (ep, buffer, count, tag, param), SENT(tag_protocol(param)), NULL)
NBX(ucp_tag_send_sync_nbx, SEND, NO_LENGTH, (OUT, ucp_tag_t tag, PARAM),
    (ep, buffer, count, tag, param), ANSWERED(FT_UCX_TAG), NULL)
NBX(ucp_tag_recv_nbx, RECEIVE, TAG_INFO, (IN, ucp_tag_t tag, ucp_tag_t tag_mask, PARAM),
    (worker, buffer, count, tag, tag_mask, param), RECEIVED, NULL)
NBX(ucp_tag_msg_recv_nbx, RECEIVE, TAG_INFO, (IN, ucp_tag_message_h message, PARAM),
    (worker, buffer, count, message, param), RECEIVED, NULL)
NBX(ucp_am_send_nbx, SEND, NO_LENGTH,
    (ucp_ep_h ep, unsigned id, const void *header, size_t header_length, const void *buffer, size_t count, PARAM),
    (ep, id, header, header_length, buffer, count, param), (ep, FT_UCX_AM, buffer, count, header_length), NULL)
NBX(ucp_am_recv_data_nbx, RECEIVE, LENGTH, (ucp_worker_h worker, void *data_desc, void *buffer, size_t count, PARAM),
    (worker, data_desc, buffer, count, param), RECEIVED, NULL)
NBX(ucp_stream_send_nbx, SEND, NO_LENGTH, (OUT, PARAM), (ep, buffer, count, param), SENT(FT_UCX_EAGER), NULL)
NBX(ucp_stream_recv_nbx, RECEIVE, LENGTH, (ucp_ep_h ep, void *buffer, size_t count, size_t *length, PARAM),
    (ep, buffer, count, length, param), RECEIVED, length)
NBX(ucp_put_nbx, ONE_SIDED, NO_LENGTH, (OUT, REMOTE, PARAM),
    (ep, buffer, count, remote_addr, rkey, param), SENT(FT_UCX_EAGER), NULL)
NBX(ucp_get_nbx, ONE_SIDED, NO_LENGTH, (ucp_ep_h ep, void *buffer, size_t count, REMOTE, PARAM),
    (ep, buffer, count, remote_addr, rkey, param), ANSWERED(FT_UCX_EAGER), NULL)
NBX(ucp_atomic_op_nbx, ONE_SIDED, NO_LENGTH,
    (ucp_ep_h ep, ucp_atomic_op_t opcode, const void *buffer, size_t count, REMOTE, PARAM),
    (ep, opcode, buffer, count, remote_addr, rkey, param), ANSWERED(FT_UCX_EAGER), NULL)
NBX(ucp_ep_flush_nbx, OTHER, NO_LENGTH, (ucp_ep_h ep, PARAM), (ep, param), NOTHING, NULL)
NBX(ucp_worker_flush_nbx, OTHER, NO_LENGTH, (ucp_worker_h worker, PARAM), (worker, param), NOTHING, NULL)

NB(ucp_tag_send_nb, SEND, NO_LENGTH, (OUT, ucp_datatype_t datatype, ucp_tag_t tag, ucp_send_callback_t cb),
   (ep, buffer, count, datatype, tag, cb), SENT(FT_UCX_TAG), datatype, NULL)
NB(ucp_tag_send_sync_nb, SEND, NO_LENGTH, (OUT, ucp_datatype_t datatype, ucp_tag_t tag, ucp_send_callback_t cb),
   (ep, buffer, count, datatype, tag, cb), ANSWERED(FT_UCX_TAG), datatype, NULL)
NB(ucp_tag_recv_nb, RECEIVE, TAG_INFO,
   (IN, ucp_datatype_t datatype, ucp_tag_t tag, ucp_tag_t tag_mask, ucp_tag_recv_callback_t cb),
   (worker, buffer, count, datatype, tag, tag_mask, cb), RECEIVED, datatype, NULL)
NB(ucp_tag_msg_recv_nb, RECEIVE, TAG_INFO,
   (IN, ucp_datatype_t datatype, ucp_tag_message_h message, ucp_tag_recv_callback_t cb),
   (worker, buffer, count, datatype, message, cb), RECEIVED, datatype, NULL)
NB(ucp_am_send_nb, SEND, NO_LENGTH,
   (ucp_ep_h ep, uint16_t id, const void *buffer, size_t count, ucp_datatype_t datatype, ucp_send_callback_t cb,
    unsigned flags),
   (ep, id, buffer, count, datatype, cb, flags), SENT(FT_UCX_EAGER), datatype, NULL)
NB(ucp_stream_send_nb, SEND, NO_LENGTH, (OUT, ucp_datatype_t datatype, ucp_send_callback_t cb, unsigned flags),
   (ep, buffer, count, datatype, cb, flags), SENT(FT_UCX_EAGER), datatype, NULL)
NB(ucp_stream_recv_nb, RECEIVE, LENGTH,
   (ucp_ep_h ep, void *buffer, size_t count, ucp_datatype_t datatype, ucp_stream_recv_callback_t cb, size_t *length,
    unsigned flags),
   (ep, buffer, count, datatype, cb, length, flags), RECEIVED, datatype, length)
NB(ucp_put_nb, ONE_SIDED, NO_LENGTH, (OUT, REMOTE, ucp_send_callback_t cb),
   (ep, buffer, count, remote_addr, rkey, cb), SENT(FT_UCX_EAGER), BYTES, NULL)
NB(ucp_get_nb, ONE_SIDED, NO_LENGTH, (ucp_ep_h ep, void *buffer, size_t count, REMOTE, ucp_send_callback_t cb),
   (ep, buffer, count, remote_addr, rkey, cb), ANSWERED(FT_UCX_EAGER), BYTES, NULL)
NB(ucp_atomic_fetch_nb, ONE_SIDED, NO_LENGTH,
   (ucp_ep_h ep, ucp_atomic_fetch_op_t opcode, uint64_t value, void *buffer, size_t count, REMOTE,
    ucp_send_callback_t cb),
   (ep, opcode, value, buffer, count, remote_addr, rkey, cb), ANSWERED(FT_UCX_EAGER), BYTES, NULL)
NB(ucp_ep_flush_nb, OTHER, NO_LENGTH, (ucp_ep_h ep, unsigned flags, ucp_send_callback_t cb),
   (ep, flags, cb), NOTHING, BYTES, NULL)
NB(ucp_worker_flush_nb, OTHER, NO_LENGTH, (ucp_worker_h worker, unsigned flags, ucp_send_callback_t cb),
   (worker, flags, cb), NOTHING, BYTES, NULL)

STATUS(ucp_tag_send_nbr, SEND, (OUT, ucp_datatype_t datatype, ucp_tag_t tag, void *req),
       (ep, buffer, count, datatype, tag, req), SENT(FT_UCX_TAG_FAST), datatype)
STATUS(ucp_put_nbi, ONE_SIDED, (OUT, REMOTE), (ep, buffer, count, remote_addr, rkey), SENT(FT_UCX_EAGER), BYTES)
STATUS(ucp_put, ONE_SIDED, (OUT, REMOTE), (ep, buffer, count, remote_addr, rkey), SENT(FT_UCX_EAGER), BYTES)
STATUS(ucp_get_nbi, ONE_SIDED, (ucp_ep_h ep, void *buffer, size_t count, REMOTE),
       (ep, buffer, count, remote_addr, rkey), SENT(FT_UCX_EAGER), BYTES)
STATUS(ucp_get, ONE_SIDED, (ucp_ep_h ep, void *buffer, size_t count, REMOTE),
       (ep, buffer, count, remote_addr, rkey), ANSWERED(FT_UCX_EAGER), BYTES)
STATUS_MEANING(UCS_INPROGRESS, ucp_atomic_post, ONE_SIDED,
               (ucp_ep_h ep, ucp_atomic_post_op_t opcode, uint64_t value, size_t count, REMOTE),
               (ep, opcode, value, count, remote_addr, rkey), (ep, FT_UCX_EAGER, NULL, count), BYTES)
STATUS(ucp_ep_flush, WAIT, (ucp_ep_h ep), (ep), NOTHING, BYTES)
STATUS(ucp_worker_flush, WAIT, (ucp_worker_h worker), (worker), NOTHING, BYTES)

POLL(unsigned, ucp_worker_progress, (ucp_worker_h worker), (worker))
POLL(ucp_tag_message_h, ucp_tag_probe_nb,
     (ucp_worker_h worker, ucp_tag_t tag, ucp_tag_t tag_mask, int remove, ucp_tag_recv_info_t *info),
     (worker, tag, tag_mask, remove, info))
POLL(ucs_status_ptr_t, ucp_stream_recv_data_nb, (ucp_ep_h ep, size_t *length), (ep, length))
/* clang-format on */

static struct ft_op wait_op = FT_OP(UCX, WAIT, "ucp_worker_wait");

FT_INTERPOSE(ft_ucp, ucp_worker_wait);
FT_EXPORT ucs_status_t ucp_worker_wait(ucp_worker_h worker)
{
    struct ft_span span;
    if (!ft_span_begin(&span, &wait_op, FT_CALLER, FT_TIME_ALWAYS))
        return FT_NEXT(ucp_worker_wait)(worker);
    const ucs_status_t status = FT_NEXT(ucp_worker_wait)(worker);
    ft_span_end(&span, &(struct ft_transfer){.peer = FT_PEER_NONE, .failed = status != UCS_OK});
    return status;
}
