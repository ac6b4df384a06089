/* What both ways of posting share. Requests are added before the real post, since any thread may see them complete. */
#ifndef FT_VERBS_POSTS_H
#define FT_VERBS_POSTS_H

#include "layers/verbs/objects.h"

FT_INLINE uint64_t ft_verbs_bytes(const struct ibv_sge *pieces, size_t count)
{
    if (FT_LIKELY(count == 1))
        return pieces->length;
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += pieces[i].length;
    return bytes;
}

/* Makes `table` expect the completion of `work`. */
FT_INLINE void ft_verbs_expect(struct ft_pending *table, struct ft_queue_pair *pair, const struct ft_span *span,
                               const struct ft_work *work, uint8_t channel)
{
    const struct ft_transfer transfer = {.bytes = work->bytes, .peer = work->peer, .channel = channel};
    ft_biased_lock(&table->lock);
    struct ft_request *request = ft_pending_add(table, work->id, span, &transfer);
    if (FT_LIKELY(request)) {
        request->user = (uintptr_t)pair;
        request->flags = work->opcode;
    }
    ft_biased_unlock(&table->lock);
}

/* An unsignalled request is traffic, but has no completion, and so no latency. */
FT_INLINE void ft_verbs_sending(struct ft_queue_pair *pair, const struct ft_span *span, const struct ft_work *work)
{
    const uint8_t channel = ft_verbs_channel(pair, work->opcode);
    ft_span_sent(span, channel, work->peer, work->bytes);
    if (work->signalled)
        ft_verbs_expect(pair->sends, pair, span, work, channel);
    else
        pair->latest_unsignalled = *work;
}

/* Undoes that, for a request that the library did not take. */
FT_COLD void ft_verbs_not_sent(struct ft_queue_pair *pair, const struct ft_span *span, const struct ft_work *work);

/* Ends the span of a post that returned `result`. ENOMEM is a full queue, which programs wait out. */
FT_COLD void ft_verbs_post_failed(const struct ft_span *span, struct ft_op *op, uintptr_t caller,
                                  const struct ft_queue_pair *pair, struct ft_transfer transfer, int result);

#endif
