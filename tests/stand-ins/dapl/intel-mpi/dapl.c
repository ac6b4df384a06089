/* Like Intel MPI, this opens libdat2 at run time and asks its handle for each function. */
#include "fabric.h"

#include <dat2/udat.h>
#include <dlfcn.h>
#include <netinet/in.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ENTRIES = 256, QUEUE_LENGTH = 16, QUALIFIER = 7069, INCOMING = 0, OUTGOING = 1 };

/* clang-format off */
#define FUNCTIONS(X) \
    X(ia_openv) X(ia_query) X(registry_list_providers) X(pz_create) X(evd_create) X(evd_wait) X(evd_dequeue) \
    X(ep_create) X(lmr_create) X(psp_create) X(cr_accept) X(ep_connect) X(ep_post_send) X(ep_post_recv)
/* clang-format on */
#define MEMBER(name) __typeof__(dat_##name) *name;
static struct {
    FUNCTIONS(MEMBER)
} dat;

static DAT_IA_HANDLE adapter;
static DAT_EP_HANDLE endpoint;
static DAT_EVD_HANDLE completions[2], connections;
static DAT_LMR_CONTEXT key;
static char buffers[2][MAX_MESSAGE];

#define OK(call) MUST(dat.call == DAT_SUCCESS)

static bool open_provider(char *name)
{
    DAT_EVD_HANDLE async = DAT_HANDLE_NULL;
    return dat.ia_openv(name, QUEUE_LENGTH, &async, &adapter, DAT_VERSION_MAJOR, DAT_VERSION_MINOR, DAT_FALSE) ==
           DAT_SUCCESS;
}

static bool open_first_entry(void)
{
    static DAT_PROVIDER_INFO entries[MAX_ENTRIES];
    DAT_PROVIDER_INFO *list[MAX_ENTRIES];
    for (int i = 0; i < MAX_ENTRIES; i++)
        list[i] = &entries[i];
    DAT_COUNT count = 0;
    dat.registry_list_providers(MAX_ENTRIES, &count, list);
    for (int i = 0; i < count; i++)
        if (open_provider(entries[i].ia_name))
            return true;
    return false;
}

static bool open_dapl(void)
{
    void *library = dlopen("libdat2.so.2", RTLD_NOW | RTLD_GLOBAL);
    if (!library)
        return false;
#define LOOK_UP(name) MUST((dat.name = dlsym(library, "dat_" #name)));
    FUNCTIONS(LOOK_UP)
    const char *named = getenv("I_MPI_DAPL_PROVIDER");
    if (!named && !(named = getenv("I_MPI_DAPL_PROVIDER_LIST")))
        return open_first_entry();
    char *names = strdupa(named);
    for (char *name; (name = strsep(&names, ","));)
        if (open_provider(name))
            return true;
    return false;
}

static void post(__typeof__(dat_ep_post_send) *function, int direction, size_t size)
{
    DAT_LMR_TRIPLET segment = {(uintptr_t)buffers[direction], (DAT_SEG_LENGTH)size, key};
    MUST(function(endpoint, 1, &segment, (DAT_DTO_COOKIE){.as_64 = 0}, DAT_COMPLETION_DEFAULT_FLAG) == DAT_SUCCESS);
}

static DAT_EVENT await_connection(DAT_EVENT_NUMBER expected)
{
    DAT_EVENT event;
    DAT_COUNT remaining;
    OK(evd_wait(connections, DAT_TIMEOUT_INFINITE, 1, &event, &remaining));
    MUST(event.event_number == expected);
    return event;
}

static void make_endpoint(void)
{
    DAT_PZ_HANDLE zone;
    DAT_LMR_HANDLE region;
    DAT_RMR_CONTEXT remote_key;
    DAT_VLEN length;
    DAT_VADDR address;
    OK(pz_create(adapter, &zone));
    OK(lmr_create(adapter, DAT_MEM_TYPE_VIRTUAL, (DAT_REGION_DESCRIPTION){.for_va = buffers}, sizeof buffers, zone,
                  DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, &region, &key, &remote_key, &length, &address));
    OK(evd_create(adapter, QUEUE_LENGTH, NULL, DAT_EVD_DTO_FLAG, &completions[INCOMING]));
    OK(evd_create(adapter, QUEUE_LENGTH, NULL, DAT_EVD_DTO_FLAG, &completions[OUTGOING]));
    OK(evd_create(adapter, QUEUE_LENGTH, NULL, DAT_EVD_CR_FLAG | DAT_EVD_CONNECTION_FLAG, &connections));
    OK(ep_create(adapter, zone, completions[INCOMING], completions[OUTGOING], connections, NULL, &endpoint));
    post(dat.ep_post_recv, INCOMING, MAX_MESSAGE);
}

static void connect_ranks(int rank)
{
    make_endpoint();
    DAT_IA_ATTR attributes;
    DAT_PSP_HANDLE service;
    struct sockaddr_in6 theirs;
    OK(ia_query(adapter, NULL, DAT_IA_FIELD_ALL, &attributes, 0, NULL));
    if (rank == 0)
        OK(psp_create(adapter, QUALIFIER, connections, DAT_PSP_CONSUMER_FLAG, &service));
    trade(rank, attributes.ia_address_ptr, &theirs, sizeof theirs);
    if (rank == 0) {
        const DAT_EVENT request = await_connection(DAT_CONNECTION_REQUEST_EVENT);
        OK(cr_accept(request.event_data.cr_arrival_event_data.cr_handle, endpoint, 0, NULL));
    } else {
        OK(ep_connect(endpoint, (DAT_IA_ADDRESS_PTR)&theirs, QUALIFIER, DAT_TIMEOUT_INFINITE, 0, NULL,
                      DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG));
    }
    await_connection(DAT_CONNECTION_EVENT_ESTABLISHED);
}

static size_t await_completion(int direction)
{
    DAT_EVENT event;
    while (dat.evd_dequeue(completions[direction], &event) != DAT_SUCCESS)
        sched_yield();
    MUST(event.event_data.dto_completion_event_data.status == DAT_DTO_SUCCESS);
    return event.event_data.dto_completion_event_data.transfered_length;
}

static void send_message(const void *message, size_t size)
{
    memcpy(buffers[OUTGOING], message, size);
    post(dat.ep_post_send, OUTGOING, size);
    await_completion(OUTGOING);
}

static size_t receive_message(void *message)
{
    const size_t size = await_completion(INCOMING);
    memcpy(message, buffers[INCOMING], size);
    post(dat.ep_post_recv, INCOMING, MAX_MESSAGE);
    return size;
}

const struct fabric dapl_fabric = {"dapl", open_dapl, connect_ranks, send_message, receive_message};
