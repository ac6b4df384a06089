/* An operation is a message: two posts, and the polls that bring both completions. The way `safe` is FI_THREAD_SAFE. */
#include "../libfabric/pair.h"
#include "rounds.h"

struct state {
    struct pair pair;
    struct fi_context2 sent, received;
    char buffers[];
};

static void *open_state(void)
{
    struct state *state = calloc(1, sizeof *state + 2 * bytes);
    state->pair.threading = way_is("safe") ? FI_THREAD_SAFE : FI_THREAD_DOMAIN;
    pair_open(&state->pair);
    return state;
}

static int step(void *data)
{
    struct state *state = data;
    struct pair *pair = &state->pair;
    POST(pair, fi_trecv(pair->b.receiver, state->buffers, bytes, NULL, FI_ADDR_UNSPEC, TAG, 0, &state->received));
    POST(pair, fi_tsend(pair->a.sender, state->buffers + bytes, bytes, NULL, pair->b.address, TAG, &state->sent));
    await(pair, 1, 1);
    return 1;
}

int main(int count, char **arguments)
{
    read_arguments(count, arguments);
    measure();
    return 0;
}
