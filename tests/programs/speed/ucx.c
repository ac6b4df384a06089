/*
 * An operation is a tagged message, which a thread sends to itself, with no wait to hide costs in. In the way `across`,
 * another thread sends it back.
 */
#include "../ucx/pair.h"
#include "rounds.h"

#include <unistd.h>

struct side {
    struct pair pair;
    ucp_worker_h listener;
    int messages; /* in a step */
    char buffers[];
};

static const ucp_request_param_t plain = {0};

static struct side *new_side(struct pair pair, ucp_worker_h listener, int messages)
{
    struct side *side = calloc(1, sizeof *side + 2 * bytes);
    CHECK(side);
    *side = (struct side){pair, listener, messages};
    return side;
}

static void *post_receive(struct side *side)
{
    return ucp_tag_recv_nbx(side->listener, side->buffers, bytes, 0, 0, &plain);
}

static void send_message(const struct side *side)
{
    OK(finish(&side->pair, ucp_tag_send_nbx(side->pair.ep, side->buffers + bytes, bytes, 0, &plain)));
}

static void *echo(void *data)
{
    struct side *side = data;
    while (finish(&side->pair, post_receive(side)) == UCS_OK)
        send_message(side);
    return NULL;
}

static void *open_state(void)
{
    const struct pair pair = open_pair(open_context(UCP_FEATURE_TAG), UCS_THREAD_MODE_SINGLE);
    if (!way_is("across"))
        return new_side(pair, pair.receiver, 1);
    ucp_ep_h back = connect_workers(pair.receiver, pair.sender, (ucp_ep_params_t){0});
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, echo, new_side((struct pair){pair.receiver, NULL, back}, pair.receiver, 2)));
    return new_side((struct pair){pair.sender, NULL, pair.ep}, pair.sender, 2);
}

static int step(void *data)
{
    struct side *side = data;
    void *receive = post_receive(side);
    send_message(side);
    OK(finish(&side->pair, receive));
    return side->messages;
}

int main(int count, char **arguments)
{
    read_arguments(count, arguments);
    measure();
    fflush(stdout);
    _exit(0); /* An echoing thread is still inside UCX, whose destructors must not run. */
}
