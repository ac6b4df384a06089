/* Requests, endpoints and workers that come and go. */
#include "../ucx/pair.h"
#include "churn.h"

static const ucp_request_param_t plain = {0};
static ucp_context_h context;
static struct pair pair;
static char outgoing[8], incoming[8];

static void *receive(void)
{
    return ucp_tag_recv_nbx(pair.receiver, incoming, sizeof incoming, 0, 0, &plain);
}

static void completed(void)
{
    void *request = receive();
    OK(finish(&pair, ucp_tag_send_sync_nbx(pair.ep, outgoing, sizeof outgoing, 0, &plain)));
    OK(finish(&pair, request));
}

static void cancelled(void)
{
    void *request = receive();
    ucp_request_cancel(pair.receiver, request);
    CHECK(finish(&pair, request) == UCS_ERR_CANCELED);
}

static void freed_while_pending(void)
{
    ucp_request_free(ucp_tag_send_sync_nbx(pair.ep, outgoing, sizeof outgoing, 0, &plain));
    OK(finish(&pair, receive()));
}

static void mapped(void)
{
    const ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                         .address = incoming,
                                         .length = sizeof incoming};
    ucp_mem_h memory;
    OK(ucp_mem_map(context, &params, &memory));
    OK(ucp_mem_unmap(context, memory));
}

static void endpoint(void)
{
    OK(finish(&pair, ucp_ep_close_nbx(pair.ep, &plain)));
    pair.ep = connect_workers(pair.sender, pair.receiver, (ucp_ep_params_t){0});
    completed();
}

/* With their endpoints open. */
static void workers(void)
{
    ucp_worker_destroy(pair.sender);
    ucp_worker_destroy(pair.receiver);
    pair = open_pair(context, UCS_THREAD_MODE_SINGLE);
    completed();
}

int main(void)
{
    context = open_context(UCP_FEATURE_TAG);
    pair = open_pair(context, UCS_THREAD_MODE_SINGLE);
    CHURN(completed, 20000);
    CHURN(cancelled, 20000);
    CHURN(freed_while_pending, 20000);
    CHURN(mapped, 5000);
    CHURN(endpoint, 200);
    CHURN(workers, 50);
    return 0;
}
