/* Event queues, where connections succeed and fail. */
#include "layers/libfabric/queues.h"

#include <errno.h>

struct event_queue {
    struct ofi_object object;
    struct ofi_table table;
};

static ssize_t end_read(const struct ft_span *span, struct ft_op *op, uintptr_t site, ssize_t result)
{
    if (result > 0)
        ft_span_end(span, FT_NO_TRANSFER);
    else
        ofi_end_fruitless_poll(span, op, site, result);
    return result;
}

static ssize_t read_event(struct fid_eq *fid, uint32_t *event, void *entry, size_t size, uint64_t flags)
{
    static struct ft_op op = FT_OP(LIBFABRIC, POLL, "fi_eq_read");
    const struct event_queue *queue = ofi_state(&fid->fid);
    struct ft_span span;
    const bool traced = ofi_span_begin(&span, &op, FT_CALLER, FT_TIME_SAMPLED);
    const ssize_t result = OFI_REAL(eq, queue->table)->read(fid, event, entry, size, flags);
    return traced ? end_read(&span, &op, FT_CALLER, result) : result;
}

static ssize_t await_event(struct fid_eq *fid, uint32_t *event, void *entry, size_t size, int timeout, uint64_t flags)
{
    static struct ft_op op = FT_OP(LIBFABRIC, WAIT, "fi_eq_sread");
    const struct event_queue *queue = ofi_state(&fid->fid);
    struct ft_span span;
    const bool traced = ofi_span_begin(&span, &op, FT_CALLER, FT_TIME_ALWAYS);
    const ssize_t result = OFI_REAL(eq, queue->table)->sread(fid, event, entry, size, timeout, flags);
    return traced ? end_read(&span, &op, FT_CALLER, result) : result;
}

static void report_error(struct fid_eq *fid, const struct fi_eq_err_entry *entry, struct ft_op *op, uintptr_t site)
{
    FT_KEEP_ERRNO;
    const struct event_queue *queue = ofi_state(&fid->fid);
    const struct fi_ops_eq *real = queue->table.real;
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail_text(&details, "provider", queue->object.provider);
    ft_detail(&details, "vendor_error", "%d", entry->prov_errno);
    char text[OFI_MESSAGE_SIZE] = "";
    const char *message = NULL;
    if (entry->prov_errno && real->strerror)
        message = real->strerror(fid, entry->prov_errno, entry->err_data, text, sizeof text - 1);
    ofi_report(op, site, entry->err > 0 ? -entry->err : entry->err, message, &details);
}

static ssize_t read_error(struct fid_eq *fid, struct fi_eq_err_entry *entry, uint64_t flags)
{
    static struct ft_op op = FT_OP(LIBFABRIC, POLL, "fi_eq_readerr");
    const struct event_queue *queue = ofi_state(&fid->fid);
    struct ft_span span;
    if (!ofi_span_begin(&span, &op, FT_CALLER, FT_TIME_SAMPLED))
        return OFI_REAL(eq, queue->table)->readerr(fid, entry, flags);
    const ssize_t result = OFI_REAL(eq, queue->table)->readerr(fid, entry, flags);
    end_read(&span, &op, FT_CALLER, result);
    if (result > 0 && !(flags & FI_PEEK))
        report_error(fid, entry, &op, FT_CALLER);
    return result;
}

void ofi_adopt_event_queue(struct fid_eq *fid, struct ofi_object *fabric)
{
    static const struct ofi_class class;
    static const struct fi_ops_eq wrappers = {
        .size = sizeof wrappers, .read = read_event, .readerr = read_error, .sread = await_event};
    struct event_queue *queue = ofi_adopt(&fid->fid, sizeof *queue, &class, fabric);
    if (queue)
        ofi_wrap(&queue->object, &queue->table, &fid->ops, &wrappers);
}
