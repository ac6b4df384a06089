/* A stand-in for mpxyd that answers device opens. Its arguments are the adapters that it can open. */
#include "mix.h"

#include <stdio.h>
#include <string.h>

static void serve(int client, struct scif_address card, char **adapters)
{
    uint32_t port;
    struct mix_open message;
    if (scif_recv(client, &port, sizeof port, SCIF_BLOCK) < 0)
        return;
    card.port = (uint16_t)port;
    const int events = scif_open(), transfers = scif_open();
    if (scif_connect(events, &card) >= 0 && scif_connect(transfers, &card) >= 0 &&
        scif_recv(client, &message, sizeof message, SCIF_BLOCK) > 0) {
        message.flags = MIX_REPLY;
        message.status = MIX_NO_DEVICE;
        for (; *adapters; adapters++)
            if (!strncmp(*adapters, message.device, sizeof message.device))
                message.status = MIX_SUCCESS;
        scif_send(client, &message, sizeof message, SCIF_BLOCK);
    }
    scif_close(events);
    scif_close(transfers);
}

int main(int count, char **arguments)
{
    (void)count;
    enum { BACKLOG = 16 };
    const int listener = scif_open();
    if (scif_bind(listener, MIX_PORT) < 0 || scif_listen(listener, BACKLOG) < 0) {
        perror("mpxyd");
        return 1;
    }
    puts("ready");
    fclose(stdout);
    struct scif_address card;
    for (int client; scif_accept(listener, &card, &client, SCIF_BLOCK) == 0; scif_close(client))
        serve(client, card, arguments + 1);
    return 1;
}
