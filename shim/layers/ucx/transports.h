/* UCT, the layer under UCP: which transports exist, which open, and whose addresses they connect to. */
#ifndef FT_UCX_TRANSPORTS_H
#define FT_UCX_TRANSPORTS_H

#include <stdint.h>

/* The host that this thread's transports connect to between the two calls, as an enum ft_special_peer. */
void ft_ucx_watch_connections(void);
int32_t ft_ucx_connected_host(void);

#endif
