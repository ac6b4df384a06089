/*
 * Seeing UCX's requests complete. Each post's callback is replaced by a relay, which notes the time and calls the
 * original. A relay is bound to one of the program's callbacks for good, so calling it never depends on a look-up.
 */
#ifndef FT_UCX_REQUESTS_H
#define FT_UCX_REQUESTS_H

#include "layers/ucx/ucx.h"

/* What a callback's third argument says of the length. */
enum ft_ucx_shape { FT_UCX_NO_LENGTH, FT_UCX_TAG_INFO, FT_UCX_LENGTH };

struct ft_ucx_relay {
    ft_function *callback; /* the program's, or NULL */
    ft_function *relay;
    enum ft_ucx_shape shape;
};

/* A function that starts operations. */
struct ft_ucx_poster {
    struct ft_op op;
    enum ft_ucx_shape shape;
    const struct ft_ucx_relay *_Atomic latest;
};

FT_COLD ft_function *ft_ucx_find_relay(struct ft_ucx_poster *poster, ft_function *callback);

/* What to give UCX in place of `callback`, which may be NULL. NULL if the program has too many different ones. */
FT_INLINE ft_function *ft_ucx_relay(struct ft_ucx_poster *poster, ft_function *callback)
{
    const struct ft_ucx_relay *latest = atomic_load_explicit(&poster->latest, memory_order_acquire);
    return FT_LIKELY(latest && latest->callback == callback) ? latest->relay : ft_ucx_find_relay(poster, callback);
}

/*
 * Follows `request`, which a post with a relay has just returned. Its callback may already have run. `unsettled` is
 * its endpoint if that is waiting to hear of a completion, else NULL.
 */
void ft_ucx_follow(void *request, struct ft_ucx_poster *poster, const struct ft_span *span,
                   const struct ft_transfer *transfer, ucp_ep_h unsettled);

#endif
