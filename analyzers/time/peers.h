/* Who exchanged how much with whom, and which links are slow among their like. */
#ifndef PEERS_H
#define PEERS_H

#include "time/balance.h"
#include "why/why.h"

/* One process's side of its point-to-point and one-sided traffic with one peer. */
struct pair {
    int from;
    int to;              /* a rank, or negative if the peer has none */
    const char *address; /* of a peer without a rank, if known; else NULL */
    enum fabric fabric;
    uint64_t count, bytes; /* sent */
    uint64_t blocked_ns;   /* how long `from` was blocked on this peer, sending or receiving; only MPI has it */
    uint64_t transfer_ns;  /* what the two ends' blocking says the transfers took */
    bool folded;           /* stands for all the MPI peers past the recorder's budget */
    uint64_t both_count, both_bytes; /* sent in both directions */
};

typedef void pair_visitor(const struct pair *pair, void *data);

/* Visits each pair in order of `from`; a large run has too many to keep. Without `why`, fabrics are unknown. */
void peers_visit(const struct balance *balance, const struct why *why, pair_visitor *visit, void *data);

struct fabric_time {
    uint64_t count, bytes;
    double transfer_ns;
};

/* A pair's share of `transfer_ns` that belongs to what it sent. */
double pair_sending_ns(const struct pair *pair);

struct slow_link {
    const struct host *host;
    const struct host *other; /* NULL: most of the host's links are slow */
    enum fabric fabric;
    int links;                     /* how many pairs of hosts this stands for */
    uint64_t messages, bytes;      /* in both directions */
    uint64_t message_ns, usual_ns; /* a message's mean time here, and on links like it */
    uint64_t cost_ns;              /* the time above the usual, counted once for each pair of ranks */
};

/* Gathers pairs, with links_add() as their visitor, into links between hosts. */
struct links {
    const struct balance *balance;
    GPtrArray *list;
    GHashTable *index;
};

void links_open(struct links *links, const struct balance *balance);
pair_visitor links_add;

/* Gives the slow ones: struct slow_link, worst first. */
GArray *links_close(struct links *links);

/* "to and from node3" or "between node1 and node3". Interned. */
const char *slow_link_name(const struct slow_link *link);

#endif
