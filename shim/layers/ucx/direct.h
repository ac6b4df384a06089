/* Programs that send through UCT themselves, such as `ucx_perftest -x` and Open MPI's uct BTL. */
#ifndef FT_UCX_DIRECT_H
#define FT_UCX_DIRECT_H

#include <uct/api/uct.h>

/* UCT's sends are inline calls through a table in the interface: this puts wrappers into it. */
void ft_uct_trace_sends(uct_iface_h iface, const char *transport, const char *device);

#endif
