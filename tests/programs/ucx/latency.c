/*
 * latency THREADS BYTES MESSAGES: prints the nanoseconds a tagged message takes, in the best of many batches. With two
 * threads, each has a worker and they bounce the message; one thread sends to itself, with no wait to hide costs in.
 */
#include "pair.h"

#include <pthread.h>
#include <time.h>

enum { BATCHES = 40 };

struct side {
    struct pair pair;
    ucp_worker_h listener;
    char *out, *in;
};

static const ucp_request_param_t plain = {0};
static size_t bytes;
static int messages;

static double nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void *post_receive(const struct side *side)
{
    return ucp_tag_recv_nbx(side->listener, side->in, bytes, 0, 0, &plain);
}

static void send_message(const struct side *side)
{
    OK(finish(&side->pair, ucp_tag_send_nbx(side->pair.ep, side->out, bytes, 0, &plain)));
}

static void *echo(void *data)
{
    const struct side *side = data;
    for (int i = 0; i < BATCHES * messages; i++) {
        OK(finish(&side->pair, post_receive(side)));
        send_message(side);
    }
    return NULL;
}

int main(int count, char **arguments)
{
    CHECK(count == 4);
    const int threads = atoi(arguments[1]);
    bytes = atol(arguments[2]);
    messages = atoi(arguments[3]);
    const struct pair pair = open_pair(open_context(UCP_FEATURE_TAG), UCS_THREAD_MODE_SINGLE);
    struct side own = {pair, pair.receiver, calloc(bytes, 1), calloc(bytes, 1)}, other;
    pthread_t thread;
    if (threads == 2) {
        ucp_ep_h back = connect_workers(pair.receiver, pair.sender, (ucp_ep_params_t){0});
        other = (struct side){{pair.receiver, NULL, back}, pair.receiver, calloc(bytes, 1), calloc(bytes, 1)};
        own.pair.receiver = NULL;
        own.listener = pair.sender;
        CHECK(!pthread_create(&thread, NULL, echo, &other));
    }

    double best = 0;
    for (int batch = 0; batch < BATCHES; batch++) {
        const double start = nanoseconds();
        for (int i = 0; i < messages; i++) {
            void *receive = post_receive(&own);
            send_message(&own);
            OK(finish(&own.pair, receive));
        }
        const double each = (nanoseconds() - start) / messages / threads;
        if (!batch || each < best)
            best = each;
    }
    if (threads == 2)
        pthread_join(thread, NULL);
    printf("%.1f\n", best);
    return 0;
}
