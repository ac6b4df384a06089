/* Whatever operations are posted to: endpoints, their aliases, and transmit, receive and shared receive contexts. */
#ifndef FT_OFI_ENDPOINT_H
#define FT_OFI_ENDPOINT_H

#include "layers/libfabric/addresses.h"
#include "layers/libfabric/queues.h"

#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

/* What a counter can be bound for. */
enum ofi_action { OFI_SENDING, OFI_RECEIVING, OFI_READING, OFI_WRITING, OFI_ACTION_COUNT };

/* Named after the members of struct fid_ep, in their order. */
enum { OFI_ops, OFI_cm, OFI_msg, OFI_rma, OFI_tagged, OFI_atomic, OFI_ENDPOINT_TABLES };

/* The transmit or the receive side. */
struct ofi_side {
    struct ofi_requests *requests;      /* where its completions are matched; NULL: no queue reports them */
    uint64_t default_flags;             /* of the calls that take none */
    bool selective;                     /* only operations with FI_COMPLETION are reported */
    uint8_t order;                      /* OFI_IN_ORDER or 0 */
    struct ofi_completion_queue *queue; /* held, like the other objects that are bound */
};

struct ofi_endpoint {
    struct ofi_object object;
    struct ofi_side transmit, receive;
    struct ofi_counter *counters[OFI_ACTION_COUNT];
    struct ofi_addresses *addresses; /* NULL: everything goes to `peer` */
    int32_t peer;
    uint8_t channel, local_channel; /* as its domain's */
    struct ofi_domain *domain;
    struct ofi_endpoint *parent;          /* the scalable endpoint of a context, or the original of an alias */
    struct ofi_endpoint *shared_receiver; /* or NULL */
    struct ofi_table tables[OFI_ENDPOINT_TABLES];
};

void ofi_adopt_endpoint(struct fid_ep *fid, struct ofi_domain *domain, const struct fi_info *info);
void ofi_adopt_shared_receiver(struct fid_ep *fid, struct ofi_domain *domain, const struct fi_rx_attr *attr);
void ofi_adopt_passive(struct fid_pep *fid, struct ofi_object *fabric);

FT_SHARED const struct fi_ops_cm ofi_cm_wrappers;
FT_SHARED const struct fi_ops_msg ofi_msg_wrappers;
FT_SHARED const struct fi_ops_rma ofi_rma_wrappers;
FT_SHARED const struct fi_ops_tagged ofi_tagged_wrappers;
FT_SHARED const struct fi_ops_atomic ofi_atomic_wrappers;

#endif
