/*
 * Bytes through connections. Only a fabric's are timed. Any other may be used by a signal handler or a vfork child, so
 * its bytes are added up without a lock and without the thread's state.
 */
#include "core/symbols.h"
#include "layers/mpi/errors.h"
#include "layers/sockets/connections.h"
#include "record/span.h"

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

/* What _FORTIFY_SOURCE turns calls into. */
ssize_t __read_chk(int descriptor, void *buffer, size_t size, size_t room);
ssize_t __recv_chk(int descriptor, void *buffer, size_t size, size_t room, int flags);

static void add_shared(int descriptor, struct socket *socket, bool sending, ssize_t result)
{
    if (result <= 0 || !socket->row || !socket_is_current(descriptor, socket))
        return;
    socket_established(socket);
    __atomic_fetch_add(sending ? &socket->row->sent : &socket->row->received, 1, __ATOMIC_RELAXED);
    __atomic_fetch_add(sending ? &socket->row->sent_bytes : &socket->row->received_bytes, result, __ATOMIC_RELAXED);
}

static void end_transfer(const struct ft_span *span, struct ft_op *op, uintptr_t site, struct socket *socket,
                         ssize_t result)
{
    const bool sending = op->role == FT_ROLE_SEND;
    if (result < 0 && (errno == EAGAIN || errno == EINTR)) {
        if (sending)
            ft_span_end_refused(span, socket->channel);
        else
            ft_span_end_empty(span);
        return;
    }
    const struct ft_transfer transfer = {.bytes = result < 0 ? 0 : (uint64_t)result,
                                         .peer = socket->peer,
                                         .channel = socket->channel,
                                         .failed = result < 0};
    ft_span_end(span, &transfer);
    if (FT_UNLIKELY(result < 0)) {
        socket_failed(socket, op, site, errno);
    } else if (result > 0) {
        if (FT_UNLIKELY(socket->state != SOCKET_CONNECTED))
            socket_established(socket);
        if (sending)
            ft_span_sent(span, transfer.channel, transfer.peer, transfer.bytes);
    }
}

/* A look at what has arrived moves nothing. */
#define PEEKS (flags & (MSG_PEEK | MSG_ERRQUEUE))

/* An MPI's last words before its launcher kills it pass through write(), on a socket that is not followed. */
#define SHOWN_TO_MPI (mpi_note_write(descriptor, buffer, size), false)

/* X(function, name, role, whether it goes uncounted, parameters, arguments) */
/* clang-format off */
#define TRANSFERS(X) \
    X(write, "write", SEND, SHOWN_TO_MPI, (int descriptor, const void *buffer, size_t size), \
      (descriptor, buffer, size)) \
    X(writev, "writev", SEND, false, (int descriptor, const struct iovec *parts, int count), \
      (descriptor, parts, count)) \
    X(send, "send", SEND, false, (int descriptor, const void *buffer, size_t size, int flags), \
      (descriptor, buffer, size, flags)) \
    X(sendto, "sendto", SEND, false, \
      (int descriptor, const void *buffer, size_t size, int flags, __CONST_SOCKADDR_ARG to, socklen_t to_size), \
      (descriptor, buffer, size, flags, to, to_size)) \
    X(sendmsg, "sendmsg", SEND, false, (int descriptor, const struct msghdr *message, int flags), \
      (descriptor, message, flags)) \
    X(read, "read", RECEIVE, false, (int descriptor, void *buffer, size_t size), (descriptor, buffer, size)) \
    X(__read_chk, "read", RECEIVE, false, (int descriptor, void *buffer, size_t size, size_t room), \
      (descriptor, buffer, size, room)) \
    X(readv, "readv", RECEIVE, false, (int descriptor, const struct iovec *parts, int count), \
      (descriptor, parts, count)) \
    X(recv, "recv", RECEIVE, PEEKS, (int descriptor, void *buffer, size_t size, int flags), \
      (descriptor, buffer, size, flags)) \
    X(__recv_chk, "recv", RECEIVE, PEEKS, (int descriptor, void *buffer, size_t size, size_t room, int flags), \
      (descriptor, buffer, size, room, flags)) \
    X(recvfrom, "recvfrom", RECEIVE, PEEKS, \
      (int descriptor, void *buffer, size_t size, int flags, __SOCKADDR_ARG from, socklen_t *from_size), \
      (descriptor, buffer, size, flags, from, from_size)) \
    X(recvmsg, "recvmsg", RECEIVE, PEEKS, (int descriptor, struct msghdr *message, int flags), \
      (descriptor, message, flags))
/* clang-format on */

#define UNPACK(...) __VA_ARGS__

/* The followed path is a function of its own, so that the other is a test and a jump. */
#define DEFINE_TRANSFER(function, name, role, uncounted, parameters, arguments)                         \
    FT_INTERPOSE(ft_libc, function);                                                                    \
    __attribute__((noinline)) static ssize_t follow_##function(struct socket *socket, uintptr_t site,   \
                                                               UNPACK parameters)                       \
    {                                                                                                   \
        static struct ft_op op = FT_OP(SOCKETS, role, name);                                            \
        struct ft_span span;                                                                            \
        const bool timed = socket->owner.is_fabric && ft_span_begin(&span, &op, site, FT_TIME_SAMPLED); \
        const ssize_t result = FT_NEXT(function) arguments;                                             \
        if (timed)                                                                                      \
            end_transfer(&span, &op, site, socket, result);                                             \
        else                                                                                            \
            add_shared(descriptor, socket, FT_ROLE_##role == FT_ROLE_SEND, result);                     \
        return result;                                                                                  \
    }                                                                                                   \
    FT_EXPORT ssize_t function parameters                                                               \
    {                                                                                                   \
        struct socket *socket = socket_find(descriptor);                                                \
        if ((uncounted) || FT_LIKELY(!socket))                                                          \
            return FT_NEXT(function) arguments;                                                         \
        return follow_##function(socket, FT_CALLER, UNPACK arguments);                                  \
    }
TRANSFERS(DEFINE_TRANSFER)
