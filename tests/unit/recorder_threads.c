/* Records from many threads at once, straight into the recorder, for ThreadSanitizer to watch. */
#include "core/map.h"
#include "core/recorder.h"
#include "record/call.h"
#include "record/facts.h"
#include "record/pending.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

enum { THREADS = 8, WAVES = 4, ROUNDS = 3000 };

static struct ft_op post_op = FT_OP(VERBS, SEND, "post"), open_op = FT_OP(VERBS, OPEN, "open");
static struct ft_pending pending;
static struct ft_map map;

static void post_and_complete(uint64_t key)
{
    struct ft_span span;
    if (!ft_span_begin(&span, &post_op, FT_CALLER, FT_TIME_POST))
        return;
    const struct ft_transfer transfer = {
        .bytes = key % 100, .peer = ft_peer("peer", true), .channel = ft_channel(FT_LAYER_VERBS, "rc", "device", NULL)};
    ft_biased_lock(&pending.lock);
    ft_pending_add(&pending, key, &span, &transfer);
    const struct ft_request request = *ft_pending_take(&pending, key);
    ft_biased_unlock(&pending.lock);
    ft_span_sent(&span, transfer.channel, transfer.peer, transfer.bytes);
    ft_span_end(&span, &transfer);
    ft_complete(span.thread, &request, request.bytes, false, ft_now());
}

static void fail_to_open(int round)
{
    struct ft_call call;
    if (!ft_call_open(&call, &open_op, FT_CALLER))
        return;
    ft_call_enter(&call);
    ft_fact_value("round", "number", "%d", round % 10);
    ft_log(FT_LAYER_VERBS, FT_LOG_INFO, "source", "text");
    ft_call_fail_errno(&call, ENOMEM);
    ft_call_leave(&call);
}

static void *work(void *name)
{
    for (int round = 0; round < ROUNDS; round++) {
        const uint64_t key = (uintptr_t)name * ROUNDS + (uint64_t)round;
        ft_map_put(&map, key, name);
        post_and_complete(key);
        fail_to_open(round);
        if (ft_map_get(&map, key) != name || ft_map_remove(&map, key) != name)
            _exit(3);
    }
    return NULL;
}

int main(void)
{
    for (int wave = 0; wave < WAVES; wave++) {
        pthread_t threads[THREADS];
        for (uintptr_t i = 0; i < THREADS; i++)
            pthread_create(&threads[i], NULL, work, (void *)(i + 1));
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
        usleep(200000); /* so that heartbeats fall among the work */
    }
    return 0;
}
