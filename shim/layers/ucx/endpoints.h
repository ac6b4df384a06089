/* What is known of each UCP endpoint. */
#ifndef FT_UCX_ENDPOINTS_H
#define FT_UCX_ENDPOINTS_H

#include "layers/ucx/lanes.h"

struct ft_ucx_endpoint {
    struct ft_ucx_lanes lanes;
    int32_t peer;
    bool settled; /* `lanes` is read, and will not change */
    atomic_uint unsettled_sends;
};

FT_SHARED struct ft_map ft_ucx_endpoints;

FT_COLD const struct ft_ucx_endpoint *ft_ucx_settle(ucp_ep_h ep);

/* Never NULL. Lanes are read at the first send, since a rank may have thousands of endpoints that it never uses. */
FT_INLINE const struct ft_ucx_endpoint *ft_ucx_endpoint(ucp_ep_h ep)
{
    const struct ft_ucx_endpoint *endpoint = ft_map_get(&ft_ucx_endpoints, (uintptr_t)ep);
    return FT_LIKELY(endpoint && endpoint->settled) ? endpoint : ft_ucx_settle(ep);
}

#endif
