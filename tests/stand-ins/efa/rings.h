/* The EFA device's queue entries, as rdma-core 44's provider reads and writes them. */
#ifndef RINGS_H
#define RINGS_H

#include <stdint.h>

enum { SEND_HAS_IMMEDIATE = 1 << 4, SEND_IS_INLINE = 1 << 5, INLINE_BYTES = 32 };

struct send_entry {
    uint16_t request;
    uint8_t control[2];
    uint16_t destination;
    uint16_t length; /* bytes if inline, else pieces */
    uint32_t immediate;
    uint16_t handle;
    uint8_t rest[18];
    union {
        struct {
            uint32_t length, key;
            uint64_t address;
        } pieces[2];
        char bytes[INLINE_BYTES];
    };
};

struct receive_entry {
    uint64_t address;
    uint16_t request, length;
    uint32_t key;
};

enum { FROM_SEND_QUEUE = 1 << 1, FROM_RECEIVE_QUEUE = 2 << 1, HAS_IMMEDIATE = 1 << 3 };
enum { STATUS_OK = 0, STATUS_NO_SUCH_QP = 9 };

struct completion_entry {
    uint16_t request;
    uint8_t status;
    uint8_t flags; /* bit 0 is the phase, which flips at each turn of the ring */
    uint16_t qp, length;
    uint16_t handle, source;
    uint32_t immediate;
};

#endif
