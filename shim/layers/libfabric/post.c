#include "layers/libfabric/post.h"

void ofi_post_to_counter(struct ofi_post post, bool receive, uint64_t flags)
{
    /* Such a receive counts any number of times. */
    if (receive && (flags & (FI_MULTI_RECV | FI_PEEK)))
        ofi_counter_give_up(post.counter);
    if (receive)
        post.transfer.bytes = 0; /* a counter does not say how much arrived */
    ofi_counter_expect(post.counter, post.by_counter ? &post.span : NULL, &post.transfer);
}

void ofi_post_failed(struct ofi_post post, const struct ofi_endpoint *endpoint, struct ft_op *op, uintptr_t site,
                     int result)
{
    if (post.requests) {
        ofi_lock(post.requests);
        ft_pending_undo(&post.requests->pending, post.key);
        ofi_unlock(post.requests);
    }
    if (post.counter)
        ofi_counter_undo(post.counter, post.by_counter);

    if (result == -FI_EAGAIN) {
        ft_span_end_refused(&post.span, post.transfer.channel);
        return;
    }
    if (result == -FI_ENOMSG) { /* a probe that found no message */
        ft_span_end_empty(&post.span);
        return;
    }
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail_text(&details, "provider", endpoint->object.provider);
    ft_detail(&details, "bytes", "%llu", (unsigned long long)post.transfer.bytes);
    if (post.transfer.peer != FT_PEER_NONE)
        ft_detail(&details, "peer", "%d", post.transfer.peer);
    post.transfer.bytes = 0;
    post.transfer.failed = true;
    ft_span_end(&post.span, &post.transfer);
    ofi_report(op, site, result, NULL, &details);
}
