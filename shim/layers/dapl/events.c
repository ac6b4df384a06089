/* What DAPL's event dispatchers deliver: completions, connection events and asynchronous errors. */
#include "layers/dapl/address.h"
#include "layers/dapl/queues.h"
#include "record/facts.h"

#include <dat2/dat_ib_extensions.h>
#include <errno.h>
#include <string.h>

static struct ft_op wait_op = FT_OP(DAPL, WAIT, "dat_evd_wait");
static struct ft_op cno_wait_op = FT_OP(DAPL, WAIT, "dat_cno_wait");
static struct ft_op dequeue_op = FT_OP(DAPL, POLL, "dat_evd_dequeue");
static struct ft_op completion_op = FT_OP(DAPL, OTHER, "dat_completion");
static struct ft_op event_op = FT_OP(DAPL, CONNECT, "dat_event");

#define ANY_SIZE UINT64_MAX

#define STATUS(name) [name] = #name
static const char *const status_names[] = {
    STATUS(DAT_DTO_SUCCESS),
    STATUS(DAT_DTO_ERR_FLUSHED),
    STATUS(DAT_DTO_ERR_LOCAL_LENGTH),
    STATUS(DAT_DTO_ERR_LOCAL_EP),
    STATUS(DAT_DTO_ERR_LOCAL_PROTECTION),
    STATUS(DAT_DTO_ERR_BAD_RESPONSE),
    STATUS(DAT_DTO_ERR_REMOTE_ACCESS),
    STATUS(DAT_DTO_ERR_REMOTE_RESPONDER),
    STATUS(DAT_DTO_ERR_TRANSPORT),
    STATUS(DAT_DTO_ERR_RECEIVER_NOT_READY),
    STATUS(DAT_DTO_ERR_PARTIAL_PACKET),
    STATUS(DAT_RMR_OPERATION_FAILED),
    STATUS(DAT_DTO_ERR_LOCAL_MM_ERROR),
};

#define EVENT(name, is_failure) \
    {                           \
#name, name, is_failure \
    }
static const struct event_kind {
    const char *name;
    DAT_EVENT_NUMBER number;
    bool is_failure;
} event_kinds[] = {
    EVENT(DAT_CONNECTION_REQUEST_EVENT, false),
    EVENT(DAT_CONNECTION_EVENT_ESTABLISHED, false),
    EVENT(DAT_CONNECTION_EVENT_DISCONNECTED, false),
    EVENT(DAT_CONNECTION_EVENT_PEER_REJECTED, true),
    EVENT(DAT_CONNECTION_EVENT_NON_PEER_REJECTED, true),
    EVENT(DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR, true),
    EVENT(DAT_CONNECTION_EVENT_BROKEN, true),
    EVENT(DAT_CONNECTION_EVENT_TIMED_OUT, true),
    EVENT(DAT_CONNECTION_EVENT_UNREACHABLE, true),
    EVENT(DAT_ASYNC_ERROR_EVD_OVERFLOW, true),
    EVENT(DAT_ASYNC_ERROR_IA_CATASTROPHIC, true),
    EVENT(DAT_ASYNC_ERROR_EP_BROKEN, true),
    EVENT(DAT_ASYNC_ERROR_TIMED_OUT, true),
    EVENT(DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR, true),
};

/* With `bytes` other than ANY_SIZE, the post must have had that size. */
static bool take(struct ft_dapl_queue *queue, struct ft_pending *table, uint64_t cookie, uint64_t bytes,
                 struct ft_request *request)
{
    ft_lock(&queue->lock);
    const struct ft_request *found = ft_pending_find(table, cookie);
    const bool fits = found && (bytes == ANY_SIZE || bytes == found->bytes);
    if (fits)
        *request = *ft_pending_take(table, cookie);
    ft_unlock(&queue->lock);
    return fits;
}

/*
 * The providers leave an event's `operation` unset, so the dispatcher tells a receive from a request. Where one
 * dispatcher serves both and both have the cookie, it is the request if the size fits.
 */
static bool take_completed(const DAT_EVENT *event, struct ft_request *request)
{
    const DAT_DTO_COMPLETION_EVENT_DATA *completion = &event->event_data.dto_completion_event_data;
    struct ft_dapl_queue *queue = ft_dapl_queue(completion->ep_handle);
    if (!queue)
        return false;
    const uint64_t cookie = completion->user_cookie.as_64;
    const bool may_be_request = event->evd_handle == queue->dispatchers.requests;
    const bool may_be_receive = event->evd_handle == queue->dispatchers.receives;
    return (may_be_request && take(queue, &queue->requests, cookie, completion->transfered_length, request)) ||
           (may_be_receive && take(queue->receiver, &queue->receiver->receives, cookie, ANY_SIZE, request)) ||
           (may_be_request && take(queue, &queue->requests, cookie, ANY_SIZE, request));
}

static void note_completion(struct ft_thread *thread, const DAT_EVENT *event, uintptr_t site, uint64_t now_ns)
{
    const DAT_DTO_COMPLETION_EVENT_DATA *completion = &event->event_data.dto_completion_event_data;
    struct ft_request request;
    const bool found = take_completed(event, &request);
    struct ft_op *op = found ? (struct ft_op *)(uintptr_t)request.user : &completion_op;
    const bool failed = completion->status != DAT_DTO_SUCCESS;
    /* Disconnecting flushes the receives that were posted to spare: they did not take that long to complete. */
    if (found && completion->status != DAT_DTO_ERR_FLUSHED)
        ft_complete(thread, &request,
                    op->role == FT_ROLE_RECEIVE && !failed ? completion->transfered_length : request.bytes, failed,
                    now_ns);
    if (failed)
        ft_report_failure(op, site, completion->status,
                          completion->status < FT_COUNT(status_names) ? status_names[completion->status] : "unknown",
                          NULL, NULL);
}

static void note_peer(DAT_EP_HANDLE ep, struct ft_details *details)
{
    FT_KEEP_ERRNO;
    __typeof__(dat_ep_query) *query = ft_lookup(&ft_dat, "dat_ep_query", NULL);
    struct ft_dapl_queue *queue = ft_dapl_queue(ep);
    DAT_EP_PARAM parameters = {0};
    if (!query || !queue || query(ep, DAT_EP_FIELD_ALL, &parameters) != DAT_SUCCESS)
        return;
    char local[INET_ADDRSTRLEN], remote[INET_ADDRSTRLEN];
    if (!ft_dapl_address(parameters.local_ia_address_ptr, local) ||
        !ft_dapl_address(parameters.remote_ia_address_ptr, remote) || !strcmp(remote, "0.0.0.0"))
        return;
    ft_detail_text(details, "address", remote);
    queue->peer = ft_peer(remote, !strcmp(local, remote));
}

/* Connection events become calls of no duration, so that they stand in order among the calls that caused them. */
static FT_COLD void note_other_event(const DAT_EVENT *event, uintptr_t site)
{
    const struct event_kind *kind = event_kinds;
    while (kind < event_kinds + FT_COUNT(event_kinds) && kind->number != event->event_number)
        kind++;
    struct ft_call call;
    if (kind == event_kinds + FT_COUNT(event_kinds) || !ft_call_open(&call, &event_op, site))
        return;
    ft_detail_text(&call.details, "event", kind->name);
    if (kind->number == DAT_CONNECTION_EVENT_ESTABLISHED)
        note_peer(event->event_data.connect_event_data.ep_handle, &call.details);
    ft_call_enter(&call);
    if (kind->is_failure)
        ft_call_fail(&call, kind->number, kind->name, NULL);
    ft_call_leave(&call);
}

/* `event` is NULL for a call that only waits for there to be one. */
FT_INLINE DAT_RETURN end_wait(const struct ft_span *span, struct ft_op *op, DAT_RETURN result, const DAT_EVENT *event)
{
    const unsigned type = DAT_GET_TYPE(result);
    if (type == DAT_QUEUE_EMPTY && op->role == FT_ROLE_POLL) {
        ft_span_end_empty(span);
        return result;
    }
    const bool failed =
        result != DAT_SUCCESS && type != DAT_QUEUE_EMPTY && type != DAT_TIMEOUT_EXPIRED && type != DAT_INTERRUPTED_CALL;
    const uint64_t now_ns = ft_now();
    ft_span_end_as(span, FT_KIND_CALL, &(struct ft_transfer){.peer = FT_PEER_NONE, .failed = failed}, now_ns);
    if (failed)
        ft_dapl_report(op, span->site, result, NULL);
    if (result != DAT_SUCCESS || !event)
        return result;
    if (event->event_number == DAT_DTO_COMPLETION_EVENT || (int)event->event_number == DAT_IB_DTO_EVENT)
        note_completion(span->thread, event, span->site, now_ns);
    else
        note_other_event(event, span->site);
    return result;
}

#define WAIT(name, op, timing, parameters, arguments, event)                \
    FT_DAPL_WRAPPER(name);                                                  \
    static DAT_RETURN traced_##name parameters                              \
    {                                                                       \
        struct ft_span span;                                                \
        if (!ft_span_begin(&span, &(op), FT_CALLER, timing))                \
            return FT_DAPL_NEXT(name) arguments;                            \
        return end_wait(&span, &(op), FT_DAPL_NEXT(name) arguments, event); \
    }

WAIT(dat_evd_dequeue, dequeue_op, FT_TIME_SAMPLED, (DAT_EVD_HANDLE evd, DAT_EVENT *event), (evd, event), event)
WAIT(dat_evd_wait, wait_op, FT_TIME_ALWAYS,
     (DAT_EVD_HANDLE evd, DAT_TIMEOUT timeout, DAT_COUNT threshold, DAT_EVENT *event, DAT_COUNT *remaining),
     (evd, timeout, threshold, event, remaining), event)
WAIT(dat_cno_wait, cno_wait_op, FT_TIME_ALWAYS, (DAT_CNO_HANDLE cno, DAT_TIMEOUT timeout, DAT_EVD_HANDLE *evd),
     (cno, timeout, evd), NULL)
