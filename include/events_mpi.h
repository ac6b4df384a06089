/* The MPI layer's own rows, with ids from 20 to 31. See events.h for the notation. */
#ifndef FT_EVENTS_MPI_H
#define FT_EVENTS_MPI_H

/* clang-format off */

/*
 * Row. One communicator's collectives. `context` is the same on all its members, and `members` holds their world
 * ranks as (first, count, stride) triples.
 */
#define FT_FIELDS_communicator(N, S, A) \
    N(u64, entered) N(u64, left) N(u64, collective_ns) N(u32, context) N(i32, size) A(members)

/* Row. The first and the latest world-wide barrier or all-reduce, numbered by that communicator's `entered`. */
#define FT_FIELDS_rendezvous(N, S, A) \
    N(u64, first_number) N(u64, first_start_ns) N(u64, first_end_ns) \
    N(u64, latest_number) N(u64, latest_start_ns) N(u64, latest_end_ns)

#define FT_MPI_ROW_EVENTS(E) E(20, communicator) E(21, rendezvous)

/* clang-format on */

#endif
