/* speed BYTES THREADS safe|domain: prints the nanoseconds that a message takes, in the best of many rounds.
 */
#include "pair.h"

#include <pthread.h>

enum { ROUNDS = 5000, ROUND_BYTES = 1 << 20, ROUND_MESSAGES = 200, MAX_THREADS = 64 };

static size_t size;
static enum fi_threading threading;
static pthread_barrier_t ready;

struct worker {
    pthread_t thread;
    struct pair pair;
    double best_ns;
};

/* A message is two posts, and the polls that bring both completions. */
static void *measure(void *argument)
{
    struct worker *worker = argument;
    struct pair *pair = &worker->pair;
    char *outgoing = calloc(1, size), *incoming = calloc(1, size);
    struct fi_context2 sent, received;
    const size_t messages = size * ROUND_MESSAGES > ROUND_BYTES ? ROUND_BYTES / size : ROUND_MESSAGES;
    pthread_barrier_wait(&ready);
    for (int round = 0; round < ROUNDS; round++) {
        const uint64_t start = now_ns();
        for (size_t i = 0; i < messages; i++) {
            POST(pair, fi_trecv(pair->b.receiver, incoming, size, NULL, FI_ADDR_UNSPEC, TAG, 0, &received));
            POST(pair, fi_tsend(pair->a.sender, outgoing, size, NULL, pair->b.address, TAG, &sent));
            await(pair, 1, 1);
        }
        const double ns = (double)(now_ns() - start) / (double)messages;
        if (!round || ns < worker->best_ns)
            worker->best_ns = ns;
    }
    free(outgoing);
    free(incoming);
    return NULL;
}

int main(int argc, char **argv)
{
    static struct worker workers[MAX_THREADS];
    const int count = argc == 4 ? atoi(argv[2]) : 0;
    if (count < 1 || count > MAX_THREADS)
        return 2;
    size = (size_t)atol(argv[1]);
    threading = strcmp(argv[3], "safe") == 0 ? FI_THREAD_SAFE : FI_THREAD_DOMAIN;
    pthread_barrier_init(&ready, NULL, (unsigned)count);
    for (int i = 0; i < count; i++) {
        workers[i].pair.threading = threading;
        pair_open(&workers[i].pair);
        pthread_create(&workers[i].thread, NULL, measure, &workers[i]);
    }
    double total_ns = 0;
    for (int i = 0; i < count; i++) {
        pthread_join(workers[i].thread, NULL);
        total_ns += workers[i].best_ns;
        pair_close(&workers[i].pair);
    }
    printf("%.1f\n", total_ns / count);
    return 0;
}
