/* Endpoints, addresses, registrations and requests that come and go. */
#include "../libfabric/pair.h"
#include "churn.h"

static struct pair pair;
static char outgoing[8], incoming[8];

/* A new context each time, as from an allocator that is slow to reuse memory. */
static struct fi_context2 *new_context(void)
{
    static struct fi_context2 contexts[1 << 16];
    static size_t used;
    return &contexts[used++ % (sizeof contexts / sizeof *contexts)];
}

static void receive(void *context)
{
    POST(&pair, fi_trecv(pair.b.receiver, incoming, sizeof incoming, NULL, FI_ADDR_UNSPEC, TAG, 0, context));
}

static void completed(void)
{
    receive(new_context());
    POST(&pair, fi_tsend(pair.a.sender, outgoing, sizeof outgoing, NULL, pair.b.address, TAG, new_context()));
    await(&pair, 1, 1);
}

static void injected(void)
{
    receive(new_context());
    POST(&pair, fi_tinject(pair.a.sender, outgoing, sizeof outgoing, pair.b.address, TAG));
    await(&pair, 0, 1);
}

static void cancelled(void)
{
    void *context = new_context();
    receive(context);
    CHECK(fi_cancel(&pair.b.receiver->fid, context));
    await(&pair, 0, 1);
}

static void registered(void)
{
    struct fid_mr *region;
    CHECK(fi_mr_reg(pair.domain, incoming, sizeof incoming, FI_RECV, 0, 0, 0, &region, NULL));
    CHECK(fi_close(&region->fid));
}

/* With a receive still posted. The queue and the rest stay. */
static void endpoint(void)
{
    struct fid_ep *extra;
    CHECK(fi_endpoint(pair.domain, pair.info, &extra, NULL));
    CHECK(fi_ep_bind(extra, &pair.addresses->fid, 0));
    CHECK(fi_ep_bind(extra, &pair.b.queue->fid, FI_TRANSMIT | FI_RECV));
    CHECK(fi_enable(extra));
    for (int i = 0; i < 16; i++)
        CHECK(fi_trecv(extra, incoming, sizeof incoming, NULL, FI_ADDR_UNSPEC, TAG, 0, new_context()));
    CHECK(fi_close(&extra->fid));
    while (fi_cq_readerr(pair.b.queue, &(struct fi_cq_err_entry){0}, 0) == 1)
        continue;
}

static void everything(void)
{
    pair_close(&pair);
    pair = (struct pair){0};
    pair_open(&pair);
    completed();
}

int main(void)
{
    pair_open(&pair);
    CHURN(completed, 20000);
    CHURN(injected, 20000);
    CHURN(cancelled, 20000);
    CHURN(registered, 20000);
    CHURN(endpoint, 50);
    CHURN(everything, 20);
    pair_close(&pair);
    return 0;
}
