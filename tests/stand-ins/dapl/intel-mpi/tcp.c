/* Rank 0 listens at the address in PMI_ROOT_ADDRESS, and says so with a file in the working folder. */
#include "fabric.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

enum { PORT = 7068, ATTEMPTS = 3000, PAUSE_US = 20000 };

static int connection = -1;

void must(bool condition, const char *text)
{
    if (!condition) {
        fprintf(stderr, "libmpi: failed: %s\n", text);
        exit(1);
    }
}

static void connect_ranks(int rank)
{
    const char *root = getenv("PMI_ROOT_ADDRESS");
    const struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(PORT), .sin_addr.s_addr = inet_addr(root ? root : "127.0.0.1")};
    const int on = 1, own = socket(AF_INET, SOCK_STREAM, 0);
    if (rank == 0) {
        setsockopt(own, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
        MUST(bind(own, (const struct sockaddr *)&address, sizeof address) == 0 && listen(own, 1) == 0);
        MUST(close(creat("listening", S_IRUSR)) == 0);
        connection = accept(own, NULL, NULL);
        close(own);
    } else {
        for (int attempt = 0; unlink("listening") != 0 && attempt < ATTEMPTS; attempt++)
            usleep(PAUSE_US);
        MUST(connect(own, (const struct sockaddr *)&address, sizeof address) == 0);
        connection = own;
    }
    setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

static void receive_all(void *bytes, size_t size)
{
    MUST(recv(connection, bytes, size, MSG_WAITALL) == (ssize_t)size);
}

void trade(int rank, const void *mine, void *theirs, size_t size)
{
    if (connection < 0)
        connect_ranks(rank);
    MUST(send(connection, mine, size, 0) == (ssize_t)size);
    receive_all(theirs, size);
}

static bool open_tcp(void)
{
    return true;
}

static void send_message(const void *message, size_t size)
{
    struct iovec parts[] = {{&size, sizeof size}, {(void *)message, size}};
    MUST(writev(connection, parts, 2) == (ssize_t)(sizeof size + size));
}

static size_t receive_message(void *message)
{
    size_t size;
    receive_all(&size, sizeof size);
    if (size)
        receive_all(message, size);
    return size;
}

const struct fabric tcp_fabric = {"tcp", open_tcp, connect_ranks, send_message, receive_message};
