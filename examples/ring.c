/*
 * Finds slow and unreachable pairs of hosts. Each rank times messages to the next, and rank 0 prints the links.
 *
 *     mpicc -o ring ring.c
 *     fabtrace run -- mpirun --map-by ppr:1:node ./ring [SECONDS]
 *
 * SECONDS is how long to wait for a peer (10). The exit status is 1 if a link is slow or does not answer, and
 * `fabtrace why` then looks for the cause. No collective is used, since one bad link would hang it.
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { SMALL_BYTES = 8, LARGE_BYTES = 1 << 20, SMALL_ROUNDS = 50, LARGE_ROUNDS = 8 };
enum { PING_TAG, REPORT_TAG };
enum { DEFAULT_SECONDS = 10, TURNS = 3, SLOW_FACTOR = 4 };

/* One rank's link to the next. Times are the best one-way time in seconds, or 0 without an answer. */
struct link {
    double small, large;
    char host[MPI_MAX_PROCESSOR_NAME];
};

static int rank, size;
static double started, patience;

static char buffer[LARGE_BYTES];

static bool transfer(bool sends, void *data, int bytes, int peer, int tag, double deadline)
{
    MPI_Request request;
    if (sends)
        MPI_Isend(data, bytes, MPI_BYTE, peer, tag, MPI_COMM_WORLD, &request);
    else
        MPI_Irecv(data, bytes, MPI_BYTE, peer, tag, MPI_COMM_WORLD, &request);
    int done = 0;
    do
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    while (!done && MPI_Wtime() < deadline);

    return done;
}

static double ping_pong(bool leads, int peer, int bytes, int rounds, double deadline)
{
    double best = 0;
    for (int round = 0; round < rounds; round++) {
        const double began = MPI_Wtime();
        if (!transfer(leads, buffer, bytes, peer, PING_TAG, deadline) ||
            !transfer(!leads, buffer, bytes, peer, PING_TAG, deadline))
            break;
        const double one_way = (MPI_Wtime() - began) / 2;
        best = round == 0 || one_way < best ? one_way : best;
    }
    return best;
}

/* Neighbouring links take different turns. With an odd number of ranks, the last link needs a third. */
static int turn_of(int from)
{
    return size % 2 && from == size - 1 ? 2 : from % 2;
}

static struct link measure(void)
{
    struct link own = {0};
    int length;
    MPI_Get_processor_name(own.host, &length);
    const int previous = (rank + size - 1) % size;
    for (int turn = 0; turn < TURNS; turn++) {
        const bool leads = turn_of(rank) == turn;
        if (!leads && turn_of(previous) != turn)
            continue;
        const int peer = leads ? (rank + 1) % size : previous;
        const double deadline = started + (turn + 1) * patience;
        const double small = ping_pong(leads, peer, SMALL_BYTES, SMALL_ROUNDS, deadline);
        const double large = small > 0 ? ping_pong(leads, peer, LARGE_BYTES, LARGE_ROUNDS, deadline) : 0;
        if (leads) {
            own.small = small;
            own.large = large;
        }
    }
    return own;
}

static const char *verdict(const struct link *link, const struct link *best)
{
    if (!link->host[0])
        return "NO REPORT: rank 0 cannot reach this rank";
    if (link->small == 0)
        return "UNREACHABLE";
    if (link->large == 0)
        return "UNREACHABLE for large messages";
    return link->large > SLOW_FACTOR * best->large ? "SLOW" : NULL;
}

static bool print_links(const struct link *links)
{
    const double micro = 1e-6;
    const double mega = 1e6;
    const struct link *best = links;
    for (const struct link *link = links; link < links + size; link++)
        if (link->large > 0 && (best->large == 0 || link->large < best->large))
            best = link;
    bool is_sound = true;
    for (int from = 0; from < size; from++) {
        const struct link *link = &links[from];
        const int to = (from + 1) % size;
        const char *trouble = verdict(link, best);
        printf("%s (rank %d) -> %s (rank %d): %.1f us, %.0f MB/s  %s\n", link->host, from, links[to].host, to,
               link->small / micro, link->large > 0 ? LARGE_BYTES / link->large / mega : 0, trouble ? trouble : "ok");
        is_sound &= !trouble;
    }
    fflush(stdout);
    return is_sound;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    patience = argc > 1 ? strtod(argv[1], NULL) : DEFAULT_SECONDS;
    struct link *links = calloc(rank == 0 ? size : 1, sizeof *links);
    if (size < 2 || !(patience > 0) || !links) {
        fprintf(stderr, "usage: mpirun -n 2_OR_MORE ring [SECONDS]\n");
        MPI_Abort(MPI_COMM_WORLD, 2);
        free(links);
        return 2;
    }
    started = MPI_Wtime();
    links[0] = measure();

    const double deadline = started + (TURNS + 1) * patience;
    if (rank != 0)
        transfer(true, links, sizeof *links, 0, REPORT_TAG, deadline);
    for (int from = 1; rank == 0 && from < size; from++)
        transfer(false, &links[from], sizeof *links, from, REPORT_TAG, deadline);
    const bool is_sound = rank != 0 || print_links(links);
    /* MPI_Finalize would wait for the messages that never came. */
    for (int from = 0; rank == 0 && from < size; from++)
        if (links[from].large == 0)
            MPI_Abort(MPI_COMM_WORLD, 1);
    MPI_Finalize();
    free(links);
    return !is_sound;
}
