/* Messages, plain and tagged. */
#include "layers/libfabric/post.h"

#define PARTS ofi_total_size(parts, count)
#define MESSAGE_PARTS ofi_total_size(message->msg_iov, message->iov_count)

/* X(table, member, name, action, description, parameters, arguments) */
/* clang-format off */
#define MESSAGES(X) \
    X(msg, recv, "fi_recv", RECEIVING, PLAIN(size), \
      (struct fid_ep *fid, void *buffer, size_t size, void *region, fi_addr_t address, void *context), \
      (fid, buffer, size, region, address, context)) \
    X(msg, recvv, "fi_recvv", RECEIVING, PLAIN(PARTS), \
      (struct fid_ep *fid, const struct iovec *parts, void **regions, size_t count, fi_addr_t address, void *context), \
      (fid, parts, regions, count, address, context)) \
    X(msg, recvmsg, "fi_recvmsg", RECEIVING, MESSAGE(MESSAGE_PARTS), \
      (struct fid_ep *fid, const struct fi_msg *message, uint64_t flags), (fid, message, flags)) \
    X(msg, send, "fi_send", SENDING, PLAIN(size), \
      (struct fid_ep *fid, const void *buffer, size_t size, void *region, fi_addr_t address, void *context), \
      (fid, buffer, size, region, address, context)) \
    X(msg, sendv, "fi_sendv", SENDING, PLAIN(PARTS), \
      (struct fid_ep *fid, const struct iovec *parts, void **regions, size_t count, fi_addr_t address, void *context), \
      (fid, parts, regions, count, address, context)) \
    X(msg, sendmsg, "fi_sendmsg", SENDING, MESSAGE(MESSAGE_PARTS), \
      (struct fid_ep *fid, const struct fi_msg *message, uint64_t flags), (fid, message, flags)) \
    X(msg, inject, "fi_inject", SENDING, INJECTED(size), \
      (struct fid_ep *fid, const void *buffer, size_t size, fi_addr_t address), (fid, buffer, size, address)) \
    X(msg, senddata, "fi_senddata", SENDING, PLAIN(size), \
      (struct fid_ep *fid, const void *buffer, size_t size, void *region, uint64_t data, fi_addr_t address, \
       void *context), \
      (fid, buffer, size, region, data, address, context)) \
    X(msg, injectdata, "fi_injectdata", SENDING, INJECTED(size), \
      (struct fid_ep *fid, const void *buffer, size_t size, uint64_t data, fi_addr_t address), \
      (fid, buffer, size, data, address))

#define TAGGED_MESSAGES(X) \
    X(tagged, recv, "fi_trecv", RECEIVING, PLAIN(size), \
      (struct fid_ep *fid, void *buffer, size_t size, void *region, fi_addr_t address, uint64_t tag, uint64_t ignore, \
       void *context), \
      (fid, buffer, size, region, address, tag, ignore, context)) \
    X(tagged, recvv, "fi_trecvv", RECEIVING, PLAIN(PARTS), \
      (struct fid_ep *fid, const struct iovec *parts, void **regions, size_t count, fi_addr_t address, uint64_t tag, \
       uint64_t ignore, void *context), \
      (fid, parts, regions, count, address, tag, ignore, context)) \
    X(tagged, recvmsg, "fi_trecvmsg", RECEIVING, MESSAGE(flags & (FI_PEEK | FI_DISCARD) ? 0 : MESSAGE_PARTS), \
      (struct fid_ep *fid, const struct fi_msg_tagged *message, uint64_t flags), (fid, message, flags)) \
    X(tagged, send, "fi_tsend", SENDING, PLAIN(size), \
      (struct fid_ep *fid, const void *buffer, size_t size, void *region, fi_addr_t address, uint64_t tag, \
       void *context), \
      (fid, buffer, size, region, address, tag, context)) \
    X(tagged, sendv, "fi_tsendv", SENDING, PLAIN(PARTS), \
      (struct fid_ep *fid, const struct iovec *parts, void **regions, size_t count, fi_addr_t address, uint64_t tag, \
       void *context), \
      (fid, parts, regions, count, address, tag, context)) \
    X(tagged, sendmsg, "fi_tsendmsg", SENDING, MESSAGE(MESSAGE_PARTS), \
      (struct fid_ep *fid, const struct fi_msg_tagged *message, uint64_t flags), (fid, message, flags)) \
    X(tagged, inject, "fi_tinject", SENDING, INJECTED(size), \
      (struct fid_ep *fid, const void *buffer, size_t size, fi_addr_t address, uint64_t tag), \
      (fid, buffer, size, address, tag)) \
    X(tagged, senddata, "fi_tsenddata", SENDING, PLAIN(size), \
      (struct fid_ep *fid, const void *buffer, size_t size, void *region, uint64_t data, fi_addr_t address, \
       uint64_t tag, void *context), \
      (fid, buffer, size, region, data, address, tag, context)) \
    X(tagged, injectdata, "fi_tinjectdata", SENDING, INJECTED(size), \
      (struct fid_ep *fid, const void *buffer, size_t size, uint64_t data, fi_addr_t address, uint64_t tag), \
      (fid, buffer, size, data, address, tag))
/* clang-format on */

MESSAGES(OFI_DEFINE_POST)
TAGGED_MESSAGES(OFI_DEFINE_POST)

const struct fi_ops_msg ofi_msg_wrappers = {.size = sizeof ofi_msg_wrappers, MESSAGES(OFI_POST_ENTRY)};
const struct fi_ops_tagged ofi_tagged_wrappers = {.size = sizeof ofi_tagged_wrappers, TAGGED_MESSAGES(OFI_POST_ENTRY)};
