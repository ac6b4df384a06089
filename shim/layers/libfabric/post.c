#include "layers/libfabric/post.h"

bool ofi_post_begin(struct ofi_post *post, struct ft_op *op, uintptr_t site, struct ofi_endpoint *endpoint,
                    const struct ofi_operation *operation)
{
    if (!ofi_span_begin(&post->span, op, site, ofi_timing_of(operation)))
        return false;
    ofi_post_describe(post, endpoint, operation);
    post->counter = endpoint->counters[operation->action];
    if (!post->counter)
        return true;

    struct ft_transfer transfer = post->transfer;
    if (operation->action == OFI_RECEIVING) {
        transfer.bytes = 0; /* a counter does not say how much arrived */
        if (ofi_flags_of(endpoint, operation) & (FI_MULTI_RECV | FI_PEEK))
            ofi_counter_give_up(post->counter); /* such a receive counts any number of times */
    }
    post->by_counter = operation->source != OFI_INJECTED && !post->requests;
    ofi_counter_expect(post->counter, post->by_counter ? &post->span : NULL, &transfer);
    return true;
}

static void end_failed(const struct ofi_post *post, struct ft_op *op, uintptr_t site,
                       const struct ofi_endpoint *endpoint, int result)
{
    if (post->requests)
        ofi_withdraw(post->requests, post->key);
    if (post->counter)
        ofi_counter_undo(post->counter, post->by_counter);

    if (result == -FI_EAGAIN) {
        ft_span_end_refused(&post->span, endpoint->channel);
    } else if (result == -FI_ENOMSG) { /* a probe that found no message */
        ft_span_end_empty(&post->span);
    } else {
        ft_span_end(&post->span,
                    &(struct ft_transfer){.peer = FT_PEER_NONE, .channel = endpoint->channel, .failed = true});
        struct ft_details details;
        ft_details_clear(&details);
        ft_detail_text(&details, "provider", endpoint->object.provider);
        ofi_report(op, site, result, NULL, &details);
    }
}

ssize_t ofi_post_end(const struct ofi_post *post, struct ft_op *op, uintptr_t site, const struct ofi_endpoint *endpoint,
                     ssize_t result)
{
    if (result >= 0)
        ofi_post_accepted(post, op->role == FT_ROLE_RECEIVE);
    else
        end_failed(post, op, site, endpoint, (int)result);
    return result;
}

void ofi_usual_post_failed(const struct ft_span *span, struct ft_op *op, uintptr_t site,
                           const struct ofi_endpoint *endpoint, struct ofi_requests *requests, uint64_t key, int result)
{
    end_failed(&(struct ofi_post){.span = *span, .requests = requests, .key = key}, op, site, endpoint, result);
}
