/* Makes a real device refuse UD queue pairs, as Azure's MANA does. */
#include <dlfcn.h>
#include <errno.h>
#include <infiniband/verbs.h>

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attributes)
{
    if (attributes->qp_type == IBV_QPT_UD) {
        errno = EOPNOTSUPP;
        return NULL;
    }
    return ((__typeof__(ibv_create_qp) *)dlsym(RTLD_NEXT, "ibv_create_qp"))(pd, attributes);
}
