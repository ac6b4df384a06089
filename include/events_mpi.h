/* The MPI layer's own rows, with ids from 20 to 31. See events.h for the notation. */
#ifndef FT_EVENTS_MPI_H
#define FT_EVENTS_MPI_H

/* clang-format off */

/*
 * Row. The collectives of one communicator or window: how many this process has `entered`, and the `op` and `site` of
 * the latest. `context` is the same on all `size` members, which are the processes that have such a row.
 */
#define FT_FIELDS_communicator(N, S, A) \
    N(u64, entered) N(u64, collective_ns) N(u64, site) N(u32, context) N(i32, size) N(i32, rank) N(u16, op)

/* Row. The first and the latest world-wide barrier or all-reduce, numbered from 1 alike on all ranks. */
#define FT_FIELDS_rendezvous(N, S, A) \
    N(u64, first_number) N(u64, first_start_ns) N(u64, first_end_ns) \
    N(u64, latest_number) N(u64, latest_start_ns) N(u64, latest_end_ns)

/*
 * Row. A request that `thread`'s current or latest MPI_Wait* or MPI_Test* found pending. A thread's list ends at its
 * first row whose `op` is 0. The `tag` of a collective is its number on the communicator.
 */
#define FT_FIELDS_awaited(N, S, A) \
    N(u64, posted_ns) N(u64, site) N(i32, peer) N(i32, tag) N(u32, context) N(u16, op) N(u16, thread)

#define FT_MPI_ROW_EVENTS(E) E(20, communicator) E(21, rendezvous) E(22, awaited)

/* clang-format on */

enum { FT_MPI_WORLD_CONTEXT = 1, FT_MPI_ANY_TAG = -1 };

#endif
