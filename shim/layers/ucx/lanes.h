/* Which transport carries an endpoint's messages: one lane for short ones, and perhaps another for rendezvous. */
#ifndef FT_UCX_LANES_H
#define FT_UCX_LANES_H

#include "layers/ucx/ucx.h"

/* The kinds of send that change to rendezvous at different sizes. FT_UCX_EAGER never does. */
enum ft_ucx_protocol { FT_UCX_TAG, FT_UCX_TAG_FAST, FT_UCX_AM, FT_UCX_EAGER, FT_UCX_PROTOCOLS };

struct ft_ucx_lanes {
    uint64_t bulk_from[FT_UCX_PROTOCOLS];
    uint8_t channel, bulk_channel;
};

/* `peer` is an enum ft_special_peer. */
void ft_ucx_read_lanes(ucp_ep_h ep, int32_t peer, struct ft_ucx_lanes *lanes);

#endif
