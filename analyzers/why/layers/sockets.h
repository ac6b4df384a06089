/* TCP connections that went wrong, and where they were going. The rules about networks share this. */
#ifndef WHY_SOCKETS_H
#define WHY_SOCKETS_H

#include "why/symptoms.h"

/* A connection of a fabric or of the launcher that failed, or that nothing answered. */
struct broken_connection {
    const char *owner, *address;
    int64_t port;
    const struct call *failure; /* NULL: it went unanswered */
    uint64_t time_ns;
};

/* An array of them, for g_array_unref. */
GArray *broken_connections(const struct process *process);

/* "connect to 192.0.2.2 port 1024 failed with EHOSTUNREACH". Interned. */
const char *broken_connection_describe(const struct broken_connection *connection);

/* Which of a run's hosts have an address. */
struct address_holders {
    const struct host *first;
    const struct interface *interface; /* on that host */
    unsigned count;
};

/* The addresses of a run's hosts, and the ports that its processes listened on. */
struct network *network_new(const struct run *run);
void network_free(struct network *network);
DEFINE_AUTO(network)

/* NULL if no host has this address, which is interned. */
const struct address_holders *holders_of(const struct network *network, const char *address);

/* Whether an interface is one that containers or virtual machines use, which leads nowhere from its host. */
bool is_host_local_interface(const struct interface *interface);

/* Whether an address is on such an interface, or is link-local: one that an unconfigured interface gave itself. */
bool leads_nowhere(const char *address, const struct address_holders *holders);

/* The interface by which the process did reach the host of `target`, on another network than that one; or NULL. */
const char *working_interface(const struct process *process, const struct address_holders *target,
                              const struct network *network);

/* A process on `host`, other than `except`, that listened on `port`; or NULL. */
const struct process *listener_on(const struct network *network, const struct host *host, int64_t port,
                                  const struct process *except);

/* "Open MPI's TCP transport" for the owner "open-mpi". */
const char *socket_owner_title(const char *owner);

#endif
