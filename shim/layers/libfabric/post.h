/*
 * What every wrapper of a data operation does around the provider's function. The usual post takes a short path, in
 * line; one that is sampled, counted or made by libfabric itself takes the general one.
 */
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

/* The general path. False if the call is not being recorded. */
bool ofi_post_begin(struct ofi_post *post, struct ft_op *op, uintptr_t site, struct ofi_endpoint *endpoint,
                    const struct ofi_operation *operation);
ssize_t ofi_post_end(const struct ofi_post *post, struct ft_op *op, uintptr_t site, const struct ofi_endpoint *endpoint,
                     ssize_t result);

FT_INLINE const struct ofi_side *ofi_side_for(const struct ofi_endpoint *endpoint,
                                              const struct ofi_operation *operation)
{
    return operation->action == OFI_RECEIVING ? &endpoint->receive : &endpoint->transmit;
}

FT_INLINE uint64_t ofi_flags_of(const struct ofi_endpoint *endpoint, const struct ofi_operation *operation)
{
    return operation->source == OFI_OWN_FLAGS ? operation->flags : ofi_side_for(endpoint, operation)->default_flags;
}

FT_INLINE enum ft_timing ofi_timing_of(const struct ofi_operation *operation)
{
    return operation->source == OFI_INJECTED ? FT_TIME_SAMPLED : FT_TIME_POST;
}

/* Fills in a post whose span has begun, and expects its completion if a queue will report it. */
FT_INLINE void ofi_post_describe(struct ofi_post *post, struct ofi_endpoint *endpoint,
                                 const struct ofi_operation *operation)
{
    const bool receive = operation->action == OFI_RECEIVING;
    const struct ofi_side *side = ofi_side_for(endpoint, operation);
    const uint64_t flags = ofi_flags_of(endpoint, operation);
    int32_t peer = endpoint->peer;
    uint8_t channel = endpoint->channel;
    if (endpoint->addresses && !(receive && operation->address == FI_ADDR_UNSPEC)) {
        peer = ofi_peer_of(endpoint->addresses, operation->address);
        channel = peer == FT_PEER_THIS_HOST ? endpoint->local_channel : channel;
    }
    post->transfer = (struct ft_transfer){.bytes = operation->bytes, .peer = peer, .channel = channel};
    post->key = ofi_key(operation->context, receive);
    post->counter = NULL;
    post->by_counter = false;

    const bool reported = operation->source != OFI_INJECTED && (FT_LIKELY(!side->selective) || (flags & FI_COMPLETION));
    post->requests = reported ? side->requests : NULL;
    if (FT_UNLIKELY(!post->requests))
        return;
    unsigned kind = side->order | (receive ? OFI_RECEIVE : 0);
    if (receive && FT_UNLIKELY(flags & (FI_PEEK | FI_MULTI_RECV)))
        kind = flags & FI_PEEK ? OFI_PEEK : OFI_RECEIVE | OFI_MULTI_RECEIVE;
    ofi_expect(post->requests, receive, post->key, &post->span, &post->transfer, endpoint, kind);
}

FT_INLINE void ofi_post_accepted(const struct ofi_post *post, bool receive)
{
    ft_span_end(&post->span, &post->transfer);
    if (!receive)
        ft_span_sent(&post->span, post->transfer.channel, post->transfer.peer, post->transfer.bytes);
}

/* Takes only what the short path keeps across the provider's function. */
FT_COLD void ofi_usual_post_failed(const struct ft_span *span, struct ft_op *op, uintptr_t site,
                                   const struct ofi_endpoint *endpoint, struct ofi_requests *requests, uint64_t key,
                                   int result);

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
#define OFI_DEFINE_POST(table, member, name, action, description, parameters, arguments)                      \
    static struct ft_op table##_##member##_op = OFI_OP(OFI_ROLE_##action, name);                              \
    FT_OUT_OF_LINE static ssize_t general_##table##_##member(FT_UNPACK parameters, uintptr_t site)            \
    {                                                                                                         \
        struct ft_op *op = &table##_##member##_op;                                                            \
        struct ofi_endpoint *endpoint = ofi_state(&fid->fid);                                                 \
        struct ofi_post post;                                                                                 \
        const bool traced =                                                                                   \
            ofi_post_begin(&post, op, site, endpoint, &(struct ofi_operation){OFI_##action, description});    \
        const ssize_t outcome = OFI_REAL(table, endpoint->tables[OFI_##table])->member arguments;             \
        return traced ? ofi_post_end(&post, op, site, endpoint, outcome) : outcome;                           \
    }                                                                                                         \
    static ssize_t table##_##member parameters                                                                \
    {                                                                                                         \
        struct ft_op *op = &table##_##member##_op;                                                            \
        struct ofi_endpoint *endpoint = ofi_state(&fid->fid);                                                 \
        const struct ofi_operation posted = {OFI_##action, description};                                      \
        struct ofi_post post;                                                                                 \
        if (FT_UNLIKELY(endpoint->counters[OFI_##action]) ||                                                  \
            !ofi_span_begin_usual(&post.span, op, FT_CALLER, ofi_timing_of(&posted)))                         \
            return general_##table##_##member(FT_UNPACK arguments, FT_CALLER);                                \
        ofi_post_describe(&post, endpoint, &posted);                                                          \
        const ssize_t outcome = OFI_REAL(table, endpoint->tables[OFI_##table])->member arguments;             \
        if (FT_LIKELY(outcome >= 0))                                                                          \
            ofi_post_accepted(&post, OFI_##action == OFI_RECEIVING);                                          \
        else                                                                                                  \
            ofi_usual_post_failed(FT_SPAN_COPY(&post.span), op, FT_CALLER, endpoint, post.requests, post.key, \
                                  (int)outcome);                                                              \
        return outcome;                                                                                       \
    }

#define OFI_POST_ENTRY(table, member, ...) .member = table##_##member,

#endif
