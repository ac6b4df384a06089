/*
 * What is known of each UCP endpoint. Its lanes are read at a send, since a rank may have thousands of endpoints that
 * it never uses. Asking UCX about one that is still connecting, or has failed, can crash it: so only after a send has
 * succeeded, and only if the endpoint was made from a worker's address or has completed an operation.
 */
#ifndef FT_UCX_ENDPOINTS_H
#define FT_UCX_ENDPOINTS_H

#include "layers/ucx/lanes.h"

struct ft_ucx_endpoint {
    struct ft_ucx_lanes lanes; /* once `settled` */
    int32_t peer;
    atomic_bool has_lanes, settled;
};

/* Where one kind of send on an endpoint goes. A copy, since a callback inside the post may close the endpoint. */
struct ft_ucx_route {
    uint64_t bulk_from;
    int32_t peer;
    uint8_t channel, bulk_channel;
};

FT_SHARED struct ft_map ft_ucx_endpoints;

FT_INLINE struct ft_ucx_route ft_ucx_route_of(const struct ft_ucx_endpoint *endpoint, enum ft_ucx_protocol protocol)
{
    const struct ft_ucx_lanes *lanes = &endpoint->lanes;
    return (struct ft_ucx_route){lanes->bulk_from[protocol], endpoint->peer, lanes->channel, lanes->bulk_channel};
}

FT_COLD void ft_ucx_add_endpoint(ucp_ep_h ep);

FT_INLINE bool ft_ucx_route_if_settled(const struct ft_ucx_endpoint *endpoint, enum ft_ucx_protocol protocol,
                                       struct ft_ucx_route *route)
{
    if (FT_UNLIKELY(!endpoint) || FT_UNLIKELY(!atomic_load_explicit(&endpoint->settled, memory_order_acquire)))
        return false;
    *route = ft_ucx_route_of(endpoint, protocol);
    return true;
}

/* Before a send. If this is false, ask ft_ucx_settle() after it. */
FT_INLINE bool ft_ucx_find_route(ucp_ep_h ep, enum ft_ucx_protocol protocol, struct ft_ucx_route *route)
{
    const struct ft_ucx_endpoint *endpoint = ft_map_get(&ft_ucx_endpoints, (uintptr_t)ep);
    if (FT_UNLIKELY(!endpoint))
        ft_ucx_add_endpoint(ep);
    return ft_ucx_route_if_settled(endpoint, protocol, route);
}

/* The route of a send that returned `result`. Its channel is called "unknown" while the lanes cannot be read. */
FT_COLD struct ft_ucx_route ft_ucx_settle(ucp_ep_h ep, enum ft_ucx_protocol protocol, ucs_status_ptr_t result);

/* Says that an operation has completed on `ep`, which may since have been closed. */
void ft_ucx_note_connected(ucp_ep_h ep);

#endif
