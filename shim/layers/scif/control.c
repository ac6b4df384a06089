/* SCIF's control calls. Each returns -1 and sets errno when it fails. */
#include "layers/dapl/proxy.h"
#include "layers/scif/endpoints.h"
#include "record/registrations.h"

#include <errno.h>
#include <inttypes.h>

/* `before` and `after` are expressions over the parameters, `call` and `result`; `after` runs only on success. */
#define CONTROL(type, name, role, parameters, arguments, before, after) \
    FT_INTERPOSE(ft_scif, name);                                        \
    FT_EXPORT type name parameters                                      \
    {                                                                   \
        static struct ft_op op = FT_OP(SCIF, role, #name);              \
        struct ft_call call;                                            \
        if (!ft_call_open(&call, &op, FT_CALLER))                       \
            return FT_NEXT(name) arguments;                             \
        (before);                                                       \
        ft_call_enter(&call);                                           \
        type result = FT_NEXT(name) arguments;                          \
        if ((intptr_t)result == -1)                                     \
            ft_call_fail_errno(&call, errno);                           \
        else                                                            \
            (after);                                                    \
        ft_call_leave(&call);                                           \
        return result;                                                  \
    }

#define NOTHING (void)0
#define NUMBER(key, value) ft_detail(&call.details, key, "%" PRId64, (int64_t)(value))

/* A connection that does not block is still being made when the call returns, so its peer is noted beforehand. */
static void before_connect(struct ft_call *call, int endpoint, const struct scif_address *peer)
{
    if (!peer)
        return;
    ft_scif_describe(&call->details, *peer);
    ft_scif_connected(endpoint, *peer);
    if (ft_dapl_is_opening())
        ft_call_keep(call);
}

static void after_accept(struct ft_call *call, int accepted, struct scif_address peer)
{
    ft_scif_describe(&call->details, peer);
    ft_scif_connected(accepted, peer);
}

static void describe_window(struct ft_call *call, int endpoint, size_t length)
{
    const struct ft_scif_connection connection = ft_scif_connection(endpoint);
    if (connection.connected)
        ft_scif_describe(&call->details, connection.address);
    call->bytes = length;
    ft_detail(&call->details, "bytes", "%zu", length);
}

static void after_listing(struct ft_call *call, int count, const uint16_t *self)
{
    ft_detail(&call->details, "nodes", "%d", count);
    if (self)
        ft_detail(&call->details, "self", "%u", *self);
}

/* clang-format off */
CONTROL(int, scif_open, OPEN, (void), (), NOTHING, NOTHING)
CONTROL(int, scif_close, OPEN, (int endpoint), (endpoint), ft_scif_closed(endpoint), NOTHING)
CONTROL(int, scif_get_nodeIDs, DISCOVER, (uint16_t *nodes, int length, uint16_t *self), (nodes, length, self),
        NOTHING, after_listing(&call, result, self))
CONTROL(int, scif_bind, CONNECT, (int endpoint, uint16_t port), (endpoint, port),
        NUMBER("port", port), NUMBER("port", result))
CONTROL(int, scif_listen, CONNECT, (int endpoint, int backlog), (endpoint, backlog),
        NUMBER("backlog", backlog), NOTHING)
CONTROL(int, scif_connect, CONNECT, (int endpoint, struct scif_address *peer), (endpoint, peer),
        before_connect(&call, endpoint, peer), NUMBER("local_port", result))
CONTROL(int, scif_accept, CONNECT, (int endpoint, struct scif_address *peer, int *accepted, int flags),
        (endpoint, peer, accepted, flags), NOTHING, after_accept(&call, *accepted, *peer))
CONTROL(off_t, scif_register, REGISTER,
        (int endpoint, void *memory, size_t length, off_t offset, int protection, int flags),
        (endpoint, memory, length, offset, protection, flags),
        describe_window(&call, endpoint, length), ft_note_registration(&call, memory))
CONTROL(int, scif_unregister, OPEN, (int endpoint, off_t offset, size_t length), (endpoint, offset, length),
        describe_window(&call, endpoint, length), NOTHING)
CONTROL(void *, scif_mmap, OPEN, (void *memory, size_t length, int protection, int flags, int endpoint, off_t offset),
        (memory, length, protection, flags, endpoint, offset), describe_window(&call, endpoint, length), NOTHING)
CONTROL(int, scif_munmap, OPEN, (void *memory, size_t length), (memory, length), NUMBER("bytes", length), NOTHING)
/* clang-format on */
