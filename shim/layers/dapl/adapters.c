/* Opening a provider: every entry tried is kept, in order, with what dat.conf says of it. */
#include "core/recorder.h"
#include "host/host.h"
#include "layers/dapl/dapl.h"
#include "layers/dapl/proxy.h"
#include "layers/dapl/registry.h"
#include "record/facts.h"

#include <stdio.h>
#include <string.h>

static struct ft_op open_op = FT_OP(DAPL, OPEN, "dat_ia_openv");

static struct ft_map channels;
static FT_THREAD_LOCAL struct ft_call *opening;

bool ft_dapl_is_opening(void)
{
    return opening;
}

void ft_dapl_note_proxy_status(unsigned status)
{
    if (opening)
        ft_detail(&opening->details, "proxy_status", "%u", status);
}

uint8_t ft_dapl_channel(DAT_IA_HANDLE adapter)
{
    return (uint8_t)(uintptr_t)ft_map_get(&channels, (uintptr_t)adapter);
}

static void note_channel(DAT_IA_HANDLE adapter, const char *name, const struct ft_dapl_entry *entry)
{
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail_text(&details, "library", entry->library);
    const uint8_t channel = ft_channel(FT_LAYER_DAPL, name, entry->device, &details);
    if (channel)
        ft_map_put(&channels, (uintptr_t)adapter, (void *)(uintptr_t)channel);
}

static void describe_entry(struct ft_details *details, const char *name, DAT_UINT32 major, DAT_UINT32 minor,
                           DAT_BOOLEAN thread_safe, struct ft_dapl_entry *entry)
{
    char api[FT_DAPL_FIELD_SIZE];
    snprintf(api, sizeof api, "u%u.%u", major, minor);
    const char *threads = thread_safe ? "threadsafe" : "nonthreadsafe";
    ft_detail_text(details, "provider", name);
    if (!ft_dapl_find_entry(name, api, threads, entry))
        return;
    ft_detail(details, "line", "%u", entry->line);
    ft_detail_text(details, "library", entry->library);
    ft_detail_text(details, "device", entry->device);
    ft_detail_text(details, "port", entry->port);
    if (strcmp(api, entry->api) != 0 || strcmp(threads, entry->threads) != 0) {
        ft_detail(details, "wanted", "%s %s", api, threads);
        ft_detail(details, "offered", "%s %s", entry->api, entry->threads);
    }
}

FT_DAPL_WRAPPER(dat_ia_openv);
static DAT_RETURN traced_dat_ia_openv(char *const name, DAT_COUNT queue_length, DAT_EVD_HANDLE *async_evd,
                                      DAT_IA_HANDLE *adapter, DAT_UINT32 major, DAT_UINT32 minor,
                                      DAT_BOOLEAN thread_safe)
{
    struct ft_call call;
    if (!name || !ft_call_open(&call, &open_op, FT_CALLER))
        return FT_DAPL_NEXT(dat_ia_openv)(name, queue_length, async_evd, adapter, major, minor, thread_safe);
    struct ft_dapl_entry entry = {0};
    describe_entry(&call.details, name, major, minor, thread_safe, &entry);
    ft_call_keep(&call);
    ft_call_enter(&call);
    opening = &call;
    const DAT_RETURN result =
        FT_DAPL_NEXT(dat_ia_openv)(name, queue_length, async_evd, adapter, major, minor, thread_safe);
    opening = NULL;
    ft_host_refresh();
    if (result == DAT_SUCCESS)
        note_channel(*adapter, name, &entry);
    return ft_dapl_leave(&call, result);
}

static void forget_parents_channels(void)
{
    channels = (struct ft_map){0};
}
FT_HOOK(FT_AT_FORK, forget_parents_channels);
