#include "layers/ucx/direct.h"

#include "layers/ucx/post.h"
#include "record/facts.h"

#include <errno.h>
#include <stdlib.h>

/* The releases whose table is known to start as our headers say. */
enum { FIRST_KNOWN_MINOR = 13, LAST_KNOWN_MINOR = 22 };

struct interface {
    uct_iface_ops_t real;
    uint8_t channel;
};

static struct ft_map interfaces;

static uint64_t vector_bytes(const uct_iov_t *vector, size_t count)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += vector[i].length * vector[i].count;
    return bytes;
}

FT_INLINE void end_send(const struct ft_span *span, struct ft_op *op, uint8_t channel, ssize_t result, uint64_t bytes)
{
    const struct ft_transfer transfer = {.bytes = result < 0 ? 0 : bytes, .peer = FT_PEER_NONE, .channel = channel};
    if (FT_UNLIKELY(result < 0)) {
        ft_ucx_post_failed(op, span, transfer.bytes, transfer.peer, transfer.channel, (ucs_status_t)result);
        return;
    }
    ft_span_sent(span, channel, FT_PEER_NONE, bytes);
    ft_span_end(span, &transfer);
}

#define REMOTE uint64_t address, uct_rkey_t key
#define VECTOR const uct_iov_t *vector, size_t count

/* X(type, name, role, parameters, arguments, bytes), where `bytes` may use `result`. */
/* clang-format off */
#define SENDS(X) \
    X(ucs_status_t, put_short, ONE_SIDED, (uct_ep_h ep, const void *buffer, unsigned length, REMOTE), \
      (ep, buffer, length, address, key), length) \
    X(ssize_t, put_bcopy, ONE_SIDED, (uct_ep_h ep, uct_pack_callback_t pack, void *data, REMOTE), \
      (ep, pack, data, address, key), result) \
    X(ucs_status_t, put_zcopy, ONE_SIDED, (uct_ep_h ep, VECTOR, REMOTE, uct_completion_t *completion), \
      (ep, vector, count, address, key, completion), vector_bytes(vector, count)) \
    X(ucs_status_t, get_short, ONE_SIDED, (uct_ep_h ep, void *buffer, unsigned length, REMOTE), \
      (ep, buffer, length, address, key), length) \
    X(ucs_status_t, get_bcopy, ONE_SIDED, \
      (uct_ep_h ep, uct_unpack_callback_t unpack, void *data, size_t length, REMOTE, uct_completion_t *completion), \
      (ep, unpack, data, length, address, key, completion), length) \
    X(ucs_status_t, get_zcopy, ONE_SIDED, (uct_ep_h ep, VECTOR, REMOTE, uct_completion_t *completion), \
      (ep, vector, count, address, key, completion), vector_bytes(vector, count)) \
    X(ucs_status_t, am_short, SEND, (uct_ep_h ep, uint8_t id, uint64_t header, const void *buffer, unsigned length), \
      (ep, id, header, buffer, length), sizeof header + length) \
    X(ucs_status_t, am_short_iov, SEND, (uct_ep_h ep, uint8_t id, VECTOR), \
      (ep, id, vector, count), vector_bytes(vector, count)) \
    X(ssize_t, am_bcopy, SEND, (uct_ep_h ep, uint8_t id, uct_pack_callback_t pack, void *data, unsigned flags), \
      (ep, id, pack, data, flags), result) \
    X(ucs_status_t, am_zcopy, SEND, \
      (uct_ep_h ep, uint8_t id, const void *header, unsigned length, VECTOR, unsigned flags, \
       uct_completion_t *completion), \
      (ep, id, header, length, vector, count, flags, completion), length + vector_bytes(vector, count))
/* clang-format on */

#define WRAPPER(type, name, role, parameters, arguments, bytes)                                \
    static type name parameters                                                                \
    {                                                                                          \
        static struct ft_op op = FT_OP(UCX, role, "uct_ep_" #name);                            \
        const struct interface *interface = ft_map_get(&interfaces, (uintptr_t)ep->iface);     \
        struct ft_span span;                                                                   \
        if (ft_inside(FT_LAYER_UCX) || !ft_span_begin(&span, &op, FT_CALLER, FT_TIME_SAMPLED)) \
            return interface->real.ep_##name arguments;                                        \
        const type result = interface->real.ep_##name arguments;                               \
        end_send(&span, &op, interface->channel, result, bytes);                               \
        return result;                                                                         \
    }
SENDS(WRAPPER)

void ft_uct_trace_sends(uct_iface_h iface, const char *transport, const char *device)
{
    FT_KEEP_ERRNO;
    const unsigned minor = ft_ucx_minor_version();
    if (minor < FIRST_KNOWN_MINOR || minor > LAST_KNOWN_MINOR)
        return;
    /* The record of a closed interface serves the next one at its address. */
    struct interface *interface = ft_map_get(&interfaces, (uintptr_t)iface);
    if (!interface &&
        (!(interface = malloc(sizeof *interface)) || !ft_map_put(&interfaces, (uintptr_t)iface, interface))) {
        free(interface);
        return;
    }
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail_text(&details, "api", "uct");
    *interface = (struct interface){iface->ops, ft_channel(FT_LAYER_UCX, transport, device, &details)};
#define INSTALL(type, name, ...) \
    if (iface->ops.ep_##name)    \
        iface->ops.ep_##name = name;
    SENDS(INSTALL)
}
