/* SCIF's messages, remote memory access, fences and polling. */
#include "core/files.h"
#include "layers/dapl/proxy.h"
#include "layers/scif/endpoints.h"
#include "record/call.h"

#include <errno.h>

static FT_COLD void report(struct ft_op *op, uintptr_t site, struct ft_scif_connection connection)
{
    struct ft_details details;
    ft_details_clear(&details);
    if (connection.connected)
        ft_scif_describe(&details, connection.address);
    ft_report_failure(op, site, errno, ft_errno_name(errno), NULL, &details);
}

/* `idle` says that a call which does not block had nothing to do, or no room. */
static void end_call(const struct ft_span *span, struct ft_op *op, int endpoint, int result, uint64_t bytes, bool idle)
{
    const struct ft_scif_connection connection = ft_scif_connection(endpoint);
    const bool sends = op->role == FT_ROLE_SEND || op->role == FT_ROLE_ONE_SIDED;
    if (idle || (result < 0 && errno == EAGAIN)) {
        if (sends)
            ft_span_end_refused(span, connection.channel);
        else
            ft_span_end_empty(span);
        return;
    }
    const bool failed = result < 0 && errno != EINTR;
    if (sends && result >= 0)
        ft_span_sent(span, connection.channel, connection.peer, bytes);
    ft_span_end(span, &(struct ft_transfer){.bytes = result < 0 ? 0 : bytes,
                                            .peer = connection.peer,
                                            .channel = connection.channel,
                                            .failed = failed});
    if (failed)
        report(op, span->site, connection);
}

/* The status in mpxyd's reply to a device open is the only piece of a SCIF message that is ever recorded. */
static int note_proxy_reply(int endpoint, const uint8_t *header, int received)
{
    enum { OPERATION = 1, FLAGS, STATUS, HEADER_BYTES };
    enum { DEVICE_OPEN = 2, IS_REPLY = 2 };
    struct ft_scif_connection connection = ft_scif_connection(endpoint);
    if (!connection.awaits_proxy || received < HEADER_BYTES)
        return received;
    connection.awaits_proxy = false;
    ft_scif_update(endpoint, connection);
    if (header[OPERATION] == DEVICE_OPEN && header[FLAGS] & IS_REPLY)
        ft_dapl_note_proxy_status(header[STATUS]);
    return received;
}

/* `bytes` and `idle` are expressions over the parameters and `result`. */
#define DATA(name, role, parameters, arguments, endpoint, bytes, idle) \
    FT_INTERPOSE(ft_scif, name);                                       \
    FT_EXPORT int name parameters                                      \
    {                                                                  \
        static struct ft_op op = FT_OP(SCIF, role, #name);             \
        struct ft_span span;                                           \
        if (!ft_span_begin(&span, &op, FT_CALLER, FT_TIME_ALWAYS))     \
            return FT_NEXT(name) arguments;                            \
        const int result = FT_NEXT(name) arguments;                    \
        end_call(&span, &op, endpoint, result, bytes, idle);           \
        return result;                                                 \
    }

#define RMA(name, local_type)                                                                       \
    DATA(name, ONE_SIDED, (int endpoint, local_type local, size_t length, off_t remote, int flags), \
         (endpoint, local, length, remote, flags), endpoint, length, false)
enum { NO_ENDPOINT = -1 };

DATA(scif_send, SEND, (int endpoint, void *message, int length, int flags), (endpoint, message, length, flags),
     endpoint, result, !result && length)
DATA(scif_recv, RECEIVE, (int endpoint, void *message, int length, int flags), (endpoint, message, length, flags),
     endpoint, note_proxy_reply(endpoint, message, result), !result && length)
RMA(scif_readfrom, off_t)
RMA(scif_writeto, off_t)
RMA(scif_vreadfrom, void *)
RMA(scif_vwriteto, void *)
DATA(scif_fence_mark, OTHER, (int endpoint, int flags, int *mark), (endpoint, flags, mark), endpoint, 0, false)
DATA(scif_fence_wait, WAIT, (int endpoint, int mark), (endpoint, mark), endpoint, 0, false)
DATA(scif_fence_signal, OTHER,
     (int endpoint, off_t local, uint64_t local_value, off_t remote, uint64_t remote_value, int flags),
     (endpoint, local, local_value, remote, remote_value, flags), endpoint, 0, false)
DATA(scif_poll, WAIT, (struct scif_poll_entry * entries, unsigned count, long timeout_ms), (entries, count, timeout_ms),
     NO_ENDPOINT, 0, !result && !timeout_ms)
