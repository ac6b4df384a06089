/* Connection management. Connecting and accepting enable an endpoint, so the provider gets its tables back. */
#include "layers/libfabric/endpoint.h"

/* X(member, name, parameters, arguments, the address that it connects to) */
/* clang-format off */
#define CONNECTION_CALLS(X)                                                                                           \
    X(connect, "fi_connect", (struct fid_ep *fid, const void *address, const void *data, size_t size),                \
      (fid, address, data, size), address)                                                                            \
    X(accept, "fi_accept", (struct fid_ep *fid, const void *data, size_t size), (fid, data, size), NULL)              \
    X(listen, "fi_listen", (struct fid_pep *fid), (fid), NULL)                                                        \
    X(reject, "fi_reject", (struct fid_pep *fid, fid_t request, const void *data, size_t size),                       \
      (fid, request, data, size), NULL)
/* clang-format on */

static bool enter(struct ft_call *call, struct ft_op *op, uintptr_t site, struct ofi_endpoint *endpoint,
                  const void *address)
{
    if (!ofi_call_on(call, op, site, &endpoint->object))
        return false;
    if (address && endpoint->domain)
        endpoint->peer = ofi_peer_at(endpoint->domain, address);
    if (endpoint->domain && endpoint->peer != FT_PEER_NONE)
        ft_detail(&call->details, "peer", "%d", endpoint->peer);
    ft_call_enter(call);
    return true;
}

#define DEFINE_CONNECTION_CALL(member, name, parameters, arguments, address)         \
    static int wrap_##member parameters                                              \
    {                                                                                \
        static struct ft_op op = FT_OP(LIBFABRIC, CONNECT, name);                    \
        struct ofi_endpoint *endpoint = ofi_state(&fid->fid);                        \
        struct ft_call call;                                                         \
        const bool traced = enter(&call, &op, FT_CALLER, endpoint, address);         \
        ofi_lend_tables(&endpoint->object);                                          \
        const int result = OFI_REAL(cm, endpoint->tables[OFI_cm])->member arguments; \
        ofi_take_tables(&endpoint->object);                                          \
        return traced ? ofi_call_leave(&call, result) : result;                      \
    }
CONNECTION_CALLS(DEFINE_CONNECTION_CALL)

#define CONNECTION_ENTRY(member, ...) .member = wrap_##member,
const struct fi_ops_cm ofi_cm_wrappers = {.size = offsetof(struct fi_ops_cm, join), CONNECTION_CALLS(CONNECTION_ENTRY)};
