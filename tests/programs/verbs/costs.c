/* Prints the nanoseconds that one step takes, in the fastest of many short rounds. */
#include "connection.h"

#include <time.h>

enum { ROUNDS = 200, STEPS = 5000 };

static double now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void read_counter(void)
{
#if defined(__x86_64__)
    __asm__ volatile("rdtsc" ::: "rax", "rdx");
#else
    __asm__ volatile("mrs x0, cntvct_el0" ::: "x0");
#endif
}

#define MEASURE(name, step)                               \
    do {                                                  \
        double best = 1e18;                               \
        for (int round = 0; round < ROUNDS; round++) {    \
            const double start = now_ns();                \
            for (int i = 0; i < STEPS; i++) {             \
                step;                                     \
            }                                             \
            const double ns = (now_ns() - start) / STEPS; \
            best = ns < best ? ns : best;                 \
        }                                                 \
        printf("%s %.2f\n", name, best);                  \
    } while (0)

int main(void)
{
    struct ibv_context *context = open_first_device();
    struct ibv_cq *cq = ibv_create_cq(context, DEPTH, NULL, NULL, 0);
    struct ibv_qp *qp = connect_qp(ibv_alloc_pd(context), cq, NULL);
    struct ibv_wc completion;
    MEASURE("clock", now_ns());
    MEASURE("counter", read_counter());
    MEASURE("empty", ibv_poll_cq(cq, 1, &completion));
    MEASURE("message", post(qp, IBV_WR_RDMA_WRITE, 8, IBV_SEND_SIGNALED); await(cq));
    return 0;
}
