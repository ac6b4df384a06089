/* How connections turn out. */
#ifndef FT_SOCKET_CONNECTIONS_H
#define FT_SOCKET_CONNECTIONS_H

#include "core/thread.h"
#include "layers/sockets/table.h"

/* A connection that was being made has carried data, or was found to be up. */
void socket_established(struct socket *socket);

/* Records a connection's first error: as `connect`'s if it never came up, else as `op`'s. Keeps errno. */
FT_COLD void socket_failed(struct socket *socket, struct ft_op *op, uintptr_t site, int error);

#endif
