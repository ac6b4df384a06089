/*
 * Control calls: events with their arguments and results, and a stack when they fail.
 *
 *     struct ft_call call;
 *     if (!ft_call_open(&call, &create_cq_op, FT_CALLER))
 *         return next(...);
 *     ft_detail(&call.details, "entries", "%d", entries);     // arguments
 *     ft_call_enter(&call);
 *     struct ibv_cq *cq = next(...);
 *     if (cq)
 *         ft_detail(&call.details, "entries", "%d", cq->cqe); // results
 *     else
 *         ft_call_fail_errno(&call, errno);
 *     ft_call_leave(&call);
 *
 * Every call is counted and timed. The first few of an operation are kept whole, and so are the first few failures
 * of each operation and code. Nothing here changes errno.
 */
#ifndef FT_CALL_H
#define FT_CALL_H

#include "record/details.h"
#include "record/span.h"

struct ft_call {
    struct ft_details details;
    uint64_t bytes; /* for the profile, if the call has a size */
    bool kept;      /* false: unless it fails, the details are thrown away, so costly ones can be skipped */

    struct ft_span span;
    struct ft_op *op;
    uintptr_t site;
    size_t arguments_length;
    uint32_t id, parent;
    bool failed;
    int64_t code;
    const char *error, *message;
};

/* False if the call is not being recorded; then nothing else may be done with it. */
bool ft_call_open(struct ft_call *call, struct ft_op *op, uintptr_t site);

/* Before ft_call_enter: keeps the call even though many of its operation were, while the budget lasts. */
void ft_call_keep(struct ft_call *call);

void ft_call_enter(struct ft_call *call);

/* The same for a call that makes no traced call itself. A signal handler may jump out of it at no harm to the next. */
void ft_call_enter_leaf(struct ft_call *call);

/* `error` names `code` ("FI_ENODATA"); `message` is the library's own text or NULL. Both last until ft_call_leave. */
void ft_call_fail(struct ft_call *call, int64_t code, const char *error, const char *message);
void ft_call_fail_errno(struct ft_call *call, int number);

void ft_call_leave(struct ft_call *call);

/*
 * A failure that is not a control call's own: a failed data call, completion or asynchronous event. It becomes a call
 * of no duration, with the stack, that adds nothing to the profile. `details` may be NULL.
 */
void ft_report_failure(struct ft_op *op, uintptr_t site, int64_t code, const char *error, const char *message,
                       const struct ft_details *details);

#endif
