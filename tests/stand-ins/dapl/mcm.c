/* A DAPL provider that the real libdat2 loads. It opens as MCM does on a card in full-offload mode, and no more. */
#include "mix.h"

#define DAT_EXTENSIONS 1
#include <dat2/udat.h>

#include <dat2/dat_registry.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { PAGE = 4096 };

/* libdat2 finds a handle's provider through its first word. */
static struct adapter {
    DAT_PROVIDER *provider;
    int operations, events, transfers;
} adapter;

static DAT_PROVIDER provider;
static DAT_PROVIDER_INFO identity;
static char device[MIX_NAME_SIZE];
static _Alignas(PAGE) char window[PAGE];

static int connect_to_proxy(void)
{
    const int listener = scif_open();
    uint32_t port = (uint32_t)scif_bind(listener, 0);
    struct scif_address proxy = {SCIF_HOST, MIX_PORT};
    scif_listen(listener, 2);
    adapter.operations = scif_open();
    int result = scif_connect(adapter.operations, &proxy);
    if (result < 0)
        fprintf(stderr, "scif_connect() to port %d, failed with error %s\n", MIX_PORT, strerror(errno));
    else if (scif_send(adapter.operations, &port, sizeof port, SCIF_BLOCK) < 0 ||
             scif_accept(listener, &proxy, &adapter.events, SCIF_BLOCK) < 0 ||
             scif_accept(listener, &proxy, &adapter.transfers, SCIF_BLOCK) < 0)
        result = -1;
    scif_close(listener);
    return result;
}

static int open_through_proxy(void)
{
    struct mix_open message = {MIX_VERSION, MIX_DEVICE_OPEN, MIX_REQUEST, MIX_SUCCESS, 1, ""};
    memcpy(message.device, device, sizeof device);
    if (scif_send(adapter.operations, &message, sizeof message, SCIF_BLOCK) < 0 ||
        scif_recv(adapter.operations, &message, sizeof message, SCIF_BLOCK) < 0)
        return -1;
    if (message.status == MIX_SUCCESS)
        return (int)scif_register(adapter.operations, window, sizeof window, 0, SCIF_READ_WRITE, 0);
    fprintf(stderr, "dev_open ERR: ver (exp %d rcv %d), st %d\n", MIX_VERSION, message.version, message.status);
    return -1;
}

static DAT_RETURN close_adapter(DAT_IA_HANDLE handle, DAT_CLOSE_FLAGS flags)
{
    (void)handle;
    (void)flags;
    const int endpoints[] = {adapter.operations, adapter.events, adapter.transfers};
    for (size_t i = 0; i < sizeof endpoints / sizeof *endpoints; i++)
        if (endpoints[i] >= 0)
            scif_close(endpoints[i]);
    return DAT_SUCCESS;
}

static DAT_RETURN open_adapter(char *const name, DAT_COUNT queue_length, DAT_EVD_HANDLE *async_evd,
                               DAT_IA_HANDLE *handle)
{
    (void)name;
    (void)queue_length;
    (void)async_evd;
    uint16_t first, self;
    scif_get_nodeIDs(&first, 1, &self);
    adapter = (struct adapter){&provider, -1, -1, -1};
    if (connect_to_proxy() < 0 || open_through_proxy() < 0) {
        fprintf(stderr, "open_hca: SCIF init ERR for %s\n", device);
        close_adapter(&adapter, DAT_CLOSE_ABRUPT_FLAG);
        return DAT_INTERNAL_ERROR;
    }
    *handle = &adapter;
    return DAT_SUCCESS;
}

static DAT_RETURN query_adapter(DAT_IA_HANDLE handle, DAT_EVD_HANDLE *async_evd, DAT_IA_ATTR_MASK adapter_mask,
                                DAT_IA_ATTR *adapter_attributes, DAT_PROVIDER_ATTR_MASK provider_mask,
                                DAT_PROVIDER_ATTR *provider_attributes)
{
    (void)handle;
    (void)async_evd;
    if (adapter_mask)
        memset(adapter_attributes, 0, sizeof *adapter_attributes);
    if (provider_mask) {
        provider_attributes->dapl_version_major = identity.dapl_version_major;
        provider_attributes->dapl_version_minor = identity.dapl_version_minor;
        provider_attributes->is_thread_safe = identity.is_thread_safe;
    }
    return DAT_SUCCESS;
}

void dat_provider_init(const DAT_PROVIDER_INFO *info, const char *parameters)
{
    identity = *info;
    snprintf(device, sizeof device, "%.*s", (int)strcspn(parameters, " "), parameters);
    provider = (DAT_PROVIDER){.device_name = identity.ia_name,
                              .ia_open_func = open_adapter,
                              .ia_query_func = query_adapter,
                              .ia_close_func = close_adapter};
    dat_registry_add_provider(&provider, info);
}

void dat_provider_fini(const DAT_PROVIDER_INFO *info)
{
    dat_registry_remove_provider(&provider, info);
}
