/* The TCP connections that the shim follows, by descriptor. For any other descriptor a look-up is a load or two. */
#ifndef FT_SOCKET_TABLE_H
#define FT_SOCKET_TABLE_H

#include "core/compiler.h"
#include "events.h"
#include "layers/sockets/ip.h"
#include "layers/sockets/owner.h"

#include <stdatomic.h>
#include <stddef.h>

enum socket_state {
    SOCKET_UNKNOWN,
    SOCKET_CONNECTED,
    SOCKET_CONNECTING,
    SOCKET_STALLED, /* still connecting, and recorded as such */
    SOCKET_FAILED,  /* its first error was recorded */
};

struct socket {
    _Atomic uint8_t state;
    uint8_t channel;
    int32_t peer;
    struct socket_owner owner;
    struct ft_event_traffic *row; /* of one that is not a fabric's, shared by all threads; or NULL */
    uint64_t inode;               /* to notice that the descriptor was closed out of our sight */
    uint64_t opened_ns;
    struct ft_ip remote;
};

/* Together, the kernel's usual ceiling on descriptors. */
enum { SOCKET_BLOCK_SIZE = 512, SOCKET_BLOCKS = 2048 };

/* Above every descriptor that has been followed: 0 in a process that uses no fabric. */
FT_SHARED _Atomic unsigned ft_socket_limit;
FT_SHARED struct socket *_Atomic ft_socket_blocks[SOCKET_BLOCKS];

FT_INLINE struct socket *socket_find(int descriptor)
{
    if (FT_LIKELY((unsigned)descriptor >= atomic_load_explicit(&ft_socket_limit, memory_order_acquire)))
        return NULL;
    struct socket *block =
        atomic_load_explicit(&ft_socket_blocks[descriptor / SOCKET_BLOCK_SIZE], memory_order_acquire);
    struct socket *socket = block ? &block[descriptor % SOCKET_BLOCK_SIZE] : NULL;
    return socket && atomic_load_explicit(&socket->state, memory_order_acquire) ? socket : NULL;
}

/* False in a vfork child, which shares the table but not the descriptors. */
bool sockets_are_ours(void);

/* Starts following a descriptor that is connected, or connecting, to `remote`. */
void socket_follow(int descriptor, enum socket_state state, const struct ft_ip *remote, struct socket_owner owner);

/* Whether the descriptor is still that socket. If not, it is forgotten. Keeps errno. */
bool socket_is_current(int descriptor, struct socket *socket);

#endif
