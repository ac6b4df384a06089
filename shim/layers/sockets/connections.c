/* Making, taking and closing connections. */
#include "layers/sockets/connections.h"

#include "core/files.h"
#include "core/recorder.h"
#include "core/symbols.h"
#include "record/call.h"
#include "record/facts.h"
#include "record/lttng/sink.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Long enough for the first retransmission of a SYN to have been answered. */
#define STALL_NS (2 * FT_SECOND)

/* Each kind of fact has this budget, whatever the number of peers. */
enum { MAX_FACTS = 16 };

static struct ft_op connect_op = FT_OP(SOCKETS, CONNECT, "connect");
static atomic_bool any_connecting;

FT_INTERPOSE(ft_libc, socket);
FT_INTERPOSE(ft_libc, bind);
FT_INTERPOSE(ft_libc, listen);
FT_INTERPOSE(ft_libc, connect);
FT_INTERPOSE(ft_libc, accept);
FT_INTERPOSE(ft_libc, accept4);
FT_INTERPOSE(ft_libc, getsockopt);
FT_INTERPOSE(ft_libc, close);
FT_INTERPOSE(ft_libc, dup2);
FT_INTERPOSE(ft_libc, dup3);

static int socket_option(int descriptor, int option)
{
    int value = -1;
    socklen_t size = sizeof value;
    syscall(SYS_getsockopt, descriptor, SOL_SOCKET, option, &value, &size);
    return value;
}

/* Whether to record a call that `caller` makes on a socket, and whose it is. */
static bool is_recorded(int descriptor, uintptr_t caller, uint16_t port, struct socket_owner *owner)
{
    FT_KEEP_ERRNO;
    if (!ft_layer_enabled(FT_LAYER_SOCKETS))
        return false;
    *owner = socket_owner_of(caller, port);
    if (!ft_recording() || !sockets_are_ours())
        return false;
    /* The program's own code runs inside a traced call only in a signal handler, which must not enter the recorder. */
    if (ft_enclosing() && strcmp(owner->name, "program") == 0)
        return false;
    return descriptor < 0 || socket_option(descriptor, SO_PROTOCOL) == IPPROTO_TCP;
}

static void describe(struct ft_details *details, const char *owner, const struct ft_ip *ip)
{
    ft_detail_text(details, "owner", owner);
    ft_detail_text(details, "address", ip->text);
    ft_detail(details, "port", "%u", ip->port);
}

static void record_fact(const char *topic, const char *owner, const struct ft_ip *ip, const char *key,
                        const char *value)
{
    struct ft_details details;
    ft_details_clear(&details);
    describe(&details, owner, ip);
    ft_detail_text(&details, key, value);
    ft_fact(topic, ip->text, &details);
}

static void report(struct ft_op *op, uintptr_t site, int error, const char *owner, const struct ft_ip *ip)
{
    FT_KEEP_ERRNO;
    struct ft_details details;
    ft_details_clear(&details);
    if (ip)
        describe(&details, owner, ip);
    else
        ft_detail_text(&details, "owner", owner);
    ft_report_failure(op, site, error, ft_errno_name(error), strerror(error), &details);
}

void socket_established(struct socket *socket)
{
    if (atomic_exchange(&socket->state, SOCKET_CONNECTED) == SOCKET_STALLED && socket->owner.is_fabric)
        record_fact("tcp-stall", socket->owner.name, &socket->remote, "state", "connected");
}

void socket_failed(struct socket *socket, struct ft_op *op, uintptr_t site, int error)
{
    const enum socket_state state = atomic_exchange(&socket->state, SOCKET_FAILED);
    if (state != SOCKET_FAILED)
        report(state == SOCKET_CONNECTED ? op : &connect_op, site, error, socket->owner.name, &socket->remote);
}

/* A connection that nothing answers gives no error for two minutes, and most such jobs are killed before. */
static void look_for_stalls(void)
{
    static unsigned recorded;
    if (recorded >= MAX_FACTS || !atomic_exchange(&any_connecting, false))
        return;
    for (unsigned descriptor = 0; descriptor < ft_socket_limit; descriptor++) {
        struct socket *socket = socket_find((int)descriptor);
        if (!socket || socket->state != SOCKET_CONNECTING || !socket->owner.is_fabric)
            continue;
        if (ft_elapsed(socket->opened_ns, ft_now()) < STALL_NS) {
            any_connecting = true;
            continue;
        }
        struct tcp_info info;
        socklen_t size = sizeof info;
        uint8_t expected = SOCKET_CONNECTING;
        if (!syscall(SYS_getsockopt, descriptor, IPPROTO_TCP, TCP_INFO, &info, &size) &&
            info.tcpi_state == TCP_SYN_SENT && recorded < MAX_FACTS &&
            atomic_compare_exchange_strong(&socket->state, &expected, SOCKET_STALLED)) {
            record_fact("tcp-stall", socket->owner.name, &socket->remote, "state", "unanswered");
            recorded++;
        }
    }
}
FT_HOOK(FT_AT_HEARTBEAT, look_for_stalls);

FT_EXPORT int socket(int family, int type, int protocol)
{
    static struct ft_op op = FT_OP(SOCKETS, OPEN, "socket");
    const int result = FT_NEXT(socket)(family, type, protocol);
    struct socket_owner owner;
    if (result < 0 && errno != EAFNOSUPPORT && (family == AF_INET || family == AF_INET6) &&
        is_recorded(-1, FT_CALLER, 0, &owner))
        report(&op, FT_CALLER, errno, owner.name, NULL);
    return result;
}

FT_EXPORT int bind(int descriptor, __CONST_SOCKADDR_ARG address, socklen_t size)
{
    static struct ft_op op = FT_OP(SOCKETS, OPEN, "bind");
    const int result = FT_NEXT(bind)(descriptor, address, size);
    struct socket_owner owner;
    struct ft_ip ip;
    if (result && errno != EFAULT && ft_recording() && is_recorded(descriptor, FT_CALLER, 0, &owner) &&
        ft_ip_parse(&ip, address.__sockaddr__, size))
        report(&op, FT_CALLER, errno, owner.name, &ip);
    return result;
}

/* `get` is getsockname or getpeername. */
static bool address_of(int descriptor, __typeof__(getsockname) *get, struct ft_ip *ip)
{
    FT_KEEP_ERRNO;
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    return !get(descriptor, (struct sockaddr *)&address, &size) && ft_ip_parse(ip, &address, size);
}

FT_EXPORT int listen(int descriptor, int backlog)
{
    static struct ft_op op = FT_OP(SOCKETS, CONNECT, "listen");
    static atomic_uint recorded;
    const int result = FT_NEXT(listen)(descriptor, backlog);
    struct socket_owner owner;
    struct ft_ip ip;
    if (!is_recorded(descriptor, FT_CALLER, 0, &owner) || !address_of(descriptor, getsockname, &ip))
        return result;
    if (result)
        report(&op, FT_CALLER, errno, owner.name, &ip);
    else if (recorded++ < MAX_FACTS)
        record_fact("tcp-listen", owner.name, &ip, "interface", ft_ip_interface(&ip));
    return result;
}

/* The same address may be on every host, as a container bridge's is; then this connection has gone astray. */
static void note_own_target(const struct ft_ip *ip, struct socket_owner owner)
{
    static atomic_uint recorded;
    const char *interface = ft_ip_interface(ip);
    if (owner.is_fabric && interface && recorded++ < MAX_FACTS)
        record_fact("tcp-own-target", owner.name, ip, "interface", interface);
}

/* Calling connect again is one way to ask how a connection is getting on. */
static int connect_again(struct socket *socket, uintptr_t site, int result)
{
    if (!result || errno == EISCONN)
        socket_established(socket);
    else if (errno != EALREADY && errno != EINPROGRESS && errno != EINTR)
        socket_failed(socket, &connect_op, site, errno);
    return result;
}

FT_EXPORT int connect(int descriptor, __CONST_SOCKADDR_ARG address, socklen_t size)
{
    struct ft_ip ip;
    struct socket_owner owner;
    if (!ft_ip_parse(&ip, address.__sockaddr__, size) || !is_recorded(descriptor, FT_CALLER, ip.port, &owner))
        return FT_NEXT(connect)(descriptor, address, size);
    struct socket *socket = socket_find(descriptor);
    if (socket && socket->state != SOCKET_FAILED && socket_is_current(descriptor, socket))
        return connect_again(socket, FT_CALLER, FT_NEXT(connect)(descriptor, address, size));

    struct ft_call call;
    if (!ft_call_open(&call, &connect_op, FT_CALLER))
        return FT_NEXT(connect)(descriptor, address, size);
    describe(&call.details, owner.name, &ip);
    note_own_target(&ip, owner);
    ft_call_enter_leaf(&call);
    const int result = FT_NEXT(connect)(descriptor, address, size);
    const bool goes_on = result && (errno == EINPROGRESS || errno == EINTR);
    if (result && !goes_on)
        ft_call_fail_errno(&call, errno);
    else
        socket_follow(descriptor, goes_on ? SOCKET_CONNECTING : SOCKET_CONNECTED, &ip, owner);
    if (goes_on)
        any_connecting = true;
    ft_call_leave(&call);
    return result;
}

/* Not a call with a duration: a listener may wait in it for the whole run. */
static int accepted(int listener, uintptr_t site, int descriptor)
{
    static struct ft_op op = FT_OP(SOCKETS, CONNECT, "accept");
    const bool ran_out = descriptor < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM);
    struct socket_owner owner;
    struct ft_ip ip;
    if ((descriptor < 0 && !ran_out) || !is_recorded(listener, site, 0, &owner))
        return descriptor;
    if (ran_out)
        report(&op, site, errno, owner.name, NULL);
    else if (address_of(descriptor, getpeername, &ip))
        socket_follow(descriptor, SOCKET_CONNECTED, &ip, owner);
    return descriptor;
}

FT_EXPORT int accept(int listener, __SOCKADDR_ARG address, socklen_t *size)
{
    return accepted(listener, FT_CALLER, FT_NEXT(accept)(listener, address, size));
}

FT_EXPORT int accept4(int listener, __SOCKADDR_ARG address, socklen_t *size, int flags)
{
    return accepted(listener, FT_CALLER, FT_NEXT(accept4)(listener, address, size, flags));
}

FT_EXPORT int getsockopt(int descriptor, int level, int option, void *value, socklen_t *size)
{
    const int result = FT_NEXT(getsockopt)(descriptor, level, option, value, size);
    struct socket *socket = socket_find(descriptor);
    if (result || !socket || level != SOL_SOCKET || option != SO_ERROR || *size != sizeof(int))
        return result;
    int error;
    memcpy(&error, value, sizeof error);
    if (error && socket->state != SOCKET_CONNECTED && sockets_are_ours() && socket_is_current(descriptor, socket))
        socket_failed(socket, &connect_op, FT_CALLER, error);
    return result;
}

static void forget(int descriptor)
{
    struct socket *socket = socket_find(descriptor);
    if (socket && sockets_are_ours())
        socket->state = SOCKET_UNKNOWN;
}

FT_EXPORT int close(int descriptor)
{
    forget(descriptor);
    return ft_lttng_close(descriptor, FT_NEXT(close));
}

static int replaced(int old, int descriptor)
{
    if (descriptor >= 0 && descriptor != old)
        forget(descriptor);
    return descriptor;
}

FT_EXPORT int dup2(int old, int descriptor)
{
    return replaced(old, FT_NEXT(dup2)(old, descriptor));
}

FT_EXPORT int dup3(int old, int descriptor, int flags)
{
    return replaced(old, FT_NEXT(dup3)(old, descriptor, flags));
}
