/* An operation is a send and its completion, on the provider `memory`. */
#include "rounds.h"

#include <assert.h>
#include <dat2/udat.h>

enum { QUEUE_LENGTH = 8 };

static DAT_IA_HANDLE adapter;

struct state {
    DAT_EVD_HANDLE events;
    DAT_EP_HANDLE endpoint;
};

static void *open_state(void)
{
    struct state *state = calloc(1, sizeof *state);
    assert(state && dat_evd_create(adapter, QUEUE_LENGTH, NULL, DAT_EVD_DTO_FLAG, &state->events) == DAT_SUCCESS);
    assert(dat_ep_create(adapter, NULL, NULL, state->events, NULL, NULL, &state->endpoint) == DAT_SUCCESS);
    return state;
}

static int step(void *data)
{
    const struct state *state = data;
    DAT_LMR_TRIPLET segment = {.segment_length = (DAT_SEG_LENGTH)bytes};
    DAT_EVENT event;
    dat_ep_post_send(state->endpoint, 1, &segment, (DAT_DTO_COOKIE){.as_64 = 1}, DAT_COMPLETION_DEFAULT_FLAG);
    assert(dat_evd_dequeue(state->events, &event) == DAT_SUCCESS);
    return 1;
}

int main(int count, char **arguments)
{
    read_arguments(count, arguments);
    DAT_EVD_HANDLE async = DAT_HANDLE_NULL;
    assert(dat_ia_open("memory", QUEUE_LENGTH, &async, &adapter) == DAT_SUCCESS);
    measure();
    return 0;
}
