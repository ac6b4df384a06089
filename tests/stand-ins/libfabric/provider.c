/*
 * A provider plug-in for the real libfabric, in place of hardware: tagged messages between the endpoints of one
 * process, which pass for different hosts. Compile with -DPROVIDER='"efa"' or '"cxi"'. Its tables have one entry more
 * than the headers know, and the domain's is read-only. The environment scripts it:
 *
 *     STAND_IN_DOMAIN_ERROR=N    fi_domain fails with this errno
 *     STAND_IN_SEND_ERROR=N,V    sends complete with this errno and vendor code
 *     STAND_IN_SILENT=1          receives are accepted and forgotten, if another is waiting
 */
#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>
#include <rdma/providers/fi_log.h>
#include <rdma/providers/fi_prov.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef PROVIDER
#define PROVIDER "efa"
#endif

enum { MAX_ENDPOINTS = 16, QUEUE_SIZE = 64, NEWER_RESULT = 42 };

/* EFA's raw address. */
struct address {
    uint8_t gid[16];
    uint16_t queue_pair, padding;
    uint32_t key;
    void *reserved;
};

struct queue {
    struct fid_cq fid;
    struct fi_cq_err_entry entries[QUEUE_SIZE];
    size_t first, end;
};

struct endpoint {
    struct fid_ep fid;
    struct queue *queue;
    void *waiting; /* the context of the receive */
    uint16_t number;
};

static struct endpoint *endpoints[MAX_ENDPOINTS];
static uint16_t endpoint_count;

static struct address address_of(uint16_t number)
{
    return (struct address){.gid = {0xfe, 0x80, [15] = (uint8_t)(number + 1)}, .queue_pair = number};
}

static int newer_entry(void)
{
    return NEWER_RESULT;
}

static int close_object(struct fid *fid)
{
    free(fid);
    return 0;
}

static int bind_object(struct fid *fid, struct fid *other, uint64_t flags)
{
    (void)flags;
    if (other->fclass == FI_CLASS_CQ)
        ((struct endpoint *)fid)->queue = (struct queue *)other;
    return 0;
}

static int control_object(struct fid *fid, int command, void *argument)
{
    (void)fid, (void)argument;
    return command == FI_ENABLE ? 0 : -FI_ENOSYS;
}

static void *new_object(size_t size, size_t class)
{
    static struct fi_ops ops = {sizeof ops, .close = close_object, .bind = bind_object, .control = control_object};
    struct fid *fid = calloc(1, size);
    *fid = (struct fid){.fclass = class, .ops = &ops};
    return fid;
}

static void complete(struct queue *queue, struct fi_cq_err_entry entry)
{
    queue->entries[queue->end++ % QUEUE_SIZE] = entry;
}

static ssize_t read_queue(struct fid_cq *fid, void *entries, size_t count)
{
    struct queue *queue = (struct queue *)fid;
    if (queue->first == queue->end || !count)
        return -FI_EAGAIN;
    if (queue->entries[queue->first % QUEUE_SIZE].err)
        return -FI_EAVAIL;
    memcpy(entries, &queue->entries[queue->first++ % QUEUE_SIZE], sizeof(struct fi_cq_tagged_entry));
    return 1;
}

static ssize_t read_error(struct fid_cq *fid, struct fi_cq_err_entry *entry, uint64_t flags)
{
    (void)flags;
    struct queue *queue = (struct queue *)fid;
    *entry = queue->entries[queue->first++ % QUEUE_SIZE];
    return 1;
}

static const char *describe_error(struct fid_cq *fid, int code, const void *data, char *text, size_t size)
{
    (void)fid, (void)data;
    snprintf(text, size, "stand-in status %d", code);
    return text;
}

static int open_queue(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **fid, void *context)
{
    static struct fi_ops_cq ops = {sizeof ops, .read = read_queue, .readerr = read_error, .strerror = describe_error};
    (void)domain, (void)attr, (void)context;
    *fid = new_object(sizeof(struct queue), FI_CLASS_CQ);
    (*fid)->ops = &ops;
    return 0;
}

static ssize_t receive(struct fid_ep *fid, void *buffer, size_t size, void *region, fi_addr_t source, uint64_t tag,
                       uint64_t ignore, void *context)
{
    (void)buffer, (void)size, (void)region, (void)source, (void)tag, (void)ignore;
    struct endpoint *endpoint = (struct endpoint *)fid;
    if (endpoint->waiting)
        return getenv("STAND_IN_SILENT") ? 0 : -FI_EAGAIN;
    endpoint->waiting = context;
    return 0;
}

static ssize_t send_to(struct fid_ep *fid, const void *buffer, size_t size, void *region, fi_addr_t destination,
                       uint64_t tag, void *context)
{
    (void)buffer, (void)region, (void)tag;
    struct endpoint *peer = endpoints[destination];
    struct fi_cq_err_entry entry = {.op_context = context, .flags = FI_SEND | FI_TAGGED};
    const char *error = getenv("STAND_IN_SEND_ERROR");
    if (error)
        sscanf(error, "%d,%d", &entry.err, &entry.prov_errno);
    complete(((struct endpoint *)fid)->queue, entry);
    if (peer->waiting && !error)
        complete(peer->queue, (struct fi_cq_err_entry){peer->waiting, FI_RECV | FI_TAGGED, .len = size});
    peer->waiting = NULL;
    return 0;
}

static int get_name(fid_t fid, void *name, size_t *size)
{
    *(struct address *)name = address_of(((struct endpoint *)fid)->number);
    *size = sizeof(struct address);
    return 0;
}

static int open_endpoint(struct fid_domain *domain, struct fi_info *info, struct fid_ep **fid, void *context)
{
    static struct fi_ops_cm cm = {sizeof cm, .getname = get_name};
    static struct {
        struct fi_ops_tagged known;
        int (*newer)(void);
    } tagged = {{sizeof tagged, .recv = receive, .send = send_to}, newer_entry};
    (void)domain, (void)info, (void)context;
    struct endpoint *endpoint = new_object(sizeof *endpoint, FI_CLASS_EP);
    endpoint->fid.cm = &cm;
    endpoint->fid.tagged = &tagged.known;
    endpoint->number = endpoint_count++;
    endpoints[endpoint->number] = endpoint;
    *fid = &endpoint->fid;
    return 0;
}

static int insert(struct fid_av *fid, const void *names, size_t count, fi_addr_t *numbers, uint64_t flags,
                  void *context)
{
    (void)fid, (void)flags, (void)context;
    for (size_t i = 0; i < count; i++)
        numbers[i] = ((const struct address *)names)[i].queue_pair;
    return (int)count;
}

static int open_addresses(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **fid, void *context)
{
    static struct fi_ops_av ops = {sizeof ops, .insert = insert};
    (void)domain, (void)attr, (void)context;
    *fid = new_object(sizeof **fid, FI_CLASS_AV);
    (*fid)->ops = &ops;
    return 0;
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **fid, void *context)
{
    static const struct {
        struct fi_ops_domain known;
        int (*newer)(void);
    } ops = {{sizeof ops, .av_open = open_addresses, .cq_open = open_queue, .endpoint = open_endpoint}, newer_entry};
    (void)fabric, (void)info, (void)context;
    const char *error = getenv("STAND_IN_DOMAIN_ERROR");
    if (error)
        return -atoi(error);
    *fid = new_object(sizeof **fid, FI_CLASS_DOMAIN);
    (*fid)->ops = (struct fi_ops_domain *)&ops.known;
    return 0;
}

static int open_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fid, void *context)
{
    static struct fi_ops_fabric ops = {sizeof ops, .domain = open_domain};
    (void)attr, (void)context;
    *fid = new_object(sizeof **fid, FI_CLASS_FABRIC);
    (*fid)->ops = &ops;
    return 0;
}

static struct fi_info *new_offer(const char *fabric, const char *domain, struct fi_info *next)
{
    struct fi_info *info = fi_allocinfo();
    info->next = next;
    info->caps = FI_TAGGED;
    info->ep_attr->type = FI_EP_RDM;
    info->fabric_attr->name = strdup(fabric);
    info->domain_attr->name = strdup(domain);
    info->src_addrlen = sizeof(struct address);
    info->src_addr = malloc(info->src_addrlen);
    *(struct address *)info->src_addr = address_of(0);
    return info;
}

static struct fi_provider provider;

static int get_info(uint32_t version, const char *node, const char *service, uint64_t flags,
                    const struct fi_info *hints, struct fi_info **info)
{
    (void)version, (void)node, (void)service, (void)flags;
    if (hints && (hints->ep_attr->type != FI_EP_RDM || (hints->caps & ~FI_TAGGED))) {
        FI_INFO(&provider, FI_LOG_CORE, "only tagged messages on reliable endpoints\n");
        return -FI_ENODATA;
    }
    if (strcmp(PROVIDER, "efa") == 0)
        *info = new_offer("efa-direct", "rdmap0s6-rdm", new_offer("efa", "rdmap0s6-rdm", NULL));
    else
        *info = new_offer(PROVIDER, PROVIDER "0", NULL);
    return 0;
}

FI_EXT_INI;
FI_EXT_INI
{
    provider = (struct fi_provider){.version = FI_VERSION(1, 0),
                                    .fi_version = FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION),
                                    .name = PROVIDER,
                                    .getinfo = get_info,
                                    .fabric = open_fabric};
    return &provider;
}
