/* The enumerations that traces store as numbers. Append only: stored traces depend on the values. */
#ifndef FT_VOCABULARY_H
#define FT_VOCABULARY_H

/*
 * `system` holds what fails underneath the others (the loader, system calls); users cannot switch it off.
 * A new layer goes after it.
 */
#define FT_LAYERS(X)          \
    X(MPI, "mpi")             \
    X(LIBFABRIC, "libfabric") \
    X(VERBS, "verbs")         \
    X(RDMACM, "rdmacm")       \
    X(UCX, "ucx")             \
    X(DAPL, "dapl")           \
    X(SCIF, "scif")           \
    X(SOCKETS, "sockets")     \
    X(SYSTEM, "system")

#define FT_LAYER_ID(id, name) FT_LAYER_##id,
enum ft_layer { FT_LAYERS(FT_LAYER_ID) FT_LAYER_COUNT };
#undef FT_LAYER_ID

static inline const char *ft_layer_name(enum ft_layer layer)
{
#define FT_LAYER_NAME(id, name) name,
    static const char *const names[] = {FT_LAYERS(FT_LAYER_NAME)};
#undef FT_LAYER_NAME
    return names[layer];
}

#define FT_LAYER_BIT(layer) (1U << (layer))

/* Beside the layer bits in a set of enclosing calls: one of them is a control call, so this is set-up work. */
enum { FT_IN_CONTROL_CALL = 1U << 15 };

/* What an operation is for, so that analyzers need not know each API's names. */
enum ft_role {
    FT_ROLE_OTHER,
    FT_ROLE_INIT,     /* MPI_Init and its kin */
    FT_ROLE_FINALIZE, /* MPI_Finalize and its kin */
    FT_ROLE_ABORT,
    FT_ROLE_DISCOVER, /* listing and querying devices or providers */
    FT_ROLE_OPEN,     /* opening, creating and closing objects */
    FT_ROLE_CONNECT,
    FT_ROLE_REGISTER, /* memory registration */
    FT_ROLE_SEND,
    FT_ROLE_RECEIVE,
    FT_ROLE_ONE_SIDED, /* RMA and atomics */
    FT_ROLE_COLLECTIVE,
    FT_ROLE_WAIT, /* blocks until something completes or arrives */
    FT_ROLE_POLL, /* looks without blocking */
    FT_ROLE_COUNT
};

enum ft_kind {
    FT_KIND_CALL,       /* time inside a call */
    FT_KIND_COMPLETION, /* from post to completion */
    FT_KIND_EMPTY,      /* inside a poll that found nothing */
    FT_KIND_REFUSED,    /* inside a post that met back-pressure (EAGAIN) */
    FT_KIND_COUNT
};

enum ft_series_flag {
    FT_SERIES_PAUSED = 1,   /* recorded while MPI_Pcontrol had paused the profile */
    FT_SERIES_SAMPLED = 2,  /* some operations were counted without being timed */
    FT_SERIES_COARSE = 4,   /* out of cells: some times went to a neighbouring bucket */
    FT_SERIES_ANY_SIZE = 8, /* out of rows: sizes are folded together */
};

/* Peers are world ranks in the MPI layer, and ids of `peer` events below it, or one of these. */
enum ft_special_peer {
    FT_PEER_NONE = -1,      /* the operation has none, or it is not known */
    FT_PEER_ANY = -2,       /* a wildcard receive that has not matched */
    FT_PEER_OTHER = -3,     /* peers past the budget, folded together */
    FT_PEER_THIS_HOST = -4, /* some process on this host */
    FT_PEER_OTHER_HOST = -5 /* some process on another host */
};

enum ft_thread_state {
    FT_THREAD_OUTSIDE, /* in the program's own code */
    FT_THREAD_INSIDE,  /* in a traced call */
    FT_THREAD_POLLING, /* outside, after a poll that found nothing or a refused post */
    FT_THREAD_ENDED
};

enum ft_ending {
    FT_ENDING_NONE, /* still running, or killed */
    FT_ENDING_EXIT,
    FT_ENDING_ABORT, /* abort(), a failed assertion, MPI_Abort or a fatal MPI error */
    FT_ENDING_CRASH  /* a fault that a handler passed on; the status is 128 and the signal's number */
};

enum ft_log_level { FT_LOG_ERROR, FT_LOG_WARNING, FT_LOG_INFO };

#endif
