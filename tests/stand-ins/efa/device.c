#include "device.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { IDLE_US = 100 };

struct packet {
    uint16_t source;
    bool has_immediate;
    uint32_t immediate;
    char bytes[MAX_MESSAGE];
};

pthread_mutex_t device_lock = PTHREAD_MUTEX_INITIALIZER;
struct queue_pair queue_pairs[MAX_QUEUES];

static struct sockaddr_un address_of(unsigned number)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "efa-stand-in-%u", number);
    return address;
}

static void complete(struct work_queue *queue, struct completion_entry entry)
{
    struct completion_queue *completions = queue->completions;
    struct completion_entry *slot =
        (void *)(completions->ring + (size_t)(completions->produced % completions->entries) * completions->entry_size);
    const uint8_t flags = entry.flags | !(completions->produced++ / completions->entries % 2);
    entry.flags = slot->flags;
    *slot = entry;
    __atomic_store_n(&slot->flags, flags, __ATOMIC_RELEASE);
    queue->consumed++;
}

static bool has_work(const struct work_queue *queue)
{
    return (uint16_t)__atomic_load_n(queue->doorbell, __ATOMIC_ACQUIRE) != queue->consumed;
}

/* EFA_STATUS fails every send with that vendor code, after the first EFA_DELIVERED. */
static int scripted_status(void)
{
    static long sends;
    const char *status = getenv("EFA_STATUS");
    const char *delivered = getenv("EFA_DELIVERED");
    return status && sends++ >= (delivered ? atol(delivered) : 0) ? atoi(status) : STATUS_OK;
}

static size_t gather(const struct send_entry *entry, char *bytes)
{
    if (entry->control[0] & SEND_IS_INLINE) {
        memcpy(bytes, entry->bytes, entry->length);
        return entry->length;
    }
    size_t size = 0;
    for (int i = 0; i < entry->length; size += entry->pieces[i++].length)
        memcpy(bytes + size, (const void *)entry->pieces[i].address, entry->pieces[i].length);
    return size;
}

static bool send_one(struct queue_pair *pair)
{
    if (!has_work(&pair->sends))
        return false;
    const struct send_entry *entry = (struct send_entry *)pair->sends.ring + pair->sends.consumed % pair->sends.entries;
    struct packet packet = {pair->number, entry->control[0] & SEND_HAS_IMMEDIATE, entry->immediate, ""};
    const size_t size = offsetof(struct packet, bytes) + gather(entry, packet.bytes);
    const struct sockaddr_un to = address_of(entry->destination);
    int status = scripted_status();
    if (status == STATUS_OK && sendto(pair->socket, &packet, size, 0, (const void *)&to, sizeof to) < 0) {
        if (errno == EAGAIN)
            return false;
        status = STATUS_NO_SUCH_QP;
    }
    complete(&pair->sends,
             (struct completion_entry){
                 .request = entry->request, .status = status, .flags = FROM_SEND_QUEUE, .qp = pair->number});
    return true;
}

static bool receive_one(struct queue_pair *pair)
{
    struct packet packet;
    const ssize_t size = has_work(&pair->receives) ? recv(pair->socket, &packet, sizeof packet, 0) : -1;
    if (size < 0)
        return false;
    const struct receive_entry *entry =
        (struct receive_entry *)pair->receives.ring + pair->receives.consumed % pair->receives.entries;
    const size_t length = size - offsetof(struct packet, bytes);
    memcpy((void *)entry->address, packet.bytes, length < entry->length ? length : entry->length);
    complete(&pair->receives,
             (struct completion_entry){.request = entry->request,
                                       .flags = FROM_RECEIVE_QUEUE | (packet.has_immediate ? HAS_IMMEDIATE : 0),
                                       .qp = pair->number,
                                       .length = length,
                                       .source = packet.source,
                                       .immediate = packet.immediate});
    return true;
}

static void *run_device(void *unused)
{
    for (;;) {
        bool busy = false;
        pthread_mutex_lock(&device_lock);
        for (struct queue_pair *pair = queue_pairs; pair < queue_pairs + MAX_QUEUES; pair++)
            if (pair->in_use && (send_one(pair) || receive_one(pair)))
                busy = true;
        pthread_mutex_unlock(&device_lock);
        if (!busy)
            usleep(IDLE_US);
    }
    return unused;
}

void device_connect(struct queue_pair *pair)
{
    static pthread_t thread;
    pair->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    for (pair->number = 1;; pair->number++) {
        const struct sockaddr_un address = address_of(pair->number);
        if (bind(pair->socket, (const void *)&address, sizeof address) == 0)
            break;
    }
    pair->in_use = true;
    if (!thread)
        pthread_create(&thread, NULL, run_device, NULL);
}
