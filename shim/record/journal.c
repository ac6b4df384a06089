#include "record/journal.h"

#include "core/clock.h"
#include "core/identity.h"
#include "core/lock.h"
#include "core/modules.h"
#include "core/recorder.h"
#include "core/thread.h"
#include "record/lttng/sink.h"
#include "record/once.h"
#include "record/packet.h"
#include "record/writer.h"

#include <errno.h>
#include <stdlib.h>

/* Address space only: pages are used as the journal grows. */
enum { CAPACITY = 64 << 20, FIRST_RESERVE = 4 << 10, GROWTH = 32 << 10 };

static struct {
    struct ft_packet packet;
    struct ft_lock lock;
    uint64_t last_timestamp;
} journal;

static struct ft_event_status unrecorded_status;
static struct ft_event_status *_Atomic status = &unrecorded_status;

/* A signal handler that interrupts this thread's own append must not wait for the lock. */
static FT_THREAD_LOCAL bool appending;

static _Atomic uint64_t noted_modules[512];

static bool enter(void)
{
    if (appending)
        return false;
    appending = true;
    ft_quiet_begin();
    ft_lock(&journal.lock);
    return true;
}

static void leave(void)
{
    ft_unlock(&journal.lock);
    ft_quiet_end();
    appending = false;
}

bool ft_journal_open(bool mapped)
{
    journal.packet = (struct ft_packet){.capacity = CAPACITY, .mapped = mapped};
    const int result = ft_packet_open(&journal.packet, FIRST_RESERVE);
    if (result < 0)
        ft_writer_complain(-result);
    return result == 0;
}

bool ft_journal_is_mapped(void)
{
    return journal.packet.mapped;
}

static bool make_room(size_t end)
{
    if (end <= journal.packet.reserved || ft_packet_reserve(&journal.packet, end + GROWTH) == 0)
        return true;
    const int result = ft_packet_reserve(&journal.packet, end);
    if (result < 0)
        ft_writer_complain(-result);
    return result == 0;
}

static char *append(enum ft_event_id id, const void *event)
{
    const struct ft_thread *thread = ft_own_thread();
    struct ft_event_header header = {
        .id = (uint16_t)id, .thread = thread ? thread->index : 0, .size = (uint32_t)ft_encode(id, event, NULL)};
    const size_t start = ft_align(journal.packet.used, FT_EVENT_ALIGNMENT);
    const size_t end = start + sizeof header + header.size;
    if (!make_room(end))
        return NULL;
    /* CTF readers refuse a stream whose time goes back. */
    journal.last_timestamp += ft_elapsed(journal.last_timestamp, ft_now());
    header.timestamp = journal.last_timestamp;
    char *payload = journal.packet.base + start + sizeof header;
    memcpy(journal.packet.base + start, &header, sizeof header);
    ft_encode(id, event, payload);
    ft_packet_commit(&journal.packet, end);
    return payload;
}

void *ft_journal_append(enum ft_event_id id, const void *event)
{
    if (!journal.packet.base)
        return NULL;
    FT_KEEP_ERRNO;
    char *payload = NULL;
    if (enter()) {
        payload = append(id, event);
        leave();
    }
    if (!payload)
        ft_count_lost(1);
    else if (ft_lttng_provider && id < FT_EVENT_status)
        ft_lttng_catch_up();
    return payload;
}

const char *ft_journal_content(size_t *size)
{
    *size = journal.packet.base ? ft_packet_content(journal.packet.base) : 0;
    return journal.packet.base;
}

void ft_journal_add_status(const struct ft_event_status *initial)
{
    struct ft_event_status *row = ft_journal_append(FT_EVENT_status, initial);
    if (row)
        status = row;
}

struct ft_event_status *ft_status(void)
{
    return status;
}

void ft_count_lost(uint64_t events)
{
    __atomic_fetch_add(&ft_status()->lost_events, events, __ATOMIC_RELAXED);
}

void ft_count_dropped(void)
{
    __atomic_fetch_add(&ft_status()->dropped_details, 1, __ATOMIC_RELAXED);
}

static void append_module(const struct ft_module *module)
{
    char build_id[FT_BUILD_ID_SIZE], absolute[PATH_MAX];
    ft_module_build_id(module, build_id);
    const char *path = module->path[0] ? module->path : ft_identity()->executable;
    if (path[0] != '/' && realpath(path, absolute))
        path = absolute;
    if (!append(FT_EVENT_module, &(struct ft_event_module){module->start, module->end, module->bias, path, build_id}))
        ft_count_lost(1);
}

/* Under the lock, so that no thread can record an address in the module before the module is in the journal. */
void ft_note_module(uintptr_t address)
{
    FT_KEEP_ERRNO;
    struct ft_module module;
    if (!journal.packet.base || !ft_module_at(address, &module) || !enter())
        return;
    if (ft_claim(noted_modules, FT_COUNT(noted_modules), ft_hash_text(module.start, module.path)).is_new)
        append_module(&module);
    leave();
}

void ft_journal_trim(void)
{
    if (enter()) {
        ft_packet_trim(&journal.packet);
        leave();
    }
}

void ft_journal_forget(void)
{
    ft_packet_disown(&journal.packet);
    ft_unlock(&journal.lock);
    status = &unrecorded_status;
    memset(noted_modules, 0, sizeof noted_modules);
}
