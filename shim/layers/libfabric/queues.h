/* Where operations end: completion queues, counters and event queues. */
#ifndef FT_OFI_QUEUES_H
#define FT_OFI_QUEUES_H

#include "layers/libfabric/domain.h"
#include "layers/libfabric/spans.h"

#include <rdma/fi_eq.h>
#include <rdma/fi_errno.h>

struct ofi_completion_queue {
    struct ofi_object object;
    struct ofi_table table;
    struct ofi_requests requests;
    struct ofi_requests *shared_receives; /* the domain's, once an endpoint with a shared context reports here */
    size_t entry_size;
};

/*
 * A counter says how many operations completed, not which. Those that it alone reports are timed when it catches up
 * with everything posted, unless it was seen part of the way there since their post.
 */
struct ofi_counter {
    struct ofi_object object;
    struct ofi_table table;
    struct ofi_requests requests; /* numbered in the order of their posts */
    uint64_t next_key;
    uint64_t outstanding;       /* with the operations that a completion queue reports, or nothing does */
    uint64_t successes, errors; /* as last seen */
    uint64_t partway_ns;
    bool opaque; /* it also counts what the shim does not see */
};

void ofi_adopt_completion_queue(struct fid_cq *fid, struct ofi_domain *domain, const struct fi_cq_attr *attr);
void ofi_adopt_counter(struct fid_cntr *fid, struct ofi_domain *domain, const struct fi_cntr_attr *attr);
void ofi_adopt_event_queue(struct fid_eq *fid, struct ofi_object *fabric);

/* Notes an operation that will count. `span` is NULL unless its completion is to be recorded from the counter. */
void ofi_counter_expect(struct ofi_counter *counter, const struct ft_span *span, const struct ft_transfer *transfer);
void ofi_counter_undo(struct ofi_counter *counter, bool had_span);

/* Stops drawing conclusions from the counter. */
void ofi_counter_give_up(struct ofi_counter *counter);

/* Ends the span of a look at a queue that gave no entry, but `result`. */
FT_COLD void ofi_end_odd_poll(const struct ft_span *span, struct ft_op *op, uintptr_t site, int result);

FT_INLINE void ofi_end_fruitless_poll(const struct ft_span *span, struct ft_op *op, uintptr_t site, ssize_t result)
{
    if (FT_LIKELY(result == -FI_EAGAIN))
        ft_span_end_empty(span);
    else
        ofi_end_odd_poll(FT_SPAN_COPY(span), op, site, (int)result);
}

enum { OFI_MESSAGE_SIZE = 512 };

#endif
