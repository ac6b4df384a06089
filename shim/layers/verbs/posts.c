/* ibv_post_send, ibv_post_recv and ibv_post_srq_recv. */
#include "layers/verbs/posts.h"

#include "core/files.h"
#include "layers/verbs/addresses.h"
#include "layers/verbs/names.h"
#include "layers/verbs/verbs.h"

static struct ft_op post_send_op = FT_OP(VERBS, SEND, "ibv_post_send");
static struct ft_op post_recv_op = FT_OP(VERBS, RECEIVE, "ibv_post_recv");
static struct ft_op post_srq_recv_op = FT_OP(VERBS, RECEIVE, "ibv_post_srq_recv");

/* Providers differ in when they write the program's `bad_wr`. One that fails without naming a request took none. */
#define UNTOUCHED ((void *)&post_send_op)
#define FIRST_REFUSED(stopped_at, first) ((stopped_at) && (stopped_at) != UNTOUCHED ? (stopped_at) : (first))

static void stop_expecting(struct ft_pending *table, uint64_t id)
{
    ft_biased_lock(&table->lock);
    ft_pending_undo(table, id);
    ft_biased_unlock(&table->lock);
}

void ft_verbs_not_sent(struct ft_queue_pair *pair, const struct ft_span *span, const struct ft_work *work)
{
    struct ft_event_traffic *traffic = ft_span_traffic(span, ft_verbs_channel(pair, work->opcode), work->peer);
    traffic->sent--;
    traffic->sent_bytes -= work->bytes;
    if (work->signalled)
        stop_expecting(pair->sends, work->id);
}

void ft_verbs_post_failed(const struct ft_span *span, struct ft_op *op, uintptr_t caller,
                          const struct ft_queue_pair *pair, struct ft_transfer transfer, int result)
{
    FT_KEEP_ERRNO;
    const int error = ft_verbs_status_error(result);
    if ((error == ENOMEM || error == EAGAIN) && transfer.bytes == 0) {
        ft_span_end_refused(span, transfer.channel);
        return;
    }
    transfer.failed = error != ENOMEM && error != EAGAIN;
    ft_span_end(span, &transfer);
    if (!transfer.failed)
        return;

    struct ft_details details;
    ft_details_clear(&details);
    ft_verbs_detail_device(&details, pair->context->context);
    if (pair->qp) {
        ft_detail(&details, "qp", "%u", pair->number);
        ft_detail_text(&details, "state", ft_verbs_qp_state_name(pair->qp->state));
        ft_detail_text(&details, "peer", pair->remote[0] ? pair->remote : NULL);
    }
    ft_detail_text(&details, "after", pair->first_error);
    ft_report_failure(op, caller, error, ft_errno_name(error), NULL, &details);
}

FT_INLINE struct ft_work send_work(const struct ft_queue_pair *pair, const struct ibv_send_wr *wr)
{
    return (struct ft_work){
        .id = wr->wr_id,
        .bytes = ft_verbs_bytes(wr->sg_list, wr->num_sge > 0 ? wr->num_sge : 0),
        .peer = pair->is_datagram ? ft_verbs_handle_peer(wr->wr.ud.ah) : pair->peer,
        .opcode = (unsigned)wr->opcode < FT_OPCODE_UNKNOWN ? wr->opcode : FT_OPCODE_UNKNOWN,
        .signalled = pair->signals_all || wr->send_flags & IBV_SEND_SIGNALED,
    };
}

/* The requests are read before the post: once one completes, another thread may reuse its memory. */
int ft_verbs_post_send(struct ibv_qp *qp, struct ibv_send_wr *first, struct ibv_send_wr **refused)
{
    struct ft_queue_pair *pair = ft_verbs_pair(qp);
    struct ft_span span;
    if (FT_UNLIKELY(!pair || !refused || !ft_span_begin(&span, &post_send_op, FT_CALLER, FT_TIME_POST)))
        return ft_verbs_known_context(qp->context)->classic.post_send(qp, first, refused);

    struct ft_transfer transfer = {.peer = pair->peer};
    for (const struct ibv_send_wr *wr = first; wr; wr = wr->next) {
        const struct ft_work work = send_work(pair, wr);
        ft_verbs_sending(pair, &span, &work);
        transfer.bytes += work.bytes;
        transfer.channel = pair->channels[work.opcode];
    }

    struct ibv_send_wr *stopped_at = UNTOUCHED;
    const int result = pair->context->classic.post_send(qp, first, &stopped_at);
    if (stopped_at != UNTOUCHED)
        *refused = stopped_at;
    if (FT_LIKELY(result == 0)) {
        ft_span_end(&span, &transfer);
        return 0;
    }
    for (const struct ibv_send_wr *wr = FIRST_REFUSED(stopped_at, first); wr; wr = wr->next) {
        const struct ft_work work = send_work(pair, wr);
        ft_verbs_not_sent(pair, &span, &work);
        transfer.bytes -= work.bytes;
    }
    ft_verbs_post_failed(&span, &post_send_op, FT_CALLER, pair, transfer, result);
    return result;
}

FT_INLINE struct ft_work receive_work(const struct ft_queue_pair *pair, const struct ibv_recv_wr *wr)
{
    return (struct ft_work){.id = wr->wr_id,
                            .bytes = ft_verbs_bytes(wr->sg_list, wr->num_sge > 0 ? wr->num_sge : 0),
                            .peer = pair->peer,
                            .opcode = FT_OPCODE_RECEIVE};
}

FT_INLINE struct ft_transfer receiving(struct ft_queue_pair *pair, const struct ft_span *span,
                                       const struct ibv_recv_wr *first)
{
    struct ft_transfer transfer = {.peer = pair->peer, .channel = ft_verbs_channel(pair, FT_OPCODE_RECEIVE)};
    for (const struct ibv_recv_wr *wr = first; wr; wr = wr->next) {
        const struct ft_work work = receive_work(pair, wr);
        ft_verbs_expect(pair->receives, pair, span, &work, transfer.channel);
        transfer.bytes += work.bytes;
    }
    return transfer;
}

static FT_COLD uint64_t not_receiving(struct ft_queue_pair *pair, const struct ibv_recv_wr *first)
{
    uint64_t bytes = 0;
    for (const struct ibv_recv_wr *wr = first; wr; wr = wr->next) {
        stop_expecting(pair->receives, wr->wr_id);
        bytes += receive_work(pair, wr).bytes;
    }
    return bytes;
}

#define RECEIVE_WRAPPER(slot, queue_type)                                                                 \
    int ft_verbs_##slot(queue_type *queue, struct ibv_recv_wr *first, struct ibv_recv_wr **refused)       \
    {                                                                                                     \
        struct ft_queue_pair *pair = ft_verbs_pair(queue);                                                \
        struct ft_span span;                                                                              \
        if (FT_UNLIKELY(!pair || !refused || !ft_span_begin(&span, &slot##_op, FT_CALLER, FT_TIME_POST))) \
            return ft_verbs_known_context(queue->context)->classic.slot(queue, first, refused);           \
        struct ft_transfer transfer = receiving(pair, &span, first);                                      \
        struct ibv_recv_wr *stopped_at = UNTOUCHED;                                                       \
        const int result = pair->context->classic.slot(queue, first, &stopped_at);                        \
        if (stopped_at != UNTOUCHED)                                                                      \
            *refused = stopped_at;                                                                        \
        if (FT_LIKELY(result == 0)) {                                                                     \
            ft_span_end(&span, &transfer);                                                                \
            return 0;                                                                                     \
        }                                                                                                 \
        transfer.bytes -= not_receiving(pair, FIRST_REFUSED(stopped_at, first));                          \
        ft_verbs_post_failed(&span, &slot##_op, FT_CALLER, pair, transfer, result);                       \
        return result;                                                                                    \
    }

RECEIVE_WRAPPER(post_recv, struct ibv_qp)
RECEIVE_WRAPPER(post_srq_recv, struct ibv_srq)
