/* The user API of libscif.so.0, which joins a host (node 0) and its Xeon Phi cards. No distribution has its header. */
#ifndef FT_SCIF_API_H
#define FT_SCIF_API_H

#include <stdint.h>
#include <sys/types.h>

struct scif_address {
    uint16_t node, port;
};

struct scif_poll_entry {
    int endpoint;
    short events, revents;
};

enum { SCIF_BLOCK = 1 }; /* in the flags of accept, send and recv */

int scif_open(void);
int scif_close(int endpoint);
int scif_bind(int endpoint, uint16_t port);
int scif_listen(int endpoint, int backlog);
int scif_connect(int endpoint, struct scif_address *peer);
int scif_accept(int endpoint, struct scif_address *peer, int *accepted, int flags);
int scif_send(int endpoint, void *message, int length, int flags);
int scif_recv(int endpoint, void *message, int length, int flags);
off_t scif_register(int endpoint, void *memory, size_t length, off_t offset, int protection, int flags);
int scif_unregister(int endpoint, off_t offset, size_t length);
void *scif_mmap(void *memory, size_t length, int protection, int flags, int endpoint, off_t offset);
int scif_munmap(void *memory, size_t length);
int scif_readfrom(int endpoint, off_t local, size_t length, off_t remote, int flags);
int scif_writeto(int endpoint, off_t local, size_t length, off_t remote, int flags);
int scif_vreadfrom(int endpoint, void *local, size_t length, off_t remote, int flags);
int scif_vwriteto(int endpoint, void *local, size_t length, off_t remote, int flags);
int scif_fence_mark(int endpoint, int flags, int *mark);
int scif_fence_wait(int endpoint, int mark);
int scif_fence_signal(int endpoint, off_t local, uint64_t local_value, off_t remote, uint64_t remote_value, int flags);
int scif_get_nodeIDs(uint16_t *nodes, int length, uint16_t *self);
int scif_poll(struct scif_poll_entry *entries, unsigned count, long timeout_ms);

#endif
