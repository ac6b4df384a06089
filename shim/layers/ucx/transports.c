#include "layers/ucx/transports.h"

#include "layers/ucx/direct.h"
#include "layers/ucx/ucx.h"
#include "record/facts.h"

#include <string.h>
#include <uct/api/uct.h>

enum { ADDRESS_SIZE = 256, MAX_OWN_ADDRESSES = 64 };

struct device_address {
    size_t length;
    unsigned char bytes[ADDRESS_SIZE];
};

static struct ft_op md_open_op = FT_OP(UCX, OPEN, "uct_md_open");
static struct ft_op resources_op = FT_OP(UCX, DISCOVER, "uct_md_query_tl_resources");
static struct ft_op iface_open_op = FT_OP(UCX, OPEN, "uct_iface_open");
static struct ft_op ep_create_op = FT_OP(UCX, CONNECT, "uct_ep_create");

static struct device_address own_addresses[MAX_OWN_ADDRESSES];
static atomic_uint own_address_count;
static struct ft_lock own_addresses_lock;
static FT_THREAD_LOCAL int32_t connected_host;

/* Stops at the first difference, since the other address's length is not known. */
static bool starts_with(const unsigned char *other, const struct device_address *own)
{
    for (size_t i = 0; i < own->length; i++)
        if (other[i] != own->bytes[i])
            return false;
    return true;
}

static bool is_own_address(const void *address)
{
    const unsigned count = atomic_load(&own_address_count);
    for (unsigned i = 0; i < count; i++)
        if (starts_with(address, &own_addresses[i]))
            return true;
    return false;
}

/* The struct that holds an address's length changes between releases, so see how much of two buffers is written. */
static void remember_own_address(uct_iface_h iface)
{
    __typeof__(uct_iface_get_device_address) *get = ft_lookup(&ft_uct, "uct_iface_get_device_address", NULL);
    struct device_address address = {0};
    unsigned char again[ADDRESS_SIZE];
    memset(again, UINT8_MAX, sizeof again);
    if (!get || get(iface, (uct_device_addr_t *)address.bytes) != UCS_OK ||
        get(iface, (uct_device_addr_t *)again) != UCS_OK)
        return;
    while (address.length < ADDRESS_SIZE && address.bytes[address.length] == again[address.length])
        address.length++;

    ft_lock(&own_addresses_lock);
    const unsigned count = atomic_load(&own_address_count);
    if (address.length && count < MAX_OWN_ADDRESSES && !is_own_address(address.bytes)) {
        own_addresses[count] = address;
        atomic_store(&own_address_count, count + 1);
    }
    ft_unlock(&own_addresses_lock);
}

void ft_ucx_watch_connections(void)
{
    connected_host = FT_PEER_NONE;
}

int32_t ft_ucx_connected_host(void)
{
    return connected_host;
}

FT_INTERPOSE(ft_uct, uct_md_open);
FT_EXPORT ucs_status_t uct_md_open(uct_component_h component, const char *md_name, const uct_md_config_t *config,
                                   uct_md_h *md_p)
{
    struct ft_call call;
    if (!ft_call_open(&call, &md_open_op, FT_CALLER))
        return FT_NEXT(uct_md_open)(component, md_name, config, md_p);
    ft_ucx_capture_log();
    ft_detail_text(&call.details, "domain", md_name);
    ft_call_enter(&call);
    return ft_ucx_leave(&call, FT_NEXT(uct_md_open)(component, md_name, config, md_p));
}

FT_INTERPOSE(ft_uct, uct_md_query_tl_resources);
FT_EXPORT ucs_status_t uct_md_query_tl_resources(uct_md_h md, uct_tl_resource_desc_t **resources_p,
                                                 unsigned *num_resources_p)
{
    static const char *const types[] = {"net", "shm", "acc", "self"};
    struct ft_call call;
    if (!ft_call_open(&call, &resources_op, FT_CALLER))
        return FT_NEXT(uct_md_query_tl_resources)(md, resources_p, num_resources_p);
    ft_call_enter(&call);
    const ucs_status_t status = FT_NEXT(uct_md_query_tl_resources)(md, resources_p, num_resources_p);
    for (unsigned i = 0; status == UCS_OK && i < *num_resources_p; i++) {
        const uct_tl_resource_desc_t *resource = &(*resources_p)[i];
        char name[UCT_TL_NAME_MAX + UCT_DEVICE_NAME_MAX + 2];
        snprintf(name, sizeof name, "%.*s/%.*s", UCT_TL_NAME_MAX, resource->tl_name, UCT_DEVICE_NAME_MAX,
                 resource->dev_name);
        ft_fact_value("ucx-resource", name, "%s",
                      resource->dev_type < FT_COUNT(types) ? types[resource->dev_type] : "");
    }
    return ft_ucx_leave(&call, status);
}

FT_INTERPOSE(ft_uct, uct_iface_open);
FT_EXPORT ucs_status_t uct_iface_open(uct_md_h md, uct_worker_h worker, const uct_iface_params_t *params,
                                      const uct_iface_config_t *config, uct_iface_h *iface_p)
{
    /* Programs often leave the device's bit out of the mask. UCP leaves it out only where there is no device. */
    const bool under_ucp = ft_inside(FT_LAYER_UCX);
    const uint64_t naming = UCT_IFACE_PARAM_FIELD_OPEN_MODE | (under_ucp ? UCT_IFACE_PARAM_FIELD_DEVICE : 0);
    const bool on_device =
        params && (params->field_mask & naming) == naming && params->open_mode & UCT_IFACE_OPEN_MODE_DEVICE;
    struct ft_call call;
    if (!on_device || !ft_call_open(&call, &iface_open_op, FT_CALLER))
        return FT_NEXT(uct_iface_open)(md, worker, params, config, iface_p);
    ft_detail_text(&call.details, "transport", params->mode.device.tl_name);
    ft_detail_text(&call.details, "device", params->mode.device.dev_name);
    ft_call_enter(&call);
    const ucs_status_t status = FT_NEXT(uct_iface_open)(md, worker, params, config, iface_p);
    if (status == UCS_OK)
        remember_own_address(*iface_p);
    if (status == UCS_OK && !under_ucp)
        ft_uct_trace_sends(*iface_p, params->mode.device.tl_name, params->mode.device.dev_name);
    return ft_ucx_leave(&call, status);
}

FT_INTERPOSE(ft_uct, uct_ep_create);
FT_EXPORT ucs_status_t uct_ep_create(const uct_ep_params_t *params, uct_ep_h *ep_p)
{
    struct ft_call call;
    if (!params || !ft_call_open(&call, &ep_create_op, FT_CALLER))
        return FT_NEXT(uct_ep_create)(params, ep_p);
    /* One foreign address settles it: hosts may well share the address of a bridge. */
    if (params->field_mask & UCT_EP_PARAM_FIELD_DEV_ADDR && params->dev_addr && connected_host != FT_PEER_OTHER_HOST)
        connected_host = is_own_address(params->dev_addr) ? FT_PEER_THIS_HOST : FT_PEER_OTHER_HOST;
    ft_call_enter(&call);
    return ft_ucx_leave(&call, FT_NEXT(uct_ep_create)(params, ep_p));
}
