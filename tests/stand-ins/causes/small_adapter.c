/* Preloaded after the shim, it makes the guest's device one with few queue pairs, under a kernel older than 5.12. */
#include <dlfcn.h>
#include <errno.h>
#include <infiniband/verbs.h>

enum { QUEUE_PAIRS = 32 };

#define REAL(name) ((__typeof__(name) *)dlvsym(RTLD_NEXT, #name, "IBVERBS_1.1"))

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *limits)
{
    const int error = REAL(ibv_query_device)(context, limits);
    limits->max_qp = QUEUE_PAIRS;
    return error;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *domain, struct ibv_qp_init_attr *wanted)
{
    static int made;
    if (made++ < QUEUE_PAIRS)
        return REAL(ibv_create_qp)(domain, wanted);
    errno = ENOMEM;
    return NULL;
}

/* Without RDMA netlink, libibverbs cannot learn that the kernel copies pinned pages. */
int nl_connect(void *socket, int protocol)
{
    (void)socket;
    (void)protocol;
    return -1;
}
