/* Completion queues. */
#include "layers/libfabric/queues.h"

#include <errno.h>

#define RECEIVED (FI_RECV | FI_MULTI_RECV)
#define TRANSMITTED (FI_SEND | FI_READ | FI_WRITE)
#define REMOTE (FI_REMOTE_READ | FI_REMOTE_WRITE)

/* An entry in any format. */
struct completion {
    void *context;
    uint64_t flags;
    size_t size;
    bool detailed; /* the format has flags and size; else they are 0 */
};

/* A request that was found; the table that it is in is locked. */
struct match {
    struct ofi_requests *requests;
    struct ft_request *before;
};

static struct ft_request *request_of(struct match match)
{
    return &match.requests->pending.requests[match.before->next];
}

/* An entry may not say which way its operation went, and a receive may be a shared context's. */
static struct match find(struct ofi_completion_queue *queue, const struct completion *completion)
{
    struct ofi_requests *own = &queue->requests;
    ofi_file_newest(own);
    const bool maybe_sent = !(completion->flags & (RECEIVED | REMOTE));
    const uint64_t receive_key = ofi_key(completion->context, true);

    /* An RMA with remote data consumes a receive on some providers, and has no context on the others. */
    if ((completion->flags & REMOTE) && !completion->context)
        return (struct match){0};

    struct match sent = {own,
                         maybe_sent ? ft_pending_before(&own->pending, ofi_key(completion->context, false)) : NULL};
    if (completion->flags & TRANSMITTED && maybe_sent)
        return sent;
    struct match received = {own, ft_pending_before(&own->pending, receive_key)};
    if (!received.before && queue->shared_receives) {
        ofi_lock(queue->shared_receives);
        ofi_file_newest(queue->shared_receives);
        received =
            (struct match){queue->shared_receives, ft_pending_before(&queue->shared_receives->pending, receive_key)};
        if (!received.before)
            ofi_unlock(queue->shared_receives);
    }
    if (!sent.before || !received.before)
        return sent.before ? sent : received;
    request_of(sent)->flags |= OFI_AMBIGUOUS;
    request_of(received)->flags |= OFI_AMBIGUOUS;
    if (received.requests != own)
        ofi_unlock(received.requests);
    return sent;
}

/* Takes the request out, unless it is a buffer that has room for more messages. */
static void retire(struct ofi_completion_queue *queue, struct match match, const struct completion *completion)
{
    const struct ft_request *request = request_of(match);
    const unsigned flags = request->flags;
    if (FT_LIKELY(!(flags & OFI_MULTI_RECEIVE)) || !completion->detailed || (completion->flags & FI_MULTI_RECV)) {
        ft_pending_unlink(&match.requests->pending, match.before);
        /* Whichever of them this was, the next is in doubt too. */
        struct ft_request *next =
            flags & OFI_AMBIGUOUS ? ft_pending_find(&match.requests->pending, request->key) : NULL;
        if (FT_UNLIKELY(next))
            next->flags |= OFI_AMBIGUOUS;
    }
    if (FT_UNLIKELY(match.requests != &queue->requests))
        ofi_unlock(match.requests);
}

static void record(struct ft_thread *thread, const struct ft_request *request, const struct completion *completion,
                   bool failed, uint64_t now_ns)
{
    /* A receive's own size is only that of its buffer. */
    const uint64_t bytes = failed ? 0 : request->flags & OFI_RECEIVE ? completion->size : request->bytes;
    if (FT_UNLIKELY(request->flags & OFI_AMBIGUOUS))
        ft_complete_untimed(thread, request, bytes, failed);
    else
        ft_complete(thread, request, bytes, failed, now_ns);
}

/* An entry that only hands a multi-receive buffer back. */
static bool is_release(const struct completion *completion)
{
    return (completion->flags & FI_MULTI_RECV) && !(completion->flags & FI_RECV) && !completion->size;
}

FT_OUT_OF_LINE static void complete_any(struct ofi_completion_queue *queue, struct ft_thread *thread,
                                        const struct fi_cq_msg_entry *entry, uint64_t now_ns)
{
    const bool detailed = queue->entry_size > sizeof(struct fi_cq_entry);
    const struct completion completion = {entry->op_context, detailed ? entry->flags : 0, detailed ? entry->len : 0,
                                          detailed};
    const struct match match = find(queue, &completion);
    if (!match.before)
        return;
    if (!is_release(&completion))
        record(thread, request_of(match), &completion, false, now_ns);
    retire(queue, match, &completion);
}

/* A plain send or receive that is the only one with its context. False, with nothing changed, for any other. */
FT_INLINE bool complete_usual(struct ofi_completion_queue *queue, struct ft_thread *thread,
                              const struct fi_cq_msg_entry *entry, uint64_t now_ns)
{
    if (FT_UNLIKELY(queue->entry_size == sizeof(struct fi_cq_entry)))
        return false;
    const uint64_t direction = entry->flags & (FI_RECV | FI_SEND | FI_MULTI_RECV | REMOTE);
    if (FT_UNLIKELY(direction != FI_RECV && direction != FI_SEND))
        return false;
    const bool receive = direction == FI_RECV;
    const uint64_t key = ofi_key(entry->op_context, receive);
    const unsigned unusual = OFI_AMBIGUOUS | OFI_MULTI_RECEIVE | OFI_PEEK;
    struct ft_request *request = &queue->requests.newest[receive];
    if (FT_UNLIKELY(!request->op || request->key != key || (request->flags & (unusual | OFI_BEHIND)))) {
        struct ft_pending *pending = &queue->requests.pending;
        struct ft_request *before = ft_pending_before(pending, key);
        if (!before || (pending->requests[before->next].flags & unusual))
            return false;
        request = ft_pending_unlink(pending, before);
    }
    ft_complete(thread, request, receive ? entry->len : request->bytes, false, now_ns);
    request->op = 0;
    return true;
}

FT_OUT_OF_LINE static void complete_all(struct ofi_completion_queue *queue, struct ft_thread *thread,
                                        const char *entries, size_t count, uint64_t now_ns)
{
    for (size_t i = 0; i < count; i++) {
        const struct fi_cq_msg_entry *entry = (const void *)(entries + i * queue->entry_size);
        if (FT_UNLIKELY(!complete_usual(queue, thread, entry, now_ns)))
            complete_any(queue, thread, entry, now_ns);
    }
}

FT_INLINE ssize_t end_read(const struct ft_span *span, struct ft_op *op, uintptr_t site,
                           struct ofi_completion_queue *queue, const void *entries, ssize_t result)
{
    if (result <= 0) {
        ofi_end_fruitless_poll(span, op, site, result);
        return result;
    }
    const uint64_t now_ns = ft_now();
    ft_span_end_as(span, FT_KIND_CALL, FT_NO_TRANSFER, now_ns);
    ofi_lock(&queue->requests);
    if (result > 1 || !complete_usual(queue, span->thread, entries, now_ns))
        complete_all(queue, span->thread, entries, (size_t)result, now_ns);
    ofi_unlock(&queue->requests);
    return result;
}

void ofi_end_odd_poll(const struct ft_span *span, struct ft_op *op, uintptr_t site, int result)
{
    if (!result || result == -FI_ETIMEDOUT || result == -FI_EINTR || result == -FI_ECANCELED) {
        ft_span_end_empty(span);
        return;
    }
    const bool failed = result != -FI_EAVAIL; /* that error is in the queue, and recorded when it is read */
    ft_span_end(span, &(struct ft_transfer){.peer = FT_PEER_NONE, .failed = failed});
    if (failed)
        ofi_report(op, site, result, NULL, NULL);
}

/* X(member, name, role, timing, parameters, arguments) */
/* clang-format off */
#define READERS(X)                                                                                                    \
    X(read, "fi_cq_read", POLL, FT_TIME_SAMPLED, (struct fid_cq *fid, void *entries, size_t count),                   \
      (fid, entries, count))                                                                                          \
    X(readfrom, "fi_cq_readfrom", POLL, FT_TIME_SAMPLED,                                                              \
      (struct fid_cq *fid, void *entries, size_t count, fi_addr_t *sources), (fid, entries, count, sources))          \
    X(sread, "fi_cq_sread", WAIT, FT_TIME_ALWAYS,                                                                     \
      (struct fid_cq *fid, void *entries, size_t count, const void *condition, int timeout),                          \
      (fid, entries, count, condition, timeout))                                                                      \
    X(sreadfrom, "fi_cq_sreadfrom", WAIT, FT_TIME_ALWAYS,                                                             \
      (struct fid_cq *fid, void *entries, size_t count, fi_addr_t *sources, const void *condition, int timeout),      \
      (fid, entries, count, sources, condition, timeout))
/* clang-format on */

/* Most providers' `read` calls `readfrom` through the table, so letting that through comes first and is a bare jump. */
#define DEFINE_READER(member, name, role, timing, parameters, arguments)                                          \
    static struct ft_op member##_op = FT_OP(LIBFABRIC, role, name);                                               \
    FT_OUT_OF_LINE static ssize_t general_##member(FT_UNPACK parameters, uintptr_t site)                          \
    {                                                                                                             \
        struct ofi_completion_queue *queue = ofi_state(&fid->fid);                                                \
        struct ft_span span;                                                                                      \
        const bool traced = ft_span_begin(&span, &member##_op, site, timing);                                     \
        const ssize_t result = OFI_REAL(cq, queue->table)->member arguments;                                      \
        return traced ? end_read(&span, &member##_op, site, queue, entries, result) : result;                     \
    }                                                                                                             \
    FT_OUT_OF_LINE static ssize_t usual_##member(FT_UNPACK parameters, uintptr_t site)                            \
    {                                                                                                             \
        struct ofi_completion_queue *queue = ofi_state(&fid->fid);                                                \
        struct ft_span span;                                                                                      \
        if (!ofi_span_begin_usual(&span, &member##_op, site, timing))                                             \
            return general_##member(FT_UNPACK arguments, site);                                                   \
        return end_read(&span, &member##_op, site, queue, entries, OFI_REAL(cq, queue->table)->member arguments); \
    }                                                                                                             \
    static ssize_t wrap_##member parameters                                                                       \
    {                                                                                                             \
        const struct ofi_completion_queue *queue = ofi_state(&fid->fid);                                          \
        if (ft_inside(FT_LAYER_LIBFABRIC))                                                                        \
            return OFI_REAL(cq, queue->table)->member arguments;                                                  \
        return usual_##member(FT_UNPACK arguments, FT_CALLER);                                                    \
    }
READERS(DEFINE_READER)

/* Finds and retires the request of an error entry, and copies it to `request`. */
static bool take_failed(struct ofi_completion_queue *queue, struct completion *completion, int error,
                        struct ft_request *request)
{
    if (error == FI_ECANCELED)
        completion->detailed = false; /* a cancelled multi-receive buffer is released, whatever the flags say */
    ofi_lock(&queue->requests);
    const struct match match = find(queue, completion);
    if (match.before) {
        *request = *request_of(match);
        retire(queue, match, completion);
    }
    ofi_unlock(&queue->requests);
    return match.before;
}

static void report_error(struct fid_cq *fid, const struct fi_cq_err_entry *entry, const struct ft_request *request,
                         struct ft_op *op, uintptr_t site)
{
    const struct ofi_completion_queue *queue = ofi_state(&fid->fid);
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail_text(&details, "provider", queue->object.provider);
    ft_detail(&details, "vendor_error", "%d", entry->prov_errno);
    if (request) {
        ft_detail_text(&details, "direction", request->flags & OFI_RECEIVE ? "receive" : "transmit");
        ft_detail(&details, "bytes", "%llu", (unsigned long long)request->bytes);
        if (request->peer != FT_PEER_NONE)
            ft_detail(&details, "peer", "%d", request->peer);
    }
    /* Utility providers ask one of the queue's endpoints for the text, and a known request shows that one is open. */
    char text[OFI_MESSAGE_SIZE] = "";
    const char *message = NULL;
    const struct fi_ops_cq *real = queue->table.real;
    if (request && entry->prov_errno && real->strerror)
        message = real->strerror(fid, entry->prov_errno, entry->err_data, text, sizeof text - 1);
    ofi_report(op, site, entry->err > 0 ? -entry->err : entry->err, message, &details);
}

static ssize_t read_error(struct fid_cq *fid, struct fi_cq_err_entry *entry, uint64_t flags)
{
    static struct ft_op op = FT_OP(LIBFABRIC, POLL, "fi_cq_readerr");
    struct ofi_completion_queue *queue = ofi_state(&fid->fid);
    struct ft_span span;
    if (!ofi_span_begin(&span, &op, FT_CALLER, FT_TIME_SAMPLED))
        return OFI_REAL(cq, queue->table)->readerr(fid, entry, flags);
    const ssize_t result = OFI_REAL(cq, queue->table)->readerr(fid, entry, flags);
    if (result <= 0) {
        ofi_end_fruitless_poll(&span, &op, FT_CALLER, result);
        return result;
    }

    FT_KEEP_ERRNO;
    const uint64_t now_ns = ft_now();
    struct completion completion = {entry->op_context, entry->flags, entry->len, true};
    struct ft_request request;
    const bool known = take_failed(queue, &completion, entry->err, &request);
    if (entry->err == FI_ENOMSG && (!known || (request.flags & OFI_PEEK))) {
        ft_span_end_empty(&span); /* a probe that found no message */
        return result;
    }
    ft_span_end_as(&span, FT_KIND_CALL, FT_NO_TRANSFER, now_ns);
    /* A cancelled request never completed, and how long it waited says nothing. */
    if (known && entry->err != FI_ECANCELED)
        record(span.thread, &request, &completion, true, now_ns);
    report_error(fid, entry, known ? &request : NULL, &op, FT_CALLER);
    return result;
}

static size_t entry_size(const struct fi_cq_attr *attr)
{
    switch (attr ? attr->format : FI_CQ_FORMAT_UNSPEC) {
    case FI_CQ_FORMAT_MSG:
        return sizeof(struct fi_cq_msg_entry);
    case FI_CQ_FORMAT_DATA:
        return sizeof(struct fi_cq_data_entry);
    case FI_CQ_FORMAT_TAGGED:
        return sizeof(struct fi_cq_tagged_entry);
    default: /* a provider with another default has written it into `attr` */
        return sizeof(struct fi_cq_entry);
    }
}

static void destroy(struct ofi_object *object)
{
    ft_pending_clear(&((struct ofi_completion_queue *)object)->requests.pending);
}

void ofi_adopt_completion_queue(struct fid_cq *fid, struct ofi_domain *domain, const struct fi_cq_attr *attr)
{
#define READER_ENTRY(member, ...) .member = wrap_##member,
    static const struct ofi_class class = {.destroy = destroy};
    static const struct fi_ops_cq wrappers = {.size = sizeof wrappers, .readerr = read_error, READERS(READER_ENTRY)};
    struct ofi_completion_queue *queue = ofi_adopt(&fid->fid, sizeof *queue, &class, &domain->object);
    if (!queue)
        return;
    queue->entry_size = entry_size(attr);
    queue->requests.serialized = domain->serialized;
    ofi_wrap(&queue->object, &queue->table, &fid->ops, &wrappers);
}
