/* An operation is a write to the other end's window. Both ends are in this process. */
#include "../../stand-ins/scif/scif.h"
#include "rounds.h"

#include <assert.h>
#include <unistd.h>

struct state {
    int listener, writer, target;
    char message[];
};

static void *accept_writer(void *data)
{
    struct state *state = data;
    struct scif_address peer;
    assert(scif_accept(state->listener, &peer, &state->target, SCIF_BLOCK) == 0);
    return NULL;
}

static void *open_state(void)
{
    struct state *state = calloc(1, sizeof *state + bytes);
    assert(state);
    state->listener = scif_open();
    state->writer = scif_open();
    struct scif_address address = {SCIF_HOST, (uint16_t)scif_bind(state->listener, 0)};
    pthread_t thread;
    assert(scif_listen(state->listener, 1) == 0 && !pthread_create(&thread, NULL, accept_writer, state));
    assert(scif_connect(state->writer, &address) > 0 && !pthread_join(thread, NULL));
    const size_t page = (size_t)getpagesize();
    const size_t size = (bytes + page - 1) / page * page;
    assert(scif_register(state->target, aligned_alloc(page, size), size, 0, SCIF_READ_WRITE, SCIF_MAP_FIXED) == 0);
    return state;
}

static int step(void *data)
{
    struct state *state = data;
    assert(scif_vwriteto(state->writer, state->message, bytes, 0, 0) == 0);
    return 1;
}

int main(int count, char **arguments)
{
    read_arguments(count, arguments);
    measure();
    return 0;
}
