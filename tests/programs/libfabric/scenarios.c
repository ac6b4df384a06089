/* scenarios NAME [COUNT [BYTES]]: known numbers of libfabric operations. Prints `key value` lines about what it saw. */
#include "pair.h"

#include <pthread.h>

enum { BUFFER_SIZE = 1 << 20, WINDOW = 8, THREADS = 4 };

static long count = 10;
static size_t size = 64;
static char outgoing[BUFFER_SIZE], incoming[BUFFER_SIZE];
static struct fi_context2 sent[WINDOW], received[WINDOW];
static struct pair pair;

static void post_receive(void *context)
{
    POST(&pair, fi_trecv(pair.b.receiver, incoming, size, NULL, FI_ADDR_UNSPEC, TAG, 0, context));
}

static void post_send(void *context)
{
    POST(&pair, fi_tsend(pair.a.sender, outgoing, size, NULL, pair.b.address, TAG, context));
}

static void exchange(void)
{
    for (long i = 0; i < count; i++) {
        post_receive(received);
        post_send(sent);
        await(&pair, 1, 1);
    }
}

static void plain(void)
{
    pair_open(&pair);
    exchange();
}

static void pause_for(uint64_t ns)
{
    for (const uint64_t start = now_ns(); now_ns() - start < ns;)
        continue;
}

/* A receive waits 1 ms for its message, every tenth 3 ms. Each one's time is printed, as the program sees it. */
static void delayed(void)
{
    pair_open(&pair);
    uint64_t *times = calloc((size_t)count, sizeof *times);
    for (long i = 0; i < count; i++) {
        const uint64_t start = now_ns();
        post_receive(received);
        pause_for((i % 10 ? 1 : 3) * MILLISECOND);
        post_send(sent);
        await(&pair, 0, 1);
        times[i] = now_ns() - start;
        await(&pair, 1, 0);
    }
    for (long i = 0; i < count; i++)
        printf("time%ld %llu\n", i, (unsigned long long)times[i]);
    free(times);
}

#define TO_B pair.b.address
#define BOTH(receive, send, completions) \
    POST(&pair, receive);                \
    POST(&pair, send);                   \
    await(&pair, completions, 1)

/* Every form of send and receive. */
static void messages(void)
{
    pair.caps = FI_MSG | FI_TAGGED;
    pair_open(&pair);
    struct fid_ep *a = pair.a.sender, *b = pair.b.receiver;
    const struct iovec out[] = {{outgoing, size / 2}, {outgoing, size / 2}}, in = {incoming, size};
    const struct fi_msg out_message = {out, NULL, 2, TO_B, sent, 0},
                        in_message = {&in, NULL, 1, FI_ADDR_UNSPEC, received, 0};
    const struct fi_msg_tagged out_tagged = {out, NULL, 2, TO_B, TAG, 0, sent, 0};
    const struct fi_msg_tagged in_tagged = {&in, NULL, 1, FI_ADDR_UNSPEC, TAG, 0, received, 0};
#define RECEIVE fi_recv(b, incoming, size, NULL, FI_ADDR_UNSPEC, received)
#define TAGGED_RECEIVE fi_trecv(b, incoming, size, NULL, FI_ADDR_UNSPEC, TAG, 0, received)
    for (long i = 0; i < count; i++) {
        BOTH(RECEIVE, fi_send(a, outgoing, size, NULL, TO_B, sent), 1);
        BOTH(RECEIVE, fi_senddata(a, outgoing, size, NULL, 1, TO_B, sent), 1);
        BOTH(RECEIVE, fi_inject(a, outgoing, size, TO_B), 0);
        BOTH(RECEIVE, fi_injectdata(a, outgoing, size, 1, TO_B), 0);
        BOTH(fi_recvv(b, &in, NULL, 1, FI_ADDR_UNSPEC, received), fi_sendv(a, out, NULL, 2, TO_B, sent), 1);
        BOTH(fi_recvmsg(b, &in_message, FI_COMPLETION), fi_sendmsg(a, &out_message, FI_COMPLETION), 1);
        BOTH(TAGGED_RECEIVE, fi_tsend(a, outgoing, size, NULL, TO_B, TAG, sent), 1);
        BOTH(TAGGED_RECEIVE, fi_tsenddata(a, outgoing, size, NULL, 1, TO_B, TAG, sent), 1);
        BOTH(TAGGED_RECEIVE, fi_tinject(a, outgoing, size, TO_B, TAG), 0);
        BOTH(TAGGED_RECEIVE, fi_tinjectdata(a, outgoing, size, 1, TO_B, TAG), 0);
        BOTH(fi_trecvv(b, &in, NULL, 1, FI_ADDR_UNSPEC, TAG, 0, received), fi_tsendv(a, out, NULL, 2, TO_B, TAG, sent),
             1);
        BOTH(fi_trecvmsg(b, &in_tagged, FI_COMPLETION), fi_tsendmsg(a, &out_tagged, FI_COMPLETION), 1);
    }
}

#define ONE(call, on_a, on_b) \
    POST(&pair, call);        \
    await(&pair, on_a, on_b)

/* Every form of RMA and atomic operation, each on one 64-bit word. */
static void one_sided(void)
{
    pair.caps = FI_RMA | FI_ATOMIC;
    pair_open(&pair);
    static uint64_t target, operand = 1, result;
    struct fid_mr *region;
    CHECK(fi_mr_reg(pair.domain, &target, sizeof target, FI_REMOTE_READ | FI_REMOTE_WRITE, 0, 1, 0, &region, NULL));
    const uint64_t at = pair.info->domain_attr->mr_mode & FI_MR_VIRT_ADDR ? (uintptr_t)&target : 0,
                   key = fi_mr_key(region);
    struct fid_ep *a = pair.a.sender;
    const size_t word = sizeof target;
    const struct iovec part = {&result, word};
    struct fi_ioc operands = {&operand, 1}, results = {&result, 1};
    const struct fi_msg_rma rma = {&part, NULL, 1, TO_B, &(struct fi_rma_iov){at, word, key}, 1, sent, 0};
    const struct fi_rma_ioc remote = {at, 1, key};
    const struct fi_msg_atomic sum = {&operands, NULL, 1, TO_B, &remote, 1, FI_UINT64, FI_SUM, sent, 0};
    const struct fi_msg_atomic swap = {&operands, NULL, 1, TO_B, &remote, 1, FI_UINT64, FI_CSWAP, sent, 0};
#define AT TO_B, at, key
    for (long i = 0; i < count; i++) {
        ONE(fi_write(a, &operand, word, NULL, AT, sent), 1, 0);
        ONE(fi_writev(a, &part, NULL, 1, AT, sent), 1, 0);
        ONE(fi_writemsg(a, &rma, FI_COMPLETION), 1, 0);
        ONE(fi_writedata(a, &operand, word, NULL, 1, AT, sent), 1, 1);
        ONE(fi_inject_write(a, &operand, word, AT), 0, 0);
        ONE(fi_inject_writedata(a, &operand, word, 1, AT), 0, 1);
        ONE(fi_read(a, &result, word, NULL, AT, sent), 1, 0);
        ONE(fi_readv(a, &part, NULL, 1, AT, sent), 1, 0);
        ONE(fi_readmsg(a, &rma, FI_COMPLETION), 1, 0);
        ONE(fi_atomic(a, &operand, 1, NULL, AT, FI_UINT64, FI_SUM, sent), 1, 0);
        ONE(fi_atomicv(a, &operands, NULL, 1, AT, FI_UINT64, FI_SUM, sent), 1, 0);
        ONE(fi_atomicmsg(a, &sum, FI_COMPLETION), 1, 0);
        ONE(fi_inject_atomic(a, &operand, 1, AT, FI_UINT64, FI_SUM), 0, 0);
        ONE(fi_fetch_atomic(a, &operand, 1, NULL, &result, NULL, AT, FI_UINT64, FI_SUM, sent), 1, 0);
        ONE(fi_fetch_atomicv(a, &operands, NULL, 1, &results, NULL, 1, AT, FI_UINT64, FI_SUM, sent), 1, 0);
        ONE(fi_fetch_atomicmsg(a, &sum, &results, NULL, 1, FI_COMPLETION), 1, 0);
        ONE(fi_compare_atomic(a, &operand, 1, NULL, &operand, NULL, &result, NULL, AT, FI_UINT64, FI_CSWAP, sent), 1,
            0);
        ONE(fi_compare_atomicv(a, &operands, NULL, 1, &operands, NULL, 1, &results, NULL, 1, AT, FI_UINT64, FI_CSWAP,
                               sent),
            1, 0);
        ONE(fi_compare_atomicmsg(a, &swap, &operands, NULL, 1, &results, NULL, 1, FI_COMPLETION), 1, 0);
    }
    printf("target %llu\n", (unsigned long long)target);
    CHECK(fi_close(&region->fid));
}

/* A silent send, then a reported one with the same context: taken for the first, its completion would be fi_tsend's. */
static void selective(void)
{
    pair.bind_flags = FI_SELECTIVE_COMPLETION;
    pair_open(&pair);
    const struct fi_msg_tagged message = {&(struct iovec){outgoing, size}, NULL, 1, TO_B, TAG, 0, sent, 0};
    for (long i = 0; i < count; i++) {
        post_receive(received);
        post_send(sent);
        await(&pair, 0, 1);
        post_receive(received);
        ONE(fi_tsendmsg(pair.a.sender, &message, FI_COMPLETION), 1, 1);
    }
}

/* An alias that asks for the completions that its endpoint does not. */
static void alias(void)
{
    pair.bind_flags = FI_SELECTIVE_COMPLETION;
    pair_open(&pair);
    struct fid_ep *loud = NULL;
    CHECK(fi_ep_alias(pair.a.sender, &loud, FI_TRANSMIT | FI_COMPLETION));
    pair.a.sender = loud;
    exchange();
    CHECK(fi_close(&loud->fid));
    pair.a.sender = pair.a.endpoint;
    post_receive(received);
    post_send(sent);
    await(&pair, 0, 1);
}

/* Buffers that take WINDOW messages each. */
static void multi_receive(void)
{
    pair.caps = FI_MSG | FI_MULTI_RECV;
    pair.least_room = size;
    pair_open(&pair);
    const struct fi_msg message = {&(struct iovec){incoming, WINDOW * size}, NULL, 1, FI_ADDR_UNSPEC, received, 0};
    for (long i = 0; i < count; i++) {
        POST(&pair, fi_recvmsg(pair.b.receiver, &message, FI_MULTI_RECV | FI_COMPLETION));
        for (long j = 0; j < WINDOW; j++) {
            ONE(fi_send(pair.a.sender, outgoing, size, NULL, TO_B, sent), 1, 1);
        }
        /* Some providers hand the buffer back in an entry of its own. */
        poll_side(&pair.b);
        pair.b.completed = 0;
    }
}

/* Sends that only a counter reports. */
static void counted(void)
{
    pair.bind_flags = FI_SELECTIVE_COMPLETION;
    pair.counted = true;
    pair_open(&pair);
    const uint64_t offset = 1000;
    CHECK(fi_cntr_set(pair.counter, offset));
    for (long i = 0; i < count; i++) {
        post_receive(received);
        post_send(sent);
        pause_for(MILLISECOND);
        await(&pair, 0, 1);
        while (fi_cntr_read(pair.counter) <= offset + (uint64_t)i)
            continue;
    }
}

/* A cancelled receive, then one with the same context that is answered. */
static void cancelled(void)
{
    pair_open(&pair);
    const struct iovec part = {incoming, size};
    for (long i = 0; i < count; i++) {
        POST(&pair, fi_trecvv(pair.b.receiver, &part, NULL, 1, FI_ADDR_UNSPEC, TAG, 0, received));
        CHECK(fi_cancel(&pair.b.receiver->fid, received));
        await(&pair, 0, 1);
        post_receive(received);
        post_send(sent);
        await(&pair, 1, 1);
    }
}

/* Probes that find nothing. */
static void probes(void)
{
    pair_open(&pair);
    const struct fi_msg_tagged message = {.addr = FI_ADDR_UNSPEC, .tag = TAG, .context = received};
    for (long i = 0; i < count; i++) {
        ONE(fi_trecvmsg(pair.b.receiver, &message, FI_PEEK | FI_COMPLETION), 0, 1);
    }
    exchange();
}

static void shared_receiver(void)
{
    pair.shared_receiver = true;
    plain();
}

static void scalable(void)
{
    pair.caps = FI_TAGGED | FI_NAMED_RX_CTX;
    plain();
}

static void per_thread(void)
{
    pair.threading = FI_THREAD_COMPLETION;
    plain();
}

static void context_only(void)
{
    pair.format = FI_CQ_FORMAT_CONTEXT;
    plain();
}

/* Receives that complete in the reverse of their order: the early one is slow, and the late one quick. */
static void reversed(void *early_context, void *late_context)
{
    pair_open(&pair);
    const struct iovec part = {incoming, size};
    for (long i = 0; i < count; i++) {
        POST(&pair, fi_trecvv(pair.b.receiver, &part, NULL, 1, FI_ADDR_UNSPEC, TAG + 1, 0, early_context));
        pause_for(5 * MILLISECOND);
        post_receive(late_context);
        post_send(sent);
        await(&pair, 1, 1);
        ONE(fi_tsend(pair.a.sender, outgoing, size, NULL, TO_B, TAG + 1, sent), 1, 1);
    }
}

static void out_of_order(void)
{
    reversed(&received[0], &received[1]);
}

static void same_context(void)
{
    reversed(received, received);
}

/* Sends until the provider has pushed back, with nobody receiving; then takes them all. */
static void back_pressure(void)
{
    pair_open(&pair);
    exchange();
    long accepted = 0;
    for (long refused = 0; refused < count;) {
        const ssize_t result = fi_tinject(pair.a.sender, outgoing, size, TO_B, TAG);
        refused += result == -FI_EAGAIN;
        accepted += result == 0;
    }
    printf("accepted %ld\n", accepted);
}

/* Receives that are too short for their messages. */
static void truncated(void)
{
    pair_open(&pair);
    for (long i = 0; i < count; i++) {
        POST(&pair, fi_trecv(pair.b.receiver, incoming, size / 2, NULL, FI_ADDR_UNSPEC, TAG, 0, received));
        post_send(sent);
        await(&pair, 1, 1);
    }
}

static long resident_kib(void)
{
    char line[NAME_SIZE];
    long kib = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status) && sscanf(line, "VmRSS: %ld", &kib) != 1)
        continue;
    fclose(status);
    return kib;
}

/* Receives that nothing answers. */
static void unanswered(void)
{
    pair_open(&pair);
    struct fi_context2 *contexts = malloc((size_t)count * sizeof *contexts);
    const long before = resident_kib();
    for (long i = 0; i < count; i++)
        post_receive(&contexts[i]);
    printf("grew_kib %ld\n", resident_kib() - before);
    pair_close(&pair);
    free(contexts);

    /* The same contexts may come round again. */
    pair = (struct pair){0};
    count = 1;
    plain();
}

static long delivered;

static void *post_and_poll(void *unused)
{
    struct fi_context2 *contexts = calloc(2 * (size_t)count, sizeof *contexts);
    struct fi_cq_tagged_entry entries[WINDOW];
    for (long posted = 0; __atomic_load_n(&delivered, __ATOMIC_RELAXED) < 2 * count * THREADS;) {
        if (posted < 2 * count && posted % 2 == 0)
            posted += !fi_trecv(pair.b.receiver, incoming, size, NULL, FI_ADDR_UNSPEC, TAG, 0, &contexts[posted]);
        else if (posted < 2 * count)
            posted += !fi_tsend(pair.a.sender, outgoing, size, NULL, TO_B, TAG, &contexts[posted]);
        const ssize_t on_a = fi_cq_read(pair.a.queue, entries, WINDOW),
                      on_b = fi_cq_read(pair.b.queue, entries, WINDOW);
        __atomic_fetch_add(&delivered, (on_a > 0 ? on_a : 0) + (on_b > 0 ? on_b : 0), __ATOMIC_RELAXED);
    }
    free(contexts);
    return unused;
}

/* Threads that share the endpoints and see each other's completions. */
static void threads(void)
{
    pair.threading = FI_THREAD_SAFE;
    pair_open(&pair);
    pthread_t workers[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&workers[i], NULL, post_and_poll, NULL);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(workers[i], NULL);
}

/* Calls the entry that follows the known ones in the stand-in's tables. */
static void newer(void)
{
    plain();
    typedef int entry(void);
    entry *const *tagged = (entry *const *)(pair.a.sender->tagged + 1), *const *domain =
                                                                            (entry *const *)(pair.domain->ops + 1);
    printf("tagged_entry %d\ndomain_entry %d\n", tagged[0](), domain[0]());
}

/* Sends to a peer that does not answer, and gives up as a program would. */
static void unreachable(void)
{
    pair_open(&pair);
    post_send(sent);
    await(&pair, 1, 0);
    exit(pair.a.failed ? 1 : 0);
}

#define SCENARIO(name) \
    {                  \
#name, name    \
    }
/* clang-format off */
static const struct {
    const char *name;
    void (*run)(void);
} scenarios[] = {
    SCENARIO(plain), SCENARIO(delayed), SCENARIO(messages), SCENARIO(one_sided), SCENARIO(selective), SCENARIO(alias),
    SCENARIO(multi_receive), SCENARIO(counted), SCENARIO(cancelled), SCENARIO(probes), SCENARIO(shared_receiver),
    SCENARIO(scalable), SCENARIO(context_only), SCENARIO(out_of_order), SCENARIO(same_context),
    SCENARIO(back_pressure), SCENARIO(truncated), SCENARIO(unanswered), SCENARIO(threads), SCENARIO(newer),
    SCENARIO(unreachable), SCENARIO(per_thread)};
/* clang-format on */

int main(int argc, char **argv)
{
    if (argc > 2)
        count = atol(argv[2]);
    if (argc > 3)
        size = (size_t)atol(argv[3]);
    for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            printf("provider %s\nfailed %ld\nrefusals %ld\n", pair.info->fabric_attr->prov_name,
                   pair.a.failed + pair.b.failed, pair.refusals);
            pair_close(&pair);
            return 0;
        }
    return 2;
}
