/* One call that starts a UCX operation, from its wrapper's first line to its last. */
#ifndef FT_UCX_POST_H
#define FT_UCX_POST_H

#include "layers/ucx/datatypes.h"
#include "layers/ucx/endpoints.h"
#include "layers/ucx/requests.h"
#include "record/pending.h"

/*
 * A send this short completes inside its post, in a few clock reads' time, so it is timed on a sample like any call.
 * When it has to wait for room instead, the wait is always timed.
 */
enum { FT_UCX_BRIEF_BYTES = 256 };

/* What a call is asked to move. `ep` is NULL unless it sends. */
struct ft_ucx_message {
    ucp_ep_h ep;
    enum ft_ucx_protocol protocol;
    const void *buffer;
    size_t count;
    size_t header_bytes;
    bool always_timed; /* however short: it needs an answer, or must complete through its callback */
};

struct ft_ucx_post {
    struct ft_span span;
    struct ft_ucx_poster *poster;
    ucp_ep_h ep;
    struct ft_ucx_route route;
    enum ft_ucx_protocol protocol;
    uint64_t bytes;
    bool generic, relayed, settled;
};

FT_COLD void ft_ucx_post_failed(struct ft_op *op, const struct ft_span *span, uint64_t bytes, int32_t peer,
                                uint8_t channel, ucs_status_t status);

FT_INLINE bool ft_ucx_is_brief(struct ft_ucx_message message, uint64_t bytes)
{
    return message.ep && !message.always_timed && bytes <= FT_UCX_BRIEF_BYTES;
}

FT_INLINE bool ft_ucx_post_begin(struct ft_ucx_post *post, struct ft_ucx_poster *poster, uintptr_t site,
                                 struct ft_ucx_message message, ucp_datatype_t datatype)
{
    if (FT_UNLIKELY(!ft_thread_for(&poster->op)))
        return false;
    post->poster = poster;
    post->ep = message.ep;
    post->route = (struct ft_ucx_route){.peer = FT_PEER_NONE};
    post->settled = !message.ep || ft_ucx_find_route(message.ep, message.protocol, &post->route);
    post->protocol = message.protocol;
    post->bytes = message.header_bytes + ft_ucx_bytes(message.buffer, message.count, datatype);
    post->relayed = false;
    post->generic = ft_ucx_is_generic(datatype);
    if (FT_UNLIKELY(post->generic))
        ft_ucx_packed_size = 0;
    const bool is_brief = ft_ucx_is_brief(message, post->bytes) && !post->generic;
    return ft_span_begin(&post->span, &poster->op, site, is_brief ? FT_TIME_SAMPLED : FT_TIME_POST);
}

/*
 * The same for the usual post, a receive or a brief send that is outside the timed sample, with no call and a timing
 * that the compiler knows. False, with nothing changed, for any other.
 */
FT_INLINE bool ft_ucx_post_begin_usual(struct ft_ucx_post *post, struct ft_ucx_poster *poster, uintptr_t site,
                                       struct ft_ucx_message message, ucp_datatype_t datatype, bool receives)
{
    if (FT_UNLIKELY(!ft_ucx_is_contiguous(datatype)))
        return false;
    *post = (struct ft_ucx_post){.poster = poster,
                                 .route = {.peer = FT_PEER_NONE},
                                 .bytes = message.header_bytes + ft_ucx_bytes(message.buffer, message.count, datatype),
                                 .settled = true};
    if (receives)
        return ft_span_begin_usual(&post->span, &poster->op, site, FT_TIME_POST);
    post->ep = message.ep;
    return FT_LIKELY(ft_ucx_is_brief(message, post->bytes)) &&
           ft_ucx_route_if_settled(ft_map_peek(&ft_ucx_endpoints, (uintptr_t)message.ep), message.protocol,
                                   &post->route) &&
           ft_span_begin_usual(&post->span, &poster->op, site, FT_TIME_SAMPLED);
}

/* What to give UCX in place of the program's callback. */
FT_INLINE ft_function *ft_ucx_post_callback(struct ft_ucx_post *post, ft_function *callback)
{
    ft_function *relay = ft_ucx_relay(post->poster, callback);
    post->relayed = relay;
    return relay ? relay : callback;
}

FT_INLINE void ft_ucx_complete_at_once(const struct ft_span *span, const struct ft_transfer *transfer, uint64_t end_ns)
{
    const struct ft_key key = {span->site, span->op, (uint16_t)span->outer, FT_KIND_COMPLETION};
    struct ft_series *series = ft_profile_count(span->thread, &key, transfer);
    if (span->timing != FT_TIME_SAMPLED)
        ft_profile_time(span->thread, series, &key, transfer, span->start_ns, end_ns ? end_ns : ft_now(), 1);
    else if (span->weight)
        ft_profile_time(span->thread, series, &key, transfer, span->start_ns, end_ns, span->weight);
    else
        series->row->flags |= FT_SERIES_SAMPLED;
}

/* `result` is a request, or a status. `received` is the length of what a receive got at once, if known. */
FT_INLINE void ft_ucx_post_end(const struct ft_ucx_post *post, ucs_status_ptr_t result, const size_t *received)
{
    const struct ft_span *span = &post->span;
    struct ft_transfer transfer = {.bytes = post->bytes, .peer = FT_PEER_NONE};
    if (FT_UNLIKELY(post->generic))
        transfer.bytes += ft_ucx_packed_size;
    struct ft_ucx_route route = post->route;
    uint64_t end_ns = 0;
    if (FT_UNLIKELY(!post->settled)) {
        end_ns = ft_now();
        route = ft_ucx_settle(post->ep, post->protocol, result);
    }
    transfer.channel = transfer.bytes < route.bulk_from ? route.channel : route.bulk_channel;
    transfer.peer = route.peer;
    if (FT_UNLIKELY(UCS_PTR_IS_ERR(result))) {
        ft_ucx_post_failed(&post->poster->op, FT_SPAN_COPY(span), transfer.bytes, transfer.peer, transfer.channel,
                           UCS_PTR_STATUS(result));
        return;
    }
    if (post->ep)
        ft_span_sent(span, transfer.channel, transfer.peer, transfer.bytes);
    end_ns = ft_span_end_as(span, FT_KIND_CALL, &transfer, end_ns);

    if (!result) {
        transfer.bytes = received ? *received : transfer.bytes;
        ft_ucx_complete_at_once(span, &transfer, end_ns);
    } else if (FT_LIKELY(post->relayed)) {
        ft_ucx_follow(result, post->poster, span, &transfer, post->settled ? NULL : post->ep);
    }
}

#endif
