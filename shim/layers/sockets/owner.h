/* Which library a socket belongs to. */
#ifndef FT_SOCKET_OWNER_H
#define FT_SOCKET_OWNER_H

#include <stdbool.h>
#include <stdint.h>

struct socket_owner {
    const char *name;
    bool is_fabric; /* it carries a fabric's traffic, and so no signal handler or vfork child uses it */
};

/* The owner of a socket that `caller` opens to `port` (0: none). A collective library's starts the recorder. */
struct socket_owner socket_owner_of(uintptr_t caller, uint16_t port);

#endif
