#include "layers/sockets/table.h"

#include "core/clock.h"
#include "core/files.h"
#include "core/map.h"
#include "core/recorder.h"
#include "record/facts.h"
#include "record/journal.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_SHARED_ROWS = 64, BLOCK_BYTES = SOCKET_BLOCK_SIZE * sizeof(struct socket) };

_Atomic unsigned ft_socket_limit;
struct socket *_Atomic ft_socket_blocks[SOCKET_BLOCKS];

static struct ft_lock lock;
static pid_t recording_pid;
static struct ft_event_traffic *shared_rows[MAX_SHARED_ROWS];

bool sockets_are_ours(void)
{
    return getpid() == recording_pid;
}

static void note_process(void)
{
    recording_pid = getpid();
}
FT_HOOK(FT_AT_START, note_process);

static void forget_all(void)
{
    const unsigned limit = atomic_exchange(&ft_socket_limit, 0);
    for (unsigned i = 0; i * SOCKET_BLOCK_SIZE < limit; i++) {
        struct socket *block = atomic_exchange(&ft_socket_blocks[i], NULL);
        if (block)
            munmap(block, BLOCK_BYTES);
    }
    memset(shared_rows, 0, sizeof shared_rows);
    ft_unlock(&lock);
}
FT_HOOK(FT_AT_FORK, forget_all);

static struct socket *make_entry(int descriptor)
{
    if (descriptor < 0 || descriptor >= SOCKET_BLOCKS * SOCKET_BLOCK_SIZE)
        return NULL;
    struct socket *_Atomic *block = &ft_socket_blocks[descriptor / SOCKET_BLOCK_SIZE];
    if (!*block) {
        void *memory = mmap(NULL, BLOCK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED)
            return NULL;
        *block = memory;
    }
    if ((unsigned)descriptor >= ft_socket_limit)
        ft_socket_limit = (unsigned)descriptor + 1;
    return &(*block)[descriptor % SOCKET_BLOCK_SIZE];
}

/* One row for each channel: nobody asks which host a control connection went to. */
static struct ft_event_traffic *shared_row(uint8_t channel, bool local)
{
    for (size_t i = 0; i < MAX_SHARED_ROWS; i++) {
        if (!shared_rows[i])
            shared_rows[i] =
                FT_APPEND(traffic, .peer = local ? FT_PEER_THIS_HOST : FT_PEER_OTHER_HOST, .channel = channel);
        if (!shared_rows[i] || shared_rows[i]->channel == channel)
            return shared_rows[i];
    }
    return NULL;
}

static uint8_t make_channel(int descriptor, bool local, const char *owner)
{
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail_text(&details, "owner", owner);

    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    struct ft_ip own;
    const char *interface = NULL;
    if (!getsockname(descriptor, (struct sockaddr *)&address, &size) && ft_ip_parse(&own, &address, size)) {
        interface = ft_ip_interface(&own);
        ft_detail_text(&details, "interface", interface);
        ft_detail_text(&details, "address", own.text);
    }
    /* Whatever its address, a connection within a host goes through the loopback interface. */
    return ft_channel(FT_LAYER_SOCKETS, "tcp", local ? "lo" : interface ? interface : "", &details);
}

void socket_follow(int descriptor, enum socket_state state, const struct ft_ip *remote, struct socket_owner owner)
{
    FT_KEEP_ERRNO;
    struct stat status;
    if (ft_fstat(descriptor, &status))
        return;
    const bool local = ft_ip_interface(remote);
    const uint8_t channel = make_channel(descriptor, local, owner.name);
    const int32_t peer = owner.is_fabric ? ft_ip_peer(remote) : FT_PEER_NONE;

    ft_lock(&lock);
    struct socket *socket = make_entry(descriptor);
    if (socket) {
        socket->channel = channel;
        socket->peer = peer;
        socket->owner = owner;
        socket->row = owner.is_fabric || !channel ? NULL : shared_row(channel, local);
        socket->inode = status.st_ino;
        socket->opened_ns = ft_now();
        socket->remote = *remote;
        socket->state = (uint8_t)state;
    }
    ft_unlock(&lock);
}

bool socket_is_current(int descriptor, struct socket *socket)
{
    struct stat status;
    if (!ft_fstat(descriptor, &status) && S_ISSOCK(status.st_mode) && status.st_ino == socket->inode)
        return true;
    if (sockets_are_ours())
        socket->state = SOCKET_UNKNOWN;
    return false;
}
