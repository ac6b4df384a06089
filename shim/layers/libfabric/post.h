/* What every wrapper of a data operation does around the provider's function. */
#ifndef FT_OFI_POST_H
#define FT_OFI_POST_H

#include "layers/libfabric/endpoint.h"

/* Where an operation's flags come from. */
enum ofi_flag_source { OFI_DEFAULT_FLAGS, OFI_OWN_FLAGS, OFI_INJECTED };

/* An operation, as its arguments describe it. */
struct ofi_operation {
    enum ofi_action action;
    uint64_t bytes;
    fi_addr_t address;
    void *context;
    enum ofi_flag_source source;
    uint64_t flags;
};

struct ofi_post {
    struct ft_span span;
    struct ft_transfer transfer;
    struct ofi_requests *requests; /* the table that it was added to, or NULL */
    struct ofi_counter *counter;   /* or NULL */
    uint64_t key;
    bool by_counter; /* only the counter will tell of its completion */
};

/* These take copies, so that on the usual path a post never leaves the registers. */
void ofi_post_to_counter(struct ofi_post post, bool receive, uint64_t flags);
FT_COLD void ofi_post_failed(struct ofi_post post, const struct ofi_endpoint *endpoint, struct ft_op *op,
                             uintptr_t site, int result);

FT_INLINE bool ofi_post_begin(struct ofi_post *post, struct ft_op *op, uintptr_t site, struct ofi_endpoint *endpoint,
                              const struct ofi_operation *operation)
{
    const bool receive = operation->action == OFI_RECEIVING, injected = operation->source == OFI_INJECTED;
    const struct ofi_side *side = receive ? &endpoint->receive : &endpoint->transmit;
    const uint64_t flags = operation->source == OFI_OWN_FLAGS ? operation->flags : side->default_flags;
    if (!ofi_span_begin(&post->span, op, site, injected ? FT_TIME_SAMPLED : FT_TIME_POST))
        return false;

    const bool peek = receive && operation->source == OFI_OWN_FLAGS && (flags & FI_PEEK);
    int32_t peer = endpoint->peer;
    if (endpoint->addresses)
        peer =
            operation->address == FI_ADDR_UNSPEC ? FT_PEER_NONE : ofi_peer_of(endpoint->addresses, operation->address);
    post->transfer =
        (struct ft_transfer){.bytes = peek ? 0 : operation->bytes, .peer = peer, .channel = endpoint->channel};
    post->key = ofi_key(operation->context, receive);
    post->requests = !injected && (!side->selective || (flags & FI_COMPLETION)) ? side->requests : NULL;
    if (FT_LIKELY(post->requests)) {
        unsigned kind = side->in_order ? OFI_IN_ORDER : 0;
        if (receive)
            kind |= peek ? OFI_PEEK : OFI_RECEIVE | (flags & FI_MULTI_RECV ? OFI_MULTI_RECEIVE : 0);
        ofi_expect(post->requests, post->key, &post->span, &post->transfer, endpoint, kind);
    }
    post->counter = endpoint->counters[operation->action];
    post->by_counter = !injected && !post->requests;
    if (FT_UNLIKELY(post->counter))
        ofi_post_to_counter(*post, receive, flags);
    return true;
}

FT_INLINE ssize_t ofi_post_end(const struct ofi_post *post, struct ft_op *op, uintptr_t site,
                               const struct ofi_endpoint *endpoint, enum ofi_action action, ssize_t result)
{
    if (FT_UNLIKELY(result < 0)) {
        ofi_post_failed(*post, endpoint, op, site, (int)result);
        return result;
    }
    ft_span_end(&post->span, &post->transfer);
    if (action != OFI_RECEIVING)
        ft_span_sent(&post->span, post->transfer.channel, post->transfer.peer, post->transfer.bytes);
    return result;
}

#define OFI_ROLE_SENDING SEND
#define OFI_ROLE_RECEIVING RECEIVE
#define OFI_ROLE_READING ONE_SIDED
#define OFI_ROLE_WRITING ONE_SIDED
#define OFI_OP(role, name) FT_OP(LIBFABRIC, role, name)

/* For the tables of operations: how a call describes itself, given the usual names of its parameters. */
#define PLAIN(bytes) bytes, address, context, OFI_DEFAULT_FLAGS, 0
#define INJECTED(bytes) bytes, address, NULL, OFI_INJECTED, 0
#define MESSAGE(bytes) bytes, message->addr, message->context, OFI_OWN_FLAGS, flags

/* Defines the wrapper of one row of such a table. */
#define OFI_DEFINE_POST(table, member, name, action, description, parameters, arguments)                          \
    static ssize_t table##_##member parameters                                                                    \
    {                                                                                                             \
        static struct ft_op op = OFI_OP(OFI_ROLE_##action, name);                                                 \
        struct ofi_endpoint *endpoint = ofi_state(&fid->fid);                                                     \
        const struct fi_ops_##table *real = endpoint->tables[OFI_##table].real;                                   \
        struct ofi_post post;                                                                                     \
        if (!ofi_post_begin(&post, &op, FT_CALLER, endpoint, &(struct ofi_operation){OFI_##action, description})) \
            return real->member arguments;                                                                        \
        return ofi_post_end(&post, &op, FT_CALLER, endpoint, OFI_##action, real->member arguments);               \
    }

#define OFI_POST_ENTRY(table, member, ...) .member = table##_##member,

#endif
