/* Registers buffers with verbs in a loop and prints how long that took: register same|fresh. */
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ROUNDS = 200, PAGE_BYTES = 4096, BUFFER_BYTES = 32 << 20 };

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

int main(int argc, char **argv)
{
    const int fresh = argc > 1 && strcmp(argv[1], "fresh") == 0;
    struct ibv_device **devices = ibv_get_device_list(NULL);
    struct ibv_pd *domain = ibv_alloc_pd(ibv_open_device(devices[0]));
    char *memory = calloc(1, BUFFER_BYTES + ROUNDS * PAGE_BYTES);
    long planted_ns = 0;
    int status = EXIT_SUCCESS;
    for (long round = 0; round < ROUNDS && status == EXIT_SUCCESS; round++) {
        const long start_ns = now_ns();
        struct ibv_mr *region =
            ibv_reg_mr(domain, memory + (fresh ? round * PAGE_BYTES : 0), BUFFER_BYTES, IBV_ACCESS_LOCAL_WRITE);
        if (!region || ibv_dereg_mr(region) != 0)
            status = EXIT_FAILURE;
        planted_ns += now_ns() - start_ns;
    }
    printf("rank 0 planted %ld\n", planted_ns);
    free(memory);
    return status;
}
