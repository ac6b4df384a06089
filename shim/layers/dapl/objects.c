/* DAPL's control calls, other than opening a provider. */
#include "layers/dapl/address.h"
#include "layers/dapl/queues.h"
#include "record/registrations.h"

#include <inttypes.h>

/* `before` and `after` are expressions over the parameters and `call`; `after` runs only on success. */
#define CONTROL(name, role, parameters, arguments, before, after) \
    FT_DAPL_WRAPPER(name);                                        \
    static DAT_RETURN traced_##name parameters                    \
    {                                                             \
        static struct ft_op op = FT_OP(DAPL, role, #name);        \
        struct ft_call call;                                      \
        if (!ft_call_open(&call, &op, FT_CALLER))                 \
            return FT_DAPL_NEXT(name) arguments;                  \
        (before);                                                 \
        ft_call_enter(&call);                                     \
        const DAT_RETURN result = FT_DAPL_NEXT(name) arguments;   \
        if (result == DAT_SUCCESS)                                \
            (after);                                              \
        return ft_dapl_leave(&call, result);                      \
    }

#define NOTHING (void)0
#define NUMBER(key, value) ft_detail(&call.details, key, "%" PRIu64, (uint64_t)(value))
#define PLAIN(name, role, parameters, arguments) CONTROL(name, role, parameters, arguments, NOTHING, NOTHING)
#define EVDS DAT_EVD_HANDLE receive_evd, DAT_EVD_HANDLE request_evd, DAT_EVD_HANDLE connect_evd
#define DISPATCHERS(receives, requests) ((struct ft_dapl_dispatchers){receives, requests})
#define PRIVATE_DATA DAT_COUNT size, void *const data

static void describe_target(struct ft_call *call, const struct sockaddr *address, DAT_CONN_QUAL qualifier)
{
    char text[INET_ADDRSTRLEN];
    ft_detail_text(&call->details, "address", ft_dapl_address(address, text));
    ft_detail(&call->details, "qualifier", "%" PRIu64, (uint64_t)qualifier);
}

static void describe_region(struct ft_call *call, DAT_VLEN length)
{
    call->bytes = length;
    ft_detail(&call->details, "bytes", "%" PRIu64, call->bytes);
}

/* clang-format off */
CONTROL(dat_registry_list_providers, DISCOVER, (DAT_COUNT capacity, DAT_COUNT *count, DAT_PROVIDER_INFO *list[]),
        (capacity, count, list), NUMBER("capacity", capacity), NUMBER("entries", *count))
PLAIN(dat_ia_close, OPEN, (DAT_IA_HANDLE adapter, DAT_CLOSE_FLAGS flags), (adapter, flags))
PLAIN(dat_pz_create, OPEN, (DAT_IA_HANDLE adapter, DAT_PZ_HANDLE *zone), (adapter, zone))
PLAIN(dat_cno_create, OPEN, (DAT_IA_HANDLE adapter, DAT_OS_WAIT_PROXY_AGENT agent, DAT_CNO_HANDLE *cno),
      (adapter, agent, cno))
CONTROL(dat_evd_create, OPEN,
        (DAT_IA_HANDLE adapter, DAT_COUNT entries, DAT_CNO_HANDLE cno, DAT_EVD_FLAGS flags, DAT_EVD_HANDLE *evd),
        (adapter, entries, cno, flags, evd), NUMBER("entries", entries), NOTHING)
CONTROL(dat_evd_resize, OPEN, (DAT_EVD_HANDLE evd, DAT_COUNT entries), (evd, entries),
        NUMBER("entries", entries), NOTHING)

CONTROL(dat_lmr_create, REGISTER,
        (DAT_IA_HANDLE adapter, DAT_MEM_TYPE type, DAT_REGION_DESCRIPTION region, DAT_VLEN length, DAT_PZ_HANDLE zone,
         DAT_MEM_PRIV_FLAGS privileges, DAT_VA_TYPE va_type, DAT_LMR_HANDLE *lmr, DAT_LMR_CONTEXT *lmr_context,
         DAT_RMR_CONTEXT *rmr_context, DAT_VLEN *registered_length, DAT_VADDR *registered_address),
        (adapter, type, region, length, zone, privileges, va_type, lmr, lmr_context, rmr_context, registered_length,
         registered_address),
        describe_region(&call, length), ft_note_registration(&call, region.for_va))
PLAIN(dat_lmr_free, OPEN, (DAT_LMR_HANDLE lmr), (lmr))
PLAIN(dat_rmr_create, OPEN, (DAT_PZ_HANDLE zone, DAT_RMR_HANDLE *rmr), (zone, rmr))

CONTROL(dat_ep_create, OPEN,
        (DAT_IA_HANDLE adapter, DAT_PZ_HANDLE zone, EVDS, const DAT_EP_ATTR *attributes, DAT_EP_HANDLE *ep),
        (adapter, zone, receive_evd, request_evd, connect_evd, attributes, ep),
        NOTHING, ft_dapl_open_queue(*ep, adapter, NULL, DISPATCHERS(receive_evd, request_evd)))
CONTROL(dat_ep_create_with_srq, OPEN,
        (DAT_IA_HANDLE adapter, DAT_PZ_HANDLE zone, EVDS, DAT_SRQ_HANDLE srq, const DAT_EP_ATTR *attributes,
         DAT_EP_HANDLE *ep),
        (adapter, zone, receive_evd, request_evd, connect_evd, srq, attributes, ep),
        NOTHING, ft_dapl_open_queue(*ep, adapter, srq, DISPATCHERS(receive_evd, request_evd)))
CONTROL(dat_ep_free, OPEN, (DAT_EP_HANDLE ep), (ep), NOTHING, ft_dapl_close_queue(ep))
CONTROL(dat_srq_create, OPEN,
        (DAT_IA_HANDLE adapter, DAT_PZ_HANDLE zone, DAT_SRQ_ATTR *attributes, DAT_SRQ_HANDLE *srq),
        (adapter, zone, attributes, srq), NOTHING, ft_dapl_open_queue(*srq, adapter, NULL, DISPATCHERS(NULL, NULL)))
CONTROL(dat_srq_free, OPEN, (DAT_SRQ_HANDLE srq), (srq), NOTHING, ft_dapl_close_queue(srq))

CONTROL(dat_psp_create, CONNECT,
        (DAT_IA_HANDLE adapter, DAT_CONN_QUAL qualifier, DAT_EVD_HANDLE evd, DAT_PSP_FLAGS flags, DAT_PSP_HANDLE *psp),
        (adapter, qualifier, evd, flags, psp), NUMBER("qualifier", qualifier), NOTHING)
CONTROL(dat_psp_create_any, CONNECT,
        (DAT_IA_HANDLE adapter, DAT_CONN_QUAL *qualifier, DAT_EVD_HANDLE evd, DAT_PSP_FLAGS flags, DAT_PSP_HANDLE *psp),
        (adapter, qualifier, evd, flags, psp), NOTHING, NUMBER("qualifier", *qualifier))
CONTROL(dat_rsp_create, CONNECT,
        (DAT_IA_HANDLE adapter, DAT_CONN_QUAL qualifier, DAT_EP_HANDLE ep, DAT_EVD_HANDLE evd, DAT_RSP_HANDLE *rsp),
        (adapter, qualifier, ep, evd, rsp), NUMBER("qualifier", qualifier), NOTHING)
CONTROL(dat_ep_connect, CONNECT,
        (DAT_EP_HANDLE ep, DAT_IA_ADDRESS_PTR address, DAT_CONN_QUAL qualifier, DAT_TIMEOUT timeout, PRIVATE_DATA,
         DAT_QOS quality, DAT_CONNECT_FLAGS flags),
        (ep, address, qualifier, timeout, size, data, quality, flags),
        describe_target(&call, address, qualifier), NOTHING)
PLAIN(dat_ep_dup_connect, CONNECT,
      (DAT_EP_HANDLE ep, DAT_EP_HANDLE connected, DAT_TIMEOUT timeout, PRIVATE_DATA, DAT_QOS quality),
      (ep, connected, timeout, size, data, quality))
PLAIN(dat_cr_accept, CONNECT, (DAT_CR_HANDLE request, DAT_EP_HANDLE ep, PRIVATE_DATA), (request, ep, size, data))
PLAIN(dat_cr_reject, CONNECT, (DAT_CR_HANDLE request, PRIVATE_DATA), (request, size, data))
PLAIN(dat_ep_disconnect, CONNECT, (DAT_EP_HANDLE ep, DAT_CLOSE_FLAGS flags), (ep, flags))
/* clang-format on */
