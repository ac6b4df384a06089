/* Runs with one known cause of lost time: planted SCENARIO [NUMBER]. Each rank prints how much it planted. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { STEPS = 20, STEP_MS = 30, LARGE_BYTES = 256 << 10, ROUND_TRIPS = 6, BURST = 250, BURN_MS = 700 };

static int rank, ranks, number;
static long planted_ns;
static char buffer[LARGE_BYTES];

static long now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

/* Sleeping stands for computation, so that more ranks than cores do not disturb each other. */
static void work_if(int condition)
{
    if (!condition)
        return;
    const long start_ns = now_ns(CLOCK_MONOTONIC);
    nanosleep(&(struct timespec){.tv_nsec = STEP_MS * 1000000L}, NULL);
    planted_ns += now_ns(CLOCK_MONOTONIC) - start_ns;
}

static void reduce(MPI_Comm communicator)
{
    int sum = 0;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, communicator);
}

static void late_rank(int step)
{
    (void)step;
    work_if(rank == number);
    reduce(MPI_COMM_WORLD);
}

static void late_half(int step)
{
    (void)step;
    work_if(rank >= ranks / 2);
    reduce(MPI_COMM_WORLD);
}

static void late_in_turn(int step)
{
    work_if(rank == step % ranks);
    reduce(MPI_COMM_WORLD);
}

static void balanced(int step)
{
    (void)step;
    work_if(1);
    reduce(MPI_COMM_WORLD);
}

static void late_from_halfway(int step)
{
    work_if(step < STEPS / 2 || rank == number);
    reduce(MPI_COMM_WORLD);
}

/* Each rank hears only from the one before it, so most wait for the late one at second hand. */
static void chain(int step)
{
    work_if(rank == 0);
    if (rank > 0)
        MPI_Recv(buffer, 1, MPI_CHAR, rank - 1, step, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank < ranks - 1)
        MPI_Send(buffer, 1, MPI_CHAR, rank + 1, step, MPI_COMM_WORLD);
}

/* The even ranks are held up by rank 0. The odd ones work as long, but together. */
static void two_teams(int step)
{
    static MPI_Comm team;
    if (step == 0)
        MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &team);
    work_if(rank == 0 || rank % 2);
    reduce(team);
}

/* Nobody waits for it in a call. */
static void work_after_the_last_call(int step)
{
    if (step == 0)
        reduce(MPI_COMM_WORLD);
    work_if(rank == 0);
}

static void late_sender(int step)
{
    MPI_Request requests[2];
    work_if(rank == 0);
    for (int half = 0; half < 2; half++) {
        if (rank == 0)
            MPI_Isend(&buffer[half], 1, MPI_CHAR, 1, step, MPI_COMM_WORLD, &requests[half]);
        else
            MPI_Irecv(&buffer[half], 1, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[half]);
    }
    MPI_Status statuses[2];
    MPI_Waitall(2, requests, statuses);
}

static void late_receiver(int step)
{
    work_if(rank == 1);
    if (rank == 0)
        MPI_Ssend(buffer, 1, MPI_CHAR, 1, step, MPI_COMM_WORLD);
    else
        MPI_Recv(buffer, 1, MPI_CHAR, 0, step, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void late_to_swap(int step)
{
    work_if(rank == 1);
    MPI_Sendrecv(buffer, 1, MPI_CHAR, !rank, step, buffer + 1, 1, MPI_CHAR, !rank, step, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

static void late_for_a_poller(int step)
{
    work_if(rank == 0);
    if (rank == 0) {
        MPI_Send(buffer, 1, MPI_CHAR, 1, step, MPI_COMM_WORLD);
        return;
    }
    MPI_Request request;
    MPI_Irecv(buffer, 1, MPI_CHAR, 0, step, MPI_COMM_WORLD, &request);
    for (int done = 0; !done;)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

/* Rank 0 is late only while the profile is paused. */
static void warm_up(int step)
{
    if (step == 0 || step == STEPS / 2)
        MPI_Pcontrol(step != 0);
    work_if(step >= STEPS / 2 || rank == 0);
    reduce(MPI_COMM_WORLD);
}

static void bounce(int first, int second, int bytes, int round_trips)
{
    const int other = first + second - rank;
    for (int message = 0; message < 2 * round_trips; message++) {
        if (rank == (message % 2 ? second : first))
            MPI_Send(buffer, bytes, MPI_CHAR, other, 0, MPI_COMM_WORLD);
        else if (rank == first || rank == second)
            MPI_Recv(buffer, bytes, MPI_CHAR, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

/* Each pair in turn. Rank `number` adds up how long its own turns took. */
static void every_pair(int step)
{
    const int first = step / ranks;
    const int second = step % ranks;
    if (first >= second)
        return;
    MPI_Barrier(MPI_COMM_WORLD);
    const long start_ns = now_ns(CLOCK_MONOTONIC);
    bounce(first, second, LARGE_BYTES, ROUND_TRIPS);
    if (rank == number)
        planted_ns += now_ns(CLOCK_MONOTONIC) - start_ns;
}

/* `number` of them in all, in bursts each way. */
static void small_messages(int step)
{
    (void)step;
    for (int message = 0; message < number / STEPS; message++) {
        if (rank == message / BURST % 2)
            MPI_Send(buffer, 8, MPI_CHAR, !rank, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(buffer, 8, MPI_CHAR, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void large_messages(int step)
{
    (void)step;
    bounce(0, 1, LARGE_BYTES, ROUND_TRIPS);
}

/* Burns CPU time; what it plants is the time that it had to wait for a CPU. */
static void burn(int step)
{
    (void)step;
    const long start_ns = now_ns(CLOCK_MONOTONIC);
    const long start_cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
    while (now_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns < BURN_MS * 1000000L / STEPS)
        continue;
    reduce(MPI_COMM_WORLD);
    planted_ns += now_ns(CLOCK_MONOTONIC) - start_ns - (now_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns);
}

/* Every rank does the same: it works, and then polls in vain for as long. */
static void idle_polls(int step)
{
    work_if(1);
    const long start_ns = now_ns(CLOCK_MONOTONIC);
    while (now_ns(CLOCK_MONOTONIC) - start_ns < STEP_MS * 1000000L)
        for (int poll = 0, found; poll < BURST; poll++)
            MPI_Iprobe(MPI_ANY_SOURCE, step, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    reduce(MPI_COMM_WORLD);
}

#define SCENARIO(function)  \
    {                       \
#function, function \
    }
static const struct {
    const char *name;
    void (*step)(int step);
} scenarios[] = {
    SCENARIO(late_rank),
    SCENARIO(late_half),
    SCENARIO(late_in_turn),
    SCENARIO(balanced),
    SCENARIO(late_from_halfway),
    SCENARIO(chain),
    SCENARIO(two_teams),
    SCENARIO(work_after_the_last_call),
    SCENARIO(late_sender),
    SCENARIO(late_receiver),
    SCENARIO(late_to_swap),
    SCENARIO(late_for_a_poller),
    SCENARIO(warm_up),
    SCENARIO(every_pair),
    SCENARIO(small_messages),
    SCENARIO(large_messages),
    SCENARIO(burn),
    SCENARIO(idle_polls),
};

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    number = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    int status = EXIT_FAILURE;
    for (size_t index = 0; index < sizeof scenarios / sizeof *scenarios; index++) {
        if (strcmp(argv[1], scenarios[index].name) != 0)
            continue;
        for (int step = 0; step < STEPS; step++)
            scenarios[index].step(step);
        status = EXIT_SUCCESS;
    }
    printf("rank %d planted %ld\n", rank, planted_ns);
    MPI_Finalize();
    return status;
}
