/* An MPI program that ends a connect() of its own in the old way, by jumping out of an alarm's handler. */
#include <arpa/inet.h>
#include <assert.h>
#include <mpi.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static sigjmp_buf timed_out;

static void give_up(int number)
{
    siglongjmp(timed_out, number);
}

/* Nothing accepts, so once the listener's queue is full a connection goes unanswered. */
static void connect_until_blocked(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    assert(!bind(listener, (struct sockaddr *)&address, size) && !listen(listener, 0));
    assert(!getsockname(listener, (struct sockaddr *)&address, &size));
    ualarm(200000, 0);
    while (!connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&address, size))
        continue;
}

/* The library's threads inherit the mask, and so cannot take the signal. */
static void mask_alarm(int how)
{
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    pthread_sigmask(how, &alarm, NULL);
}

int main(int argc, char **argv)
{
    mask_alarm(SIG_BLOCK);
    MPI_Init(&argc, &argv);
    mask_alarm(SIG_UNBLOCK);
    signal(SIGALRM, give_up);
    if (sigsetjmp(timed_out, 1))
        puts("gave up");
    else
        connect_until_blocked();
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
