/* Polling and waiting for completions, and matching them to their posts. */
#include "core/files.h"
#include "layers/verbs/addresses.h"
#include "layers/verbs/names.h"
#include "layers/verbs/verbs.h"
#include "record/poll.h"

#include <inttypes.h>
#include <stdio.h>

enum { MESSAGE_SIZE = 128 };

static struct ft_op poll_cq_op = FT_OP(VERBS, POLL, "ibv_poll_cq");
static struct ft_op start_poll_op = FT_OP(VERBS, POLL, "ibv_start_poll");
static struct ft_op next_poll_op = FT_OP(VERBS, POLL, "ibv_next_poll");
static struct ft_op req_notify_op = FT_OP(VERBS, OTHER, "ibv_req_notify_cq");
static struct ft_op get_cq_event_op = FT_OP(VERBS, WAIT, "ibv_get_cq_event");

FT_INLINE bool take_request(struct ft_pending *table, uint64_t id, struct ft_request *request)
{
    ft_biased_lock(&table->lock);
    const bool found = ft_pending_copy(table, id, true, request);
    ft_biased_unlock(&table->lock);
    return found;
}

/* `length` is NULL if the queue does not give lengths. It is only defined for receives in any case. */
FT_INLINE void succeeded(const struct ft_span *poll, struct ft_queue_pair *pair, uint64_t id, enum ibv_wc_opcode opcode,
                         const uint32_t *length, uint64_t now_ns)
{
    const bool is_receive = opcode & IBV_WC_RECV;
    struct ft_request request;
    if (FT_UNLIKELY(!pair || !take_request(is_receive ? pair->receives : pair->sends, id, &request)))
        return;
    pair->completed++;
    if (is_receive) {
        request.bytes = length ? *length : request.bytes;
        request.peer = pair->peer;
        struct ft_event_traffic *traffic = ft_span_traffic(poll, request.channel, request.peer);
        traffic->received++;
        traffic->received_bytes += request.bytes;
    } else if (FT_UNLIKELY(request.bytes > pair->largest_completed)) {
        pair->largest_completed = request.bytes;
    }
    ft_complete(poll->thread, &request, request.bytes, false, now_ns);
}

static void detail_work(struct ft_details *details, const struct ft_queue_pair *pair, const struct ft_work *work)
{
    ft_detail_text(details, "peer", pair->remote[0] ? pair->remote : ft_verbs_peer_address(work->peer));
    if (work->opcode != FT_OPCODE_UNKNOWN) {
        ft_detail_text(details, "opcode", ft_verbs_opcode_name(work->opcode));
        ft_detail(details, "bytes", "%" PRIu64, work->bytes);
    }
    ft_detail(details, "completed", "%" PRIu64, pair->completed);
    ft_detail(details, "largest_completed", "%" PRIu64, pair->largest_completed);
    ft_verbs_detail_pair(details, pair);
}

struct poll {
    const struct ft_span *span;
    struct ft_op *op;
    uintptr_t caller;
    uint64_t now_ns;
};

/* A failed completion has no opcode to say which queue it is from. An unsignalled request has one too, if it fails. */
static struct ft_work failed_work(const struct poll *poll, struct ft_queue_pair **pair, const struct ibv_wc *wc)
{
    struct ft_request request;
    if (!take_request((*pair)->sends, wc->wr_id, &request) && !take_request((*pair)->receives, wc->wr_id, &request))
        return (*pair)->latest_unsignalled;
    struct ft_queue_pair *poster = (struct ft_queue_pair *)(uintptr_t)request.user;
    if (poster->qp)
        *pair = poster;
    /* Requests that are flushed at shutdown never ran, so they have no latency. */
    if (wc->status != IBV_WC_WR_FLUSH_ERR || (*pair)->first_error)
        ft_complete(poll->span->thread, &request, request.bytes, true, poll->now_ns);
    return (struct ft_work){.bytes = request.bytes, .peer = request.peer, .opcode = (uint8_t)request.flags};
}

static FT_COLD void failed(const struct poll *poll, const struct ft_verbs_context *context, struct ft_queue_pair *pair,
                           const struct ibv_wc *wc)
{
    FT_KEEP_ERRNO;
    const char *name = ft_verbs_status_name(wc->status);
    const char *message = ft_verbs_status_meaning(wc->status);
    char flushed_after[MESSAGE_SIZE];
    struct ft_work work = {0};
    if (pair)
        work = failed_work(poll, &pair, wc);

    struct ft_details details;
    ft_details_clear(&details);
    ft_verbs_detail_device(&details, context->context);
    ft_detail(&details, "qp", "%u", pair && pair->qp ? pair->number : wc->qp_num);
    ft_detail(&details, "vendor_error", "%u", wc->vendor_err);
    if (pair) {
        detail_work(&details, pair, &work);
        if (wc->status == IBV_WC_WR_FLUSH_ERR && pair->first_error) {
            ft_detail_text(&details, "after", pair->first_error);
            snprintf(flushed_after, sizeof flushed_after, "flushed after %s on the same queue pair", pair->first_error);
            message = flushed_after;
        } else if (wc->status != IBV_WC_WR_FLUSH_ERR && !pair->first_error) {
            pair->first_error = name;
        }
    }
    ft_report_failure(poll->op, poll->caller, wc->status, name, message, &details);
}

static FT_COLD void poll_failed(const struct ft_span *span, struct ft_op *op, uintptr_t caller, int result)
{
    FT_KEEP_ERRNO;
    const int error = ft_verbs_status_error(result);
    ft_span_end(span, &(struct ft_transfer){.peer = FT_PEER_NONE, .failed = true});
    ft_report_failure(op, caller, error, ft_errno_name(error), NULL, NULL);
}

/* Not inlined, so that an empty poll saves few registers. */
static FT_OUT_OF_LINE int polled(const struct ft_span *span, struct ft_verbs_context *context,
                                 const struct ibv_wc *completions, int count, uintptr_t caller)
{
    if (FT_UNLIKELY(count < 0)) {
        poll_failed(span, &poll_cq_op, caller, count);
        return count;
    }
    const uint64_t now_ns = ft_now();
    ft_span_end_as(span, FT_KIND_CALL, FT_NO_TRANSFER, now_ns);
    for (const struct ibv_wc *wc = completions; wc < completions + count; wc++) {
        struct ft_queue_pair *pair = ft_map_get(&context->pairs_by_number, wc->qp_num);
        if (FT_LIKELY(wc->status == IBV_WC_SUCCESS))
            succeeded(span, pair, wc->wr_id, wc->opcode, &wc->byte_len, now_ns);
        else
            failed(&(struct poll){span, &poll_cq_op, caller, now_ns}, context, pair, wc);
    }
    return count;
}

static FT_OUT_OF_LINE int general_poll_cq(struct ibv_cq *cq, int capacity, struct ibv_wc *completions, uintptr_t caller)
{
    struct ft_verbs_context *context = ft_verbs_known_context(cq->context);
    struct ft_span span;
    if (FT_UNLIKELY(!ft_span_begin(&span, &poll_cq_op, caller, FT_TIME_SAMPLED)))
        return context->classic.poll_cq(cq, capacity, completions);
    const int count = context->classic.poll_cq(cq, capacity, completions);
    if (count != 0)
        return polled(&span, context, completions, count, caller);
    ft_span_end_empty(&span);
    return 0;
}

int ft_verbs_poll_cq(struct ibv_cq *cq, int capacity, struct ibv_wc *completions)
{
    struct ft_verbs_context *context = ft_map_peek(&ft_verbs_contexts, (uintptr_t)cq->context);
    struct ft_poll poll;
    if (FT_UNLIKELY(!context) || !ft_poll_begin(&poll, &poll_cq_op, FT_CALLER))
        return general_poll_cq(cq, capacity, completions, FT_CALLER);
    const int count = context->classic.poll_cq(cq, capacity, completions);
    if (FT_UNLIKELY(count != 0))
        return polled(FT_SPAN_COPY(&poll.span), context, completions, count, FT_CALLER);
    ft_poll_end_empty(&poll);
    return 0;
}

/* Records the completion that ibv_start_poll or ibv_next_poll has made the current one. */
static FT_OUT_OF_LINE void advanced(const struct ft_span *span, struct ft_op *op, uintptr_t caller,
                                    const struct ft_polled_queue *queue, struct ibv_cq_ex *cq)
{
    const uint64_t now_ns = ft_now();
    ft_span_end_as(span, FT_KIND_CALL, FT_NO_TRANSFER, now_ns);
    const uint32_t number = queue->names_pairs ? cq->read_qp_num(cq) : 0;
    struct ft_queue_pair *pair =
        queue->names_pairs ? ft_map_get(&queue->context->pairs_by_number, number) : queue->any_pair;
    if (FT_UNLIKELY(cq->status != IBV_WC_SUCCESS)) {
        const struct ibv_wc wc = {
            .wr_id = cq->wr_id, .status = cq->status, .vendor_err = cq->read_vendor_err(cq), .qp_num = number};
        failed(&(struct poll){span, op, caller, now_ns}, queue->context, pair, &wc);
        return;
    }
    const enum ibv_wc_opcode opcode = cq->read_opcode(cq);
    const bool has_length = queue->has_lengths && opcode & IBV_WC_RECV;
    const uint32_t length = has_length ? cq->read_byte_len(cq) : 0;
    succeeded(span, pair, cq->wr_id, opcode, has_length ? &length : NULL, now_ns);
}

#define ADVANCE_WRAPPER(slot, parameters, arguments)                                    \
    static int traced_##slot parameters                                                 \
    {                                                                                   \
        const struct ft_polled_queue *queue = ft_verbs_polled_queue(cq);                \
        struct ft_span span;                                                            \
        if (FT_UNLIKELY(!ft_span_begin(&span, &slot##_op, FT_CALLER, FT_TIME_SAMPLED))) \
            return queue->slot arguments;                                               \
        const int result = queue->slot arguments;                                       \
        if (result == ENOENT) {                                                         \
            ft_span_end_empty(&span);                                                   \
            return result;                                                              \
        }                                                                               \
        const struct ft_span copy = span;                                               \
        if (FT_LIKELY(result == 0))                                                     \
            advanced(&copy, &slot##_op, FT_CALLER, queue, cq);                          \
        else                                                                            \
            poll_failed(&copy, &slot##_op, FT_CALLER, result);                          \
        return result;                                                                  \
    }

ADVANCE_WRAPPER(start_poll, (struct ibv_cq_ex * cq, struct ibv_poll_cq_attr *attributes), (cq, attributes))
ADVANCE_WRAPPER(next_poll, (struct ibv_cq_ex * cq), (cq))

/* Only the fields that the program asked for in `wc_flags` can be read. */
void ft_verbs_patch_polling(struct ibv_cq_ex *cq, uint64_t wc_flags)
{
    struct ft_polled_queue *queue = ft_verbs_add_polled_queue(cq, wc_flags & IBV_WC_EX_WITH_QP_NUM && cq->read_qp_num);
    if (!queue || !cq->read_opcode || !cq->read_vendor_err)
        return;
    queue->has_lengths = wc_flags & IBV_WC_EX_WITH_BYTE_LEN && cq->read_byte_len;
    FT_VERBS_PATCH(cq, queue, start_poll, traced_start_poll);
    FT_VERBS_PATCH(cq, queue, next_poll, traced_next_poll);
}

int ft_verbs_req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
    const struct ft_verbs_context *context = ft_verbs_known_context(cq->context);
    struct ft_span span;
    if (!ft_span_begin(&span, &req_notify_op, FT_CALLER, FT_TIME_SAMPLED))
        return context->classic.req_notify_cq(cq, solicited_only);
    const int result = context->classic.req_notify_cq(cq, solicited_only);
    if (result == 0)
        ft_span_end(&span, FT_NO_TRANSFER);
    else
        poll_failed(&span, &req_notify_op, FT_CALLER, result);
    return result;
}

static int traced_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **user);
FT_INTERPOSE_VERSION(ft_libibverbs, traced_get_cq_event, "ibv_get_cq_event", "IBVERBS_1.1");
static int traced_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **user)
{
    struct ft_span span;
    if (!ft_span_begin(&span, &get_cq_event_op, FT_CALLER, FT_TIME_ALWAYS))
        return FT_NEXT(traced_get_cq_event)(channel, cq, user);
    const int result = FT_NEXT(traced_get_cq_event)(channel, cq, user);
    if (result == 0)
        ft_span_end(&span, FT_NO_TRANSFER);
    else if (errno == EAGAIN || errno == EINTR)
        ft_span_end_empty(&span);
    else
        poll_failed(&span, &get_cq_event_op, FT_CALLER, result);
    return result;
}
