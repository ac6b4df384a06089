/*
 * connections NAME: uses sockets in ways that must not trip the shim, after a call that makes it a fabric's process.
 * The sockets of `peers` are opened by a library that has the name of Open MPI's TCP transport.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <rdma/fabric.h>
#include <rdma/fi_errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PORT = 5000, PEERS = 3000, SIGNALS = 300, SIGNAL_PERIOD_US = 200, WORD = 8 };

int transport_connect(const struct sockaddr_in *address);

static int listener, client, server;
static volatile sig_atomic_t handled;
static char buffer[1 << 16];

#define REQUIRE(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

static struct sockaddr_in loopback(uint32_t host)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(PORT), .sin_addr = {htonl(INADDR_LOOPBACK + host)}};
}

static void use_fabric(void)
{
    struct fi_info *info;
    if (!fi_getinfo(FI_VERSION(1, 9), NULL, NULL, 0, NULL, &info))
        fi_freeinfo(info);
}

static void open_connection(void)
{
    const struct sockaddr_in any = {.sin_family = AF_INET, .sin_port = htons(PORT)}, address = loopback(0);
    listener = socket(AF_INET, SOCK_STREAM, 0);
    client = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(!bind(listener, (const struct sockaddr *)&any, sizeof any) && !listen(listener, 1));
    errno = EDOM;
    REQUIRE(!connect(client, (const struct sockaddr *)&address, sizeof address));
    server = accept(listener, NULL, NULL);
    REQUIRE(server >= 0 && errno == EDOM);
}

static void send_word(void)
{
    REQUIRE(write(client, buffer, WORD) == WORD);
}

static void on_timer(int number)
{
    (void)number;
    if (handled < SIGNALS && write(client, buffer, 1) == 1)
        handled++;
}

/* A handler writes to a connection while the thread is in the recorder. */
static void signals(void)
{
    REQUIRE(!sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_timer, .sa_flags = SA_RESTART}, NULL));
    setitimer(ITIMER_REAL, &(struct itimerval){{0, SIGNAL_PERIOD_US}, {0, SIGNAL_PERIOD_US}}, NULL);
    while (handled < SIGNALS)
        use_fabric();
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

/* Children close the connection, which stays open in the parent. */
static void children(void)
{
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork): as programs do. */
    if (!vfork()) {
        dup2(STDERR_FILENO, server);
        close(client);
        _exit(0);
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
    if (!fork()) {
        send_word();
        _exit(close(client));
    }
    while (wait(NULL) > 0)
        continue;
    send_word();
}

/* The connection's number comes to mean a file, through a call that no wrapper sees. */
static void reused(void)
{
    send_word();
    syscall(SYS_close, client);
    REQUIRE(open("/dev/null", O_WRONLY) == client);
    REQUIRE(write(client, buffer, sizeof buffer) == sizeof buffer);
}

static void peers(void)
{
    for (uint32_t host = 0; host < PEERS; host++) {
        const struct sockaddr_in address = loopback(host);
        client = transport_connect(&address);
        server = accept(listener, NULL, NULL);
        send_word();
        REQUIRE(read(server, buffer, WORD) == WORD && !close(server) && !close(client));
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"signals", signals}, {"children", children}, {"reused", reused}, {"peers", peers}};
    if (argc > 1)
        use_fabric();
    open_connection();
    for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++)
        if (strcmp(argv[1], cases[i].name) == 0)
            cases[i].run();
    return 0;
}
