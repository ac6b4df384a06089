/* Each end of a connection keeps its registered windows in a memory file, which it hands to the other end. */
#include "scif.h"

#include <errno.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { MAX_ENDPOINTS = 1024, FIRST_FREE_PORT = 1088, DEFAULT_NODES = 3 };

static struct endpoint {
    uint16_t port;
    bool connected;
    int windows, peer_windows;
} endpoints[MAX_ENDPOINTS];

static int fail(int number)
{
    errno = number;
    return -1;
}

static int setting(const char *name, int otherwise)
{
    const char *value = getenv(name);
    return value ? atoi(value) : otherwise;
}

static struct scif_address own_address(uint16_t port)
{
    return (struct scif_address){(uint16_t)setting("SCIF_NODE", SCIF_HOST), port};
}

static struct sockaddr_un socket_address(struct scif_address address)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    const char *folder = getenv("SCIF_FOLDER");
    snprintf(name.sun_path, sizeof name.sun_path, "%s/scif-%u-%u", folder ? folder : ".", address.node, address.port);
    return name;
}

static int adopt(int descriptor)
{
    if (descriptor >= MAX_ENDPOINTS) {
        close(descriptor);
        return fail(EMFILE);
    }
    if (descriptor >= 0)
        endpoints[descriptor] = (struct endpoint){0};
    return descriptor;
}

static struct endpoint *connected(int endpoint)
{
    if (endpoint >= 0 && endpoint < MAX_ENDPOINTS && endpoints[endpoint].connected)
        return &endpoints[endpoint];
    errno = ENOTCONN;
    return NULL;
}

/* Swaps addresses and memory files with the other end. */
static int greet(int endpoint, struct scif_address *peer)
{
    struct endpoint *state = &endpoints[endpoint];
    struct scif_address address = own_address(state->port);
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
    struct iovec vector = {&address, sizeof address};
    struct msghdr message = {
        .msg_iov = &vector, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    struct cmsghdr *rights = (struct cmsghdr *)control;
    *rights = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    state->windows = memfd_create("scif-windows", MFD_CLOEXEC);
    memcpy(CMSG_DATA(rights), &state->windows, sizeof(int));
    if (sendmsg(endpoint, &message, MSG_NOSIGNAL) < 0 || recvmsg(endpoint, &message, MSG_WAITALL) <= 0)
        return fail(ECONNRESET);
    memcpy(&state->peer_windows, CMSG_DATA(rights), sizeof(int));
    state->connected = true;
    *peer = address;
    return 0;
}

int scif_open(void)
{
    return adopt(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
}

int scif_close(int endpoint)
{
    if (endpoint < 0 || endpoint >= MAX_ENDPOINTS)
        return fail(EBADF);
    if (endpoints[endpoint].port)
        unlink(socket_address(own_address(endpoints[endpoint].port)).sun_path);
    if (connected(endpoint)) {
        close(endpoints[endpoint].windows);
        close(endpoints[endpoint].peer_windows);
    }
    endpoints[endpoint] = (struct endpoint){0};
    return close(endpoint);
}

static int bind_port(int endpoint, uint16_t port)
{
    for (uint16_t tried = port ? port : FIRST_FREE_PORT;; tried++) {
        const struct sockaddr_un name = socket_address(own_address(tried));
        if (!port && access(name.sun_path, F_OK) == 0)
            continue;
        if (bind(endpoint, (const struct sockaddr *)&name, sizeof name) == 0)
            return endpoints[endpoint].port = tried;
        if (port || errno != EADDRINUSE)
            return -1;
    }
}

int scif_bind(int endpoint, uint16_t port)
{
    return bind_port(endpoint, port);
}

int scif_listen(int endpoint, int backlog)
{
    return listen(endpoint, backlog);
}

int scif_connect(int endpoint, struct scif_address *peer)
{
    if (peer->node >= setting("SCIF_NODES", DEFAULT_NODES))
        return fail(ENODEV);
    if (!endpoints[endpoint].port && bind_port(endpoint, 0) < 0)
        return -1;
    const struct sockaddr_un name = socket_address(*peer);
    struct scif_address answered;
    if (connect(endpoint, (const struct sockaddr *)&name, sizeof name) < 0 || greet(endpoint, &answered) < 0)
        return fail(ECONNREFUSED);
    return endpoints[endpoint].port;
}

int scif_accept(int endpoint, struct scif_address *peer, int *accepted, int flags)
{
    if (!(flags & SCIF_BLOCK) && poll(&(struct pollfd){endpoint, POLLIN, 0}, 1, 0) == 0)
        return fail(EAGAIN);
    *accepted = adopt(accept4(endpoint, NULL, NULL, SOCK_CLOEXEC));
    return *accepted < 0 ? -1 : greet(*accepted, peer);
}

int scif_send(int endpoint, void *message, int length, int flags)
{
    if (!connected(endpoint))
        return -1;
    const ssize_t sent = send(endpoint, message, length, MSG_NOSIGNAL | (flags & SCIF_BLOCK ? 0 : MSG_DONTWAIT));
    if (sent < 0)
        return errno == EAGAIN ? 0 : fail(ECONNRESET);
    return (int)sent;
}

int scif_recv(int endpoint, void *message, int length, int flags)
{
    if (!connected(endpoint))
        return -1;
    const ssize_t received = recv(endpoint, message, length, flags & SCIF_BLOCK ? MSG_WAITALL : MSG_DONTWAIT);
    if (received < 0 && errno == EAGAIN)
        return 0;
    return received > 0 || !length ? (int)received : fail(ECONNRESET);
}

static off_t size_of(int file)
{
    struct stat status;
    return fstat(file, &status) == 0 ? status.st_size : 0;
}

off_t scif_register(int endpoint, void *memory, size_t length, off_t offset, int protection, int flags)
{
    (void)protection;
    const struct endpoint *state = connected(endpoint);
    if (!state)
        return -1;
    if (!length || ((uintptr_t)memory | length) % getpagesize())
        return fail(EINVAL);
    if (!(flags & SCIF_MAP_FIXED))
        offset = size_of(state->windows);
    if (pwrite(state->windows, memory, length, offset) < 0 ||
        mmap(memory, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, state->windows, offset) == MAP_FAILED)
        return -1;
    return offset;
}

static bool is_window(int file, off_t offset, size_t length)
{
    if (offset >= 0 && offset + (off_t)length <= size_of(file))
        return true;
    errno = ENXIO;
    return false;
}

int scif_unregister(int endpoint, off_t offset, size_t length)
{
    const struct endpoint *state = connected(endpoint);
    return state && is_window(state->windows, offset, length) ? 0 : -1;
}

void *scif_mmap(void *memory, size_t length, int protection, int flags, int endpoint, off_t offset)
{
    const struct endpoint *state = connected(endpoint);
    if (!state || !is_window(state->peer_windows, offset, length))
        return MAP_FAILED;
    return mmap(memory, length, protection, MAP_SHARED | (flags & SCIF_MAP_FIXED ? MAP_FIXED : 0), state->peer_windows,
                offset);
}

int scif_munmap(void *memory, size_t length)
{
    return munmap(memory, length);
}

enum direction { FROM_PEER, TO_PEER };

static int copy_memory(int endpoint, void *local, size_t length, off_t remote, enum direction direction)
{
    const struct endpoint *state = connected(endpoint);
    if (!state || !is_window(state->peer_windows, remote, length))
        return -1;
    const ssize_t moved = direction == TO_PEER ? pwrite(state->peer_windows, local, length, remote)
                                               : pread(state->peer_windows, local, length, remote);
    return moved < 0 ? -1 : 0;
}

static int copy_window(int endpoint, off_t local, size_t length, off_t remote, enum direction direction)
{
    const struct endpoint *state = connected(endpoint);
    if (!state || !is_window(state->windows, local, length))
        return -1;
    const size_t span = local + length;
    char *windows = mmap(NULL, span, PROT_READ | PROT_WRITE, MAP_SHARED, state->windows, 0);
    if (windows == MAP_FAILED)
        return -1;
    const int result = copy_memory(endpoint, windows + local, length, remote, direction);
    munmap(windows, span);
    return result;
}

#define RMA(name, local_type, copy, direction)                                       \
    int name(int endpoint, local_type local, size_t length, off_t remote, int flags) \
    {                                                                                \
        (void)flags;                                                                 \
        return copy(endpoint, local, length, remote, direction);                     \
    }

RMA(scif_readfrom, off_t, copy_window, FROM_PEER)
RMA(scif_writeto, off_t, copy_window, TO_PEER)
RMA(scif_vreadfrom, void *, copy_memory, FROM_PEER)
RMA(scif_vwriteto, void *, copy_memory, TO_PEER)

/* Every copy is over when its call returns, so a fence never has to wait. */
int scif_fence_mark(int endpoint, int flags, int *mark)
{
    (void)flags;
    *mark = 0;
    return connected(endpoint) ? 0 : -1;
}

int scif_fence_wait(int endpoint, int mark)
{
    (void)mark;
    return connected(endpoint) ? 0 : -1;
}

int scif_fence_signal(int endpoint, off_t local, uint64_t local_value, off_t remote, uint64_t remote_value, int flags)
{
    const struct endpoint *state = connected(endpoint);
    if (!state || (flags & SCIF_SIGNAL_LOCAL && pwrite(state->windows, &local_value, sizeof local_value, local) < 0))
        return -1;
    return flags & SCIF_SIGNAL_REMOTE ? copy_memory(endpoint, &remote_value, sizeof remote_value, remote, TO_PEER) : 0;
}

int scif_get_nodeIDs(uint16_t *nodes, int length, uint16_t *self)
{
    const int count = setting("SCIF_NODES", DEFAULT_NODES);
    for (int node = 0; node < count && node < length; node++)
        nodes[node] = (uint16_t)node;
    *self = own_address(0).node;
    return count;
}

int scif_poll(struct scif_poll_entry *entries, unsigned count, long timeout_ms)
{
    _Static_assert(sizeof *entries == sizeof(struct pollfd), "an entry is a struct pollfd");
    return poll((struct pollfd *)entries, count, (int)timeout_ms);
}
