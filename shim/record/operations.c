#include "record/operations.h"

#include "core/files.h"
#include "core/map.h"
#include "core/recorder.h"
#include "core/settings.h"
#include "record/folder.h"
#include "record/journal.h"
#include "record/packet.h"
#include "record/writer.h"

#include <fcntl.h>
#include <sys/mman.h>

enum { PACKET_BYTES = 1 << 20, GROWTH = 64 << 10, QUEUE_LENGTH = 32 };

/* The fields that a `repeat` takes from the event before it. */
enum {
    SHAPE_START = offsetof(struct ft_event_operation, site),
    SHAPE_BYTES = offsetof(struct ft_event_operation, slot) - SHAPE_START,
};

struct ft_operations {
    struct ft_packet packet;
    uint64_t last_ns;
    uint64_t events; /* in this packet */
    bool stopped;
    struct ft_event_operation shapes[FT_OPERATION_SLOTS];

    /* Packets in plain memory pass to the writer through this ring, the open one last. */
    struct queued {
        char *base;
        uint64_t events;
    } queue[QUEUE_LENGTH];
    atomic_uint opened, saved;
    off_t file_size;
    unsigned thread;
    struct ft_operations *next;
};

static struct ft_operations *_Atomic all_streams;
static _Atomic uint64_t bytes_granted;
static atomic_bool ending;
static _Atomic uint64_t lost;

static void count_lost(uint64_t events)
{
    lost += events;
    ft_count_lost(events);
}

uint64_t ft_operations_lost(void)
{
    return lost;
}

struct ft_operations *ft_operations_new(unsigned thread)
{
    struct ft_operations *operations =
        mmap(NULL, sizeof *operations, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (operations == MAP_FAILED)
        return NULL;
    operations->thread = thread;
    operations->packet =
        (struct ft_packet){.capacity = PACKET_BYTES, .thread = thread, .mapped = ft_journal_is_mapped()};
    operations->next = all_streams;
    while (!atomic_compare_exchange_weak(&all_streams, &operations->next, operations))
        continue;
    return operations;
}

/* FABTRACE_MAX_SIZE covers the profile too, as far as it has grown. */
static bool grant(size_t bytes)
{
    size_t profile;
    ft_journal_content(&profile);
    return atomic_fetch_add(&bytes_granted, bytes) + bytes + profile <= ft_settings()->max_size;
}

static int next_packet(struct ft_operations *operations)
{
    struct ft_packet *packet = &operations->packet;
    const unsigned opened = operations->opened;
    if (packet->mapped && packet->base) {
        ft_packet_close(packet);
        packet->file_offset += PACKET_BYTES;
    } else if (packet->base) {
        operations->queue[(opened - 1) % QUEUE_LENGTH].events = operations->events;
    }
    operations->events = 0;
    memset(operations->shapes, 0, sizeof operations->shapes);
    const int result = ft_packet_open(packet, GROWTH);
    if (result == 0 && !packet->mapped) {
        operations->queue[opened % QUEUE_LENGTH] = (struct queued){packet->base, 0};
        operations->opened = opened + 1;
        ft_writer_save_soon();
    }
    return result;
}

FT_COLD static bool make_room(struct ft_operations *operations)
{
    struct ft_packet *packet = &operations->packet;
    const bool room_in_packet = packet->base && packet->reserved < PACKET_BYTES;
    const bool writer_is_behind = operations->opened - operations->saved == QUEUE_LENGTH;
    if (operations->stopped || (!packet->mapped && (!ft_writer_is_saving() || (writer_is_behind && !room_in_packet))))
        return false;
    ft_quiet_begin();
    const bool granted = grant(GROWTH);
    const int result = !granted         ? 0
                       : room_in_packet ? ft_packet_reserve(packet, ft_align(packet->reserved + 1, GROWTH))
                                        : next_packet(operations);
    if (result < 0)
        ft_writer_complain(-result);
    ft_quiet_end();
    operations->stopped = !granted || result < 0;
    return !operations->stopped;
}

void ft_operations_add(struct ft_operations *operations, struct ft_event_operation *event)
{
    struct ft_packet *packet = &operations->packet;
    if (FT_UNLIKELY(packet->used + FT_OPERATION_BYTES > packet->reserved) && !make_room(operations)) {
        count_lost(1);
        return;
    }
    /* CTF readers refuse a stream whose time goes back. */
    const uint64_t gap = ft_elapsed(operations->last_ns, event->end_ns);
    event->end_ns = operations->last_ns += gap;
    event->slot = (uint8_t)ft_hash(event->site + event->bytes * 31 + ((uint64_t)(uint32_t)event->peer << 20) +
                                   ((uint64_t)(uint32_t)event->tag << 10) + (uint64_t)event->op * 131 + event->kind);
    struct ft_event_operation *shape = &operations->shapes[event->slot];
    char *out = packet->base + packet->used;
    operations->events++;
    if (FT_LIKELY((gap | event->duration_ns) <= UINT32_MAX &&
                  memcmp((char *)shape + SHAPE_START, (char *)event + SHAPE_START, SHAPE_BYTES) == 0)) {
        const uint32_t times[] = {(uint32_t)event->end_ns, (uint32_t)event->duration_ns};
        out[0] = FT_EVENT_repeat;
        memcpy(out + 1, times, sizeof times);
        out[1 + sizeof times] = (char)event->slot;
        ft_packet_commit(packet, packet->used + FT_REPEAT_BYTES);
    } else {
        *shape = *event;
        out[0] = FT_EVENT_operation;
        memcpy(out + 1, event, FT_OPERATION_BYTES - 1);
        ft_packet_commit(packet, packet->used + FT_OPERATION_BYTES);
    }
}

void ft_operations_trim(struct ft_operations *operations)
{
    ft_packet_trim(&operations->packet);
}

static int save_stream(struct ft_operations *operations)
{
    const unsigned opened = operations->opened;
    if (opened - operations->saved <= (ending ? 0U : 1U))
        return 0;
    char name[FT_FILE_NAME_SIZE];
    ft_stream_name(name, operations->thread);
    const int file = ft_folder_open_file(name, O_WRONLY | O_CREAT);
    ssize_t result = 0;
    for (; operations->saved + 1 < opened; operations->saved++) {
        const struct queued *full = &operations->queue[operations->saved % QUEUE_LENGTH];
        result = file < 0 ? file : ft_packet_save(full->base, file, operations->file_size);
        if (result < 0)
            count_lost(full->events);
        else
            operations->file_size += result;
        munmap(full->base, PACKET_BYTES);
    }
    if (ending) {
        const char *open = operations->queue[operations->saved % QUEUE_LENGTH].base;
        result = file < 0 ? file : ft_packet_save(open, file, operations->file_size);
        if (result < 0)
            count_lost(__atomic_exchange_n(&operations->events, 0, __ATOMIC_RELAXED));
    }
    ft_close(file);
    return result < 0 ? (int)result : 0;
}

int ft_operations_save(void)
{
    int result = 0;
    for (struct ft_operations *operations = all_streams; operations; operations = operations->next) {
        const int saved = save_stream(operations);
        result = saved < 0 ? saved : result;
    }
    return result;
}

void ft_operations_include_open_packets(void)
{
    ending = true;
}

void ft_operations_forget(void)
{
    for (struct ft_operations *operations = all_streams; operations; operations = operations->next) {
        ft_packet_disown(&operations->packet);
        operations->stopped = true;
    }
    all_streams = NULL;
    bytes_granted = 0;
    lost = 0;
    ending = false;
}
