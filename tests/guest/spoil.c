/* Preloaded into verbs programs to provoke faults that their options cannot: RETRY, MTU or RKEY selects one. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stdlib.h>

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
    if (getenv("RETRY")) {
        attr->retry_cnt = 1;
        attr->rnr_retry = 1;
    }
    if (getenv("MTU"))
        attr->path_mtu = IBV_MTU_512;
    return NEXT(ibv_modify_qp)(qp, attr, attr_mask);
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, unsigned int access)
{
    struct ibv_mr *region = NEXT(ibv_reg_mr_iova2)(pd, addr, length, iova, access);
    if (region && getenv("RKEY"))
        region->rkey ^= 1;
    return region;
}
