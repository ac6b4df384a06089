/* verbs_user fork | verbs_user pairs COUNT: registers memory on the first device, then forks or makes queue pairs. */
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char buffer[1 << 16];

int main(int argc, char **argv)
{
    struct ibv_context *context = ibv_open_device(ibv_get_device_list(NULL)[0]);
    struct ibv_device_attr limits;
    ibv_query_device(context, &limits);
    struct ibv_pd *domain = ibv_alloc_pd(context);
    if (!ibv_reg_mr(domain, buffer, sizeof buffer, IBV_ACCESS_LOCAL_WRITE))
        return 2;
    if (argc == 2) {
        if (fork() == 0)
            _exit(0);
        return wait(NULL) < 0;
    }
    struct ibv_cq *queue = ibv_create_cq(context, 1, NULL, NULL, 0);
    struct ibv_qp_init_attr wanted = {
        .send_cq = queue, .recv_cq = queue, .cap = {1, 1, 1, 1, 0}, .qp_type = IBV_QPT_RC};
    for (long made = 0; made < strtol(argv[2], NULL, 10); made++)
        if (!ibv_create_qp(domain, &wanted))
            return 1;
    return 0;
}
