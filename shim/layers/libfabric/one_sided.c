/* RMA and atomic operations. */
#include "layers/libfabric/post.h"

#include <complex.h>

static uint64_t size_of(enum fi_datatype type)
{
    /* In the order of enum fi_datatype, with the types that libfabric 2 added. */
    /* clang-format off */
    static const uint8_t sizes[] = {
        1, 1, 2, 2, 4, 4, 8, 8, sizeof(float), sizeof(double), sizeof(float complex), sizeof(double complex),
        sizeof(long double), sizeof(long double complex), 16, 16, 2, 2, 1, 1};
    /* clang-format on */
    return (size_t)type < FT_COUNT(sizes) ? sizes[type] : 0;
}

static uint64_t total_elements(const struct fi_ioc *parts, size_t count)
{
    uint64_t total = 0;
    for (size_t i = 0; parts && i < count; i++)
        total += parts[i].count;
    return total;
}

#define PARTS ofi_total_size(parts, count)
#define MESSAGE_PARTS ofi_total_size(message->msg_iov, message->iov_count)
#define ELEMENTS (count * size_of(type))
#define ELEMENT_PARTS(parts, count, type) (total_elements(parts, count) * size_of(type))

/* Runs of parameters that many calls share, and the same as arguments. */
#define TARGET fi_addr_t address, uint64_t offset, uint64_t key
#define TARGET_ARGUMENTS address, offset, key
#define ATOMIC TARGET, enum fi_datatype type, enum fi_op operation
#define ATOMIC_ARGUMENTS TARGET_ARGUMENTS, type, operation
#define RESULTS struct fi_ioc *results, void **result_regions, size_t result_count
#define RESULTS_ARGUMENTS results, result_regions, result_count
#define COMPARANDS const struct fi_ioc *comparands, void **comparand_regions, size_t comparand_count
#define COMPARANDS_ARGUMENTS comparands, comparand_regions, comparand_count

/* X(table, member, name, action, description, parameters, arguments) */
/* clang-format off */
#define RMA_OPERATIONS(X) \
    X(rma, read, "fi_read", READING, PLAIN(size), \
      (struct fid_ep *fid, void *buffer, size_t size, void *region, TARGET, void *context), \
      (fid, buffer, size, region, TARGET_ARGUMENTS, context)) \
    X(rma, readv, "fi_readv", READING, PLAIN(PARTS), \
      (struct fid_ep *fid, const struct iovec *parts, void **regions, size_t count, TARGET, void *context), \
      (fid, parts, regions, count, TARGET_ARGUMENTS, context)) \
    X(rma, readmsg, "fi_readmsg", READING, MESSAGE(MESSAGE_PARTS), \
      (struct fid_ep *fid, const struct fi_msg_rma *message, uint64_t flags), (fid, message, flags)) \
    X(rma, write, "fi_write", WRITING, PLAIN(size), \
      (struct fid_ep *fid, const void *buffer, size_t size, void *region, TARGET, void *context), \
      (fid, buffer, size, region, TARGET_ARGUMENTS, context)) \
    X(rma, writev, "fi_writev", WRITING, PLAIN(PARTS), \
      (struct fid_ep *fid, const struct iovec *parts, void **regions, size_t count, TARGET, void *context), \
      (fid, parts, regions, count, TARGET_ARGUMENTS, context)) \
    X(rma, writemsg, "fi_writemsg", WRITING, MESSAGE(MESSAGE_PARTS), \
      (struct fid_ep *fid, const struct fi_msg_rma *message, uint64_t flags), (fid, message, flags)) \
    X(rma, inject, "fi_inject_write", WRITING, INJECTED(size), \
      (struct fid_ep *fid, const void *buffer, size_t size, TARGET), (fid, buffer, size, TARGET_ARGUMENTS)) \
    X(rma, writedata, "fi_writedata", WRITING, PLAIN(size), \
      (struct fid_ep *fid, const void *buffer, size_t size, void *region, uint64_t data, TARGET, void *context), \
      (fid, buffer, size, region, data, TARGET_ARGUMENTS, context)) \
    X(rma, injectdata, "fi_inject_writedata", WRITING, INJECTED(size), \
      (struct fid_ep *fid, const void *buffer, size_t size, uint64_t data, TARGET), \
      (fid, buffer, size, data, TARGET_ARGUMENTS))

#define ATOMIC_OPERATIONS(X) \
    X(atomic, write, "fi_atomic", WRITING, PLAIN(ELEMENTS), \
      (struct fid_ep *fid, const void *buffer, size_t count, void *region, ATOMIC, void *context), \
      (fid, buffer, count, region, ATOMIC_ARGUMENTS, context)) \
    X(atomic, writev, "fi_atomicv", WRITING, PLAIN(ELEMENT_PARTS(parts, count, type)), \
      (struct fid_ep *fid, const struct fi_ioc *parts, void **regions, size_t count, ATOMIC, void *context), \
      (fid, parts, regions, count, ATOMIC_ARGUMENTS, context)) \
    X(atomic, writemsg, "fi_atomicmsg", WRITING, \
      MESSAGE(ELEMENT_PARTS(message->msg_iov, message->iov_count, message->datatype)), \
      (struct fid_ep *fid, const struct fi_msg_atomic *message, uint64_t flags), (fid, message, flags)) \
    X(atomic, inject, "fi_inject_atomic", WRITING, INJECTED(ELEMENTS), \
      (struct fid_ep *fid, const void *buffer, size_t count, ATOMIC), (fid, buffer, count, ATOMIC_ARGUMENTS)) \
    X(atomic, readwrite, "fi_fetch_atomic", READING, PLAIN(ELEMENTS), \
      (struct fid_ep *fid, const void *buffer, size_t count, void *region, void *result, void *result_region, ATOMIC, \
       void *context), \
      (fid, buffer, count, region, result, result_region, ATOMIC_ARGUMENTS, context)) \
    X(atomic, readwritev, "fi_fetch_atomicv", READING, PLAIN(ELEMENT_PARTS(results, result_count, type)), \
      (struct fid_ep *fid, const struct fi_ioc *parts, void **regions, size_t count, RESULTS, ATOMIC, void *context), \
      (fid, parts, regions, count, RESULTS_ARGUMENTS, ATOMIC_ARGUMENTS, context)) \
    X(atomic, readwritemsg, "fi_fetch_atomicmsg", READING, \
      MESSAGE(ELEMENT_PARTS(results, result_count, message->datatype)), \
      (struct fid_ep *fid, const struct fi_msg_atomic *message, RESULTS, uint64_t flags), \
      (fid, message, RESULTS_ARGUMENTS, flags)) \
    X(atomic, compwrite, "fi_compare_atomic", READING, PLAIN(ELEMENTS), \
      (struct fid_ep *fid, const void *buffer, size_t count, void *region, const void *comparand, \
       void *comparand_region, void *result, void *result_region, ATOMIC, void *context), \
      (fid, buffer, count, region, comparand, comparand_region, result, result_region, ATOMIC_ARGUMENTS, context)) \
    X(atomic, compwritev, "fi_compare_atomicv", READING, PLAIN(ELEMENT_PARTS(parts, count, type)), \
      (struct fid_ep *fid, const struct fi_ioc *parts, void **regions, size_t count, COMPARANDS, RESULTS, ATOMIC, \
       void *context), \
      (fid, parts, regions, count, COMPARANDS_ARGUMENTS, RESULTS_ARGUMENTS, ATOMIC_ARGUMENTS, context)) \
    X(atomic, compwritemsg, "fi_compare_atomicmsg", READING, \
      MESSAGE(ELEMENT_PARTS(message->msg_iov, message->iov_count, message->datatype)), \
      (struct fid_ep *fid, const struct fi_msg_atomic *message, COMPARANDS, RESULTS, uint64_t flags), \
      (fid, message, COMPARANDS_ARGUMENTS, RESULTS_ARGUMENTS, flags))
/* clang-format on */

RMA_OPERATIONS(OFI_DEFINE_POST)
ATOMIC_OPERATIONS(OFI_DEFINE_POST)

const struct fi_ops_rma ofi_rma_wrappers = {.size = sizeof ofi_rma_wrappers, RMA_OPERATIONS(OFI_POST_ENTRY)};
const struct fi_ops_atomic ofi_atomic_wrappers = {.size = sizeof ofi_atomic_wrappers,
                                                  ATOMIC_OPERATIONS(OFI_POST_ENTRY)};
