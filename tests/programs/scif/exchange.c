/* exchange host|card: the two ends of a program that makes every SCIF call, and checks what they deliver. */
#include "../../stand-ins/scif/scif.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PORT = 2050, UNUSED_PORT = 2051, ROUNDS = 10, MESSAGE = 100, WINDOW = 8192, PAYLOAD = 4096, DELAY_US = 20000 };

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

static _Alignas(WINDOW) char window[WINDOW];
static char message[MESSAGE] = "a payload that no trace may hold";

static void serve(void)
{
    struct scif_address card;
    int endpoint;
    const int listener = scif_open();
    CHECK(scif_bind(listener, PORT) == PORT && scif_listen(listener, 1) == 0);
    CHECK(scif_accept(listener, &card, &endpoint, 0) == -1 && errno == EAGAIN);
    puts("listening");
    fclose(stdout);
    CHECK(scif_accept(listener, &card, &endpoint, SCIF_BLOCK) == 0);
    CHECK(scif_register(endpoint, window, WINDOW, 0, SCIF_READ_WRITE, SCIF_MAP_FIXED) == 0);
    for (int i = 0; i < ROUNDS; i++) {
        CHECK(scif_recv(endpoint, message, MESSAGE, SCIF_BLOCK) == MESSAGE);
        usleep(DELAY_US);
        CHECK(scif_send(endpoint, message, MESSAGE, SCIF_BLOCK) == MESSAGE);
    }
    CHECK(scif_poll(&(struct scif_poll_entry){endpoint, POLLIN, 0}, 1, -1) == 1);
    CHECK(!strcmp(window, message) && window[PAYLOAD] == 1);
    CHECK(scif_close(endpoint) == 0 && scif_close(listener) == 0);
}

static void use_remote_memory(int endpoint)
{
    char copy[MESSAGE];
    int mark;
    CHECK(scif_register(endpoint, window, WINDOW, 0, SCIF_READ_WRITE, SCIF_MAP_FIXED) == 0);
    CHECK(scif_vwriteto(endpoint, message, MESSAGE, 0, 0) == 0 && scif_readfrom(endpoint, 0, PAYLOAD, 0, 0) == 0);
    CHECK(scif_writeto(endpoint, 0, PAYLOAD, 0, 0) == 0 && scif_vreadfrom(endpoint, copy, MESSAGE, 0, 0) == 0);
    CHECK(scif_fence_mark(endpoint, 0, &mark) == 0 && scif_fence_wait(endpoint, mark) == 0);
    CHECK(scif_fence_signal(endpoint, 0, 0, PAYLOAD, 1, SCIF_SIGNAL_REMOTE) == 0);
    char *mapped = scif_mmap(NULL, WINDOW, PROT_READ, 0, endpoint, 0);
    CHECK(mapped != MAP_FAILED && !strcmp(mapped, message) && !strcmp(copy, message));
    CHECK(scif_munmap(mapped, WINDOW) == 0 && scif_unregister(endpoint, 0, WINDOW) == 0);
    CHECK(scif_vreadfrom(endpoint, copy, MESSAGE, WINDOW, 0) == -1 && errno == ENXIO);
}

static void visit(void)
{
    uint16_t nodes[1], self;
    CHECK(scif_get_nodeIDs(nodes, 1, &self) > 1 && self != SCIF_HOST);
    const int endpoint = scif_open();
    CHECK(scif_connect(endpoint, &(struct scif_address){SCIF_HOST, UNUSED_PORT}) == -1 && errno == ECONNREFUSED);
    CHECK(scif_connect(endpoint, &(struct scif_address){SCIF_HOST, PORT}) > 0);
    CHECK(scif_recv(endpoint, message, MESSAGE, 0) == 0);
    for (int i = 0; i < ROUNDS; i++)
        CHECK(scif_send(endpoint, message, MESSAGE, SCIF_BLOCK) == MESSAGE &&
              scif_recv(endpoint, message, MESSAGE, SCIF_BLOCK) == MESSAGE);
    use_remote_memory(endpoint);
    CHECK(scif_close(endpoint) == 0);
}

int main(int count, char **arguments)
{
    CHECK(count == 2);
    if (!strcmp(arguments[1], "host"))
        serve();
    else
        visit();
    return 0;
}
