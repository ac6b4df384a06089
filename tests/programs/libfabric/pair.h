/* Two endpoints of one process that can reach each other, for the provider that the environment picks. */
#ifndef PAIR_H
#define PAIR_H

#include <rdma/fabric.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { NAME_SIZE = 256, TAG = 7, MILLISECOND = 1000000 };

#define CHECK(call) check((long)(call), #call)

static inline long check(long result, const char *call)
{
    if (result < 0) {
        fprintf(stderr, "%s: %ld\n", call, result);
        exit(1);
    }
    return result;
}

struct side {
    struct fid_ep *endpoint; /* with FI_NAMED_RX_CTX, the scalable one */
    struct fid_ep *sender, *receiver;
    struct fid_cq *queue;
    fi_addr_t address;
    long completed, failed;
};

struct pair {
    /* Set before pair_open; zero gives the default. */
    uint64_t caps, bind_flags;
    enum fi_cq_format format;
    enum fi_threading threading;
    size_t least_room; /* at which a multi-receive buffer is handed back */
    bool shared_receiver, counted;

    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *addresses;
    struct fid_cntr *counter; /* of a's sends */
    struct side a, b;
    long refusals;
};

static inline uint64_t now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000 * MILLISECOND + (uint64_t)time.tv_nsec;
}

static inline void set_least_room(const struct pair *pair, const struct side *side)
{
    if (pair->least_room)
        CHECK(
            fi_setopt(&side->receiver->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &pair->least_room, sizeof(size_t)));
}

static inline void open_side(struct pair *pair, struct side *side)
{
    struct fi_cq_attr queue_attr = {.format = pair->format ? pair->format : FI_CQ_FORMAT_TAGGED};
    CHECK(fi_cq_open(pair->domain, &queue_attr, &side->queue, NULL));
    const bool scalable = pair->caps & FI_NAMED_RX_CTX;
    if (scalable) {
        CHECK(fi_scalable_ep(pair->domain, pair->info, &side->endpoint, NULL));
        CHECK(fi_tx_context(side->endpoint, 0, NULL, &side->sender, NULL));
        CHECK(fi_rx_context(side->endpoint, 0, NULL, &side->receiver, NULL));
    } else {
        CHECK(fi_endpoint(pair->domain, pair->info, &side->endpoint, NULL));
        side->sender = side->receiver = side->endpoint;
    }
    CHECK(fi_ep_bind(side->endpoint, &pair->addresses->fid, 0));
    CHECK(fi_ep_bind(side->sender, &side->queue->fid, FI_TRANSMIT | pair->bind_flags));
    CHECK(fi_ep_bind(side->receiver, &side->queue->fid, FI_RECV));
    if (pair->shared_receiver) {
        CHECK(fi_srx_context(pair->domain, pair->info->rx_attr, &side->receiver, NULL));
        CHECK(fi_ep_bind(side->endpoint, &side->receiver->fid, 0));
    }
    if (pair->counted && side == &pair->a) {
        CHECK(fi_cntr_open(pair->domain, &(struct fi_cntr_attr){.wait_obj = FI_WAIT_NONE}, &pair->counter, NULL));
        CHECK(fi_ep_bind(side->sender, &pair->counter->fid, FI_SEND));
    }
    /* libfabric 2 reads this option when the endpoint is enabled; 1.17's shm crashes if it comes before that. */
    const bool option_first = FI_MAJOR(fi_version()) > 1;
    if (option_first)
        set_least_room(pair, side);
    if (scalable) {
        CHECK(fi_enable(side->sender));
        CHECK(fi_enable(side->receiver));
    }
    CHECK(fi_enable(side->endpoint));
    if (!option_first)
        set_least_room(pair, side);

    char name[NAME_SIZE] = "";
    size_t size = sizeof name;
    CHECK(fi_getname(&side->endpoint->fid, name, &size));
    CHECK(fi_av_insert(pair->addresses, name, 1, &side->address, 0, NULL) - 1);
}

/* Like an MPI, it goes on to the next offer if a domain does not open. PAIR_TAKE names a provider or fabric to take. */
static inline void open_domain(struct pair *pair, struct fi_info *offers)
{
    const char *take = getenv("PAIR_TAKE");
    for (pair->info = offers; pair->info; pair->info = pair->info->next) {
        const struct fi_fabric_attr *attr = pair->info->fabric_attr;
        if (take && strcmp(take, strcmp(attr->prov_name, "efa") ? attr->prov_name : attr->name) != 0)
            continue;
        CHECK(fi_fabric(pair->info->fabric_attr, &pair->fabric, NULL));
        if (!fi_domain(pair->fabric, pair->info, &pair->domain, NULL))
            return;
        fi_close(&pair->fabric->fid);
    }
    check(-FI_ENODEV, "no domain opens");
}

static inline void pair_open(struct pair *pair)
{
    struct fi_info *hints = fi_allocinfo(), *offers;
    hints->caps = pair->caps ? pair->caps : FI_TAGGED;
    hints->mode = FI_CONTEXT;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->threading = pair->threading;
    hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
    if (pair->shared_receiver)
        hints->ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT;
    CHECK(fi_getinfo(FI_VERSION(1, 9), NULL, NULL, 0, hints, &offers));
    fi_freeinfo(hints);
    open_domain(pair, offers);
    CHECK(fi_av_open(pair->domain, &(struct fi_av_attr){.type = FI_AV_MAP}, &pair->addresses, NULL));
    open_side(pair, &pair->a);
    open_side(pair, &pair->b);
}

static inline void poll_side(struct side *side)
{
    struct fi_cq_tagged_entry entry;
    const ssize_t result = fi_cq_read(side->queue, &entry, 1);
    if (result == -FI_EAVAIL) {
        CHECK(fi_cq_readerr(side->queue, &(struct fi_cq_err_entry){0}, 0));
        side->failed++;
    }
    if (result == 1 || result == -FI_EAVAIL)
        side->completed++;
    else if (result != -FI_EAGAIN)
        CHECK(result);
}

/* Waits for so many more completions, good or bad, on each side. */
static inline void await(struct pair *pair, long on_a, long on_b)
{
    while (pair->a.completed < on_a || pair->b.completed < on_b) {
        poll_side(&pair->a);
        poll_side(&pair->b);
    }
    pair->a.completed -= on_a;
    pair->b.completed -= on_b;
}

static inline bool is_refused(struct pair *pair, long result, const char *call)
{
    if (result != -FI_EAGAIN)
        return check(result, call) < 0;
    pair->refusals++;
    poll_side(&pair->a);
    poll_side(&pair->b);
    return true;
}

/* Posts, and again for as long as the provider pushes back. */
#define POST(pair, call)                  \
    while (is_refused(pair, call, #call)) \
    continue

static inline void pair_close(struct pair *pair)
{
    struct side *sides[] = {&pair->a, &pair->b};
    for (size_t i = 0; i < 2; i++) {
        if (pair->caps & FI_NAMED_RX_CTX) {
            CHECK(fi_close(&sides[i]->sender->fid));
            CHECK(fi_close(&sides[i]->receiver->fid));
        }
        CHECK(fi_close(&sides[i]->endpoint->fid));
        if (pair->shared_receiver)
            CHECK(fi_close(&sides[i]->receiver->fid));
        CHECK(fi_close(&sides[i]->queue->fid));
    }
    if (pair->counter)
        CHECK(fi_close(&pair->counter->fid));
    CHECK(fi_close(&pair->addresses->fid));
    CHECK(fi_close(&pair->domain->fid));
    CHECK(fi_close(&pair->fabric->fid));
}

#endif
