/* A DAPL provider for the real libdat2 whose sends complete at once and move nothing: the fastest there could be. */
#include <dat2/udat.h>

#include <dat2/dat_registry.h>
#include <stdlib.h>

enum { CACHE_LINE = 64 };

/* An adapter, dispatcher or endpoint. libdat2 finds a handle's provider through its first word. */
struct object {
    _Alignas(CACHE_LINE) DAT_PROVIDER *provider;
    struct object *dispatcher; /* an endpoint's */
    DAT_EVENT event;           /* a dispatcher's only one; none while its number is 0 */
};

static DAT_PROVIDER provider;
static DAT_PROVIDER_INFO identity;

static DAT_RETURN create(DAT_HANDLE *handle, struct object *dispatcher)
{
    struct object *object = aligned_alloc(CACHE_LINE, sizeof *object);
    if (!object)
        return DAT_INSUFFICIENT_RESOURCES;
    *object = (struct object){.provider = &provider, .dispatcher = dispatcher};
    *handle = object;
    return DAT_SUCCESS;
}

static DAT_RETURN open_adapter(char *const name, DAT_COUNT length, DAT_EVD_HANDLE *async, DAT_IA_HANDLE *adapter)
{
    (void)name, (void)length, (void)async;
    return create(adapter, NULL);
}

static DAT_RETURN create_dispatcher(DAT_IA_HANDLE adapter, DAT_COUNT length, DAT_CNO_HANDLE cno, DAT_EVD_FLAGS flags,
                                    DAT_EVD_HANDLE *dispatcher)
{
    (void)adapter, (void)length, (void)cno, (void)flags;
    return create(dispatcher, NULL);
}

static DAT_RETURN create_endpoint(DAT_IA_HANDLE adapter, DAT_PZ_HANDLE zone, DAT_EVD_HANDLE receives,
                                  DAT_EVD_HANDLE requests, DAT_EVD_HANDLE connections, const DAT_EP_ATTR *attributes,
                                  DAT_EP_HANDLE *endpoint)
{
    (void)adapter, (void)zone, (void)receives, (void)connections, (void)attributes;
    return create(endpoint, requests);
}

static DAT_RETURN post_send(DAT_EP_HANDLE endpoint, DAT_COUNT segments, DAT_LMR_TRIPLET *vector, DAT_DTO_COOKIE cookie,
                            DAT_COMPLETION_FLAGS flags)
{
    (void)segments, (void)vector, (void)flags;
    struct object *dispatcher = ((struct object *)endpoint)->dispatcher;
    dispatcher->event.event_number = DAT_DTO_COMPLETION_EVENT;
    dispatcher->event.evd_handle = dispatcher;
    dispatcher->event.event_data.dto_completion_event_data =
        (DAT_DTO_COMPLETION_EVENT_DATA){.ep_handle = endpoint, .user_cookie = cookie, .operation = DAT_DTO_SEND};
    return DAT_SUCCESS;
}

static DAT_RETURN dequeue(DAT_EVD_HANDLE handle, DAT_EVENT *event)
{
    struct object *dispatcher = handle;
    if (!dispatcher->event.event_number)
        return DAT_CLASS_ERROR | DAT_QUEUE_EMPTY;
    *event = dispatcher->event;
    dispatcher->event.event_number = 0;
    return DAT_SUCCESS;
}

static DAT_RETURN query_adapter(DAT_IA_HANDLE adapter, DAT_EVD_HANDLE *async, DAT_IA_ATTR_MASK adapter_mask,
                                DAT_IA_ATTR *adapter_attributes, DAT_PROVIDER_ATTR_MASK provider_mask,
                                DAT_PROVIDER_ATTR *provider_attributes)
{
    (void)adapter, (void)async, (void)adapter_mask, (void)adapter_attributes, (void)provider_mask;
    (void)provider_attributes;
    return DAT_CLASS_ERROR | DAT_NOT_IMPLEMENTED;
}

void dat_provider_init(const DAT_PROVIDER_INFO *info, const char *parameters)
{
    (void)parameters;
    identity = *info;
    provider = (DAT_PROVIDER){.device_name = identity.ia_name,
                              .ia_open_func = open_adapter,
                              .ia_query_func = query_adapter,
                              .evd_create_func = create_dispatcher,
                              .evd_dequeue_func = dequeue,
                              .ep_create_func = create_endpoint,
                              .ep_post_send_func = post_send};
    dat_registry_add_provider(&provider, info);
}

void dat_provider_fini(const DAT_PROVIDER_INFO *info)
{
    dat_registry_remove_provider(&provider, info);
}
