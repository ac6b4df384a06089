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
    uint64_t transfer_ns;  /* the lesser of that and the peer's: neither end was waiting for the other to arrive */
    uint64_t both_count, both_bytes; /* sent in both directions */
};

/* The pairs (struct pair) of every process, ordered by `from` and then `to`. Without `why`, fabrics are unknown. */
GArray *peers_collect(const struct balance *balance, const struct why *why);

/* The pairs that sent something from a selected process, most bytes first. A `limit` of 0 gives all. */
GArray *peers_heaviest(const struct run *run, const GArray *pairs, guint limit);

struct fabric_time {
    uint64_t count, bytes;
    double transfer_ns;
};

/* What the selected processes sent, by enum fabric. */
void peers_by_fabric(const struct run *run, const GArray *pairs, struct fabric_time totals[FABRIC_COUNT]);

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

/* struct slow_link, worst first. */
GArray *slow_links_find(const struct balance *balance, const GArray *pairs);

/* "to and from node3" or "between node1 and node3". Interned. */
const char *slow_link_name(const struct slow_link *link);

#endif
