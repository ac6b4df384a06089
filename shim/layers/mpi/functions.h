/*
 * Every MPI function that is intercepted. To add one, add a row:
 *
 *     X(C name, Fortran name, number of C arguments, role, handler, members of struct mpi_function...)
 *
 * A row that starts with W instead also has a large-count twin, MPI_name_c. One that starts with T is a test of
 * requests, and ends with its enum mpi_shape.
 */
#ifndef FT_MPI_FUNCTIONS_H
#define FT_MPI_FUNCTIONS_H

#include "layers/mpi/call.h"

typedef int mpi_handler(struct mpi_call *call);

mpi_handler mpi_timed, mpi_free_type;                                                                /* call.c */
mpi_handler mpi_init, mpi_session_init, mpi_finalize, mpi_session_finalize, mpi_abort, mpi_pcontrol; /* lifetime.c */
mpi_handler mpi_send, mpi_receive, mpi_post, mpi_exchange, mpi_probe, mpi_iprobe, mpi_matched;       /* messages.c */
mpi_handler mpi_wait, mpi_waitall, mpi_waitany, mpi_waitsome, mpi_free_request;                      /* completion.c */
mpi_handler mpi_test, mpi_testall, mpi_testany, mpi_testsome, mpi_look;                              /* completion.c */
mpi_handler mpi_start;                                                                               /* start.c */
mpi_handler mpi_collective, mpi_construct, mpi_destroy;                                              /* collectives.c */
mpi_handler mpi_access, mpi_synchronize;                                                             /* one_sided.c */
mpi_handler mpi_set_error_handler;    /* weak_references.c */
mpi_handler mpi_create_error_handler; /* error_handlers.c */

/* clang-format off */

#define MPI_LIFETIME_FUNCTIONS(X) \
    X(Init,                init,                2, INIT,     mpi_init,) \
    X(Init_thread,         init_thread,         4, INIT,     mpi_init,) \
    X(Session_init,        session_init,        3, INIT,     mpi_session_init,) \
    X(Finalize,            finalize,            1, FINALIZE, mpi_finalize,) /* It takes none; one does no harm. */ \
    X(Session_finalize,    session_finalize,    1, FINALIZE, mpi_session_finalize,) \
    X(Abort,               abort,               2, ABORT,    mpi_abort,) \
    X(Pcontrol,            pcontrol,            6, OTHER,    mpi_pcontrol,) /* Variadic: what registers hold. */ \
    X(Type_free,           type_free,           1, OTHER,    mpi_free_type,) \
    X(Comm_set_errhandler, comm_set_errhandler, 2, OTHER,    mpi_set_error_handler,) \
    X(Comm_create_errhandler, comm_create_errhandler, 2, OTHER, mpi_create_error_handler,) \
    X(Win_create_errhandler,  win_create_errhandler,  2, OTHER, mpi_create_error_handler,) \
    X(File_create_errhandler, file_create_errhandler, 2, OTHER, mpi_create_error_handler,)

#define MPI_SEND_FORMS(W, Name, name) \
    W(Name,        name,        6, SEND, mpi_send,) \
    W(I##name,     i##name,     7, SEND, mpi_post, .form = MPI_IMMEDIATE) \
    W(Name##_init, name##_init, 7, SEND, mpi_post, .form = MPI_PERSISTENT)

#define MPI_MESSAGE_FUNCTIONS(X, W) \
    MPI_SEND_FORMS(W, Send, send) \
    MPI_SEND_FORMS(W, Bsend, bsend) \
    MPI_SEND_FORMS(W, Rsend, rsend) \
    MPI_SEND_FORMS(W, Ssend, ssend) \
    W(Recv,              recv,               7, RECEIVE, mpi_receive,) \
    W(Irecv,             irecv,              7, RECEIVE, mpi_post, .form = MPI_IMMEDIATE) \
    W(Recv_init,         recv_init,          7, RECEIVE, mpi_post, .form = MPI_PERSISTENT) \
    W(Mrecv,             mrecv,              5, RECEIVE, mpi_matched,) \
    W(Imrecv,            imrecv,             5, RECEIVE, mpi_matched, .form = MPI_IMMEDIATE) \
    W(Sendrecv,          sendrecv,          12, SEND, mpi_exchange, .count = 6, .peer = 8) \
    W(Sendrecv_replace,  sendrecv_replace,   9, SEND, mpi_exchange, .count = 1, .peer = 5) \
    W(Isendrecv,         isendrecv,         12, SEND, mpi_exchange, .count = 6, .peer = 8, .form = MPI_IMMEDIATE) \
    W(Isendrecv_replace, isendrecv_replace,  9, SEND, mpi_exchange, .count = 1, .peer = 5, .form = MPI_IMMEDIATE) \
    X(Probe,             probe,              4, WAIT, mpi_probe,) \
    X(Mprobe,            mprobe,             5, WAIT, mpi_probe, .made = 3) \
    X(Iprobe,            iprobe,             5, POLL, mpi_iprobe,) \
    X(Improbe,           improbe,            6, POLL, mpi_iprobe, .made = 4) \
    W(Buffer_detach,     buffer_detach,      2, WAIT, mpi_timed,)

#define MPI_COMPLETION_FUNCTIONS(X, T) \
    X(Wait,               wait,               2, WAIT,  mpi_wait,) \
    X(Waitall,            waitall,            3, WAIT,  mpi_waitall,) \
    X(Waitany,            waitany,            4, WAIT,  mpi_waitany,) \
    X(Waitsome,           waitsome,           5, WAIT,  mpi_waitsome,) \
    T(Test,               test,               3, POLL,  mpi_test, SHAPE_ONE) \
    T(Testall,            testall,            4, POLL,  mpi_testall, SHAPE_ALL) \
    T(Testany,            testany,            5, POLL,  mpi_testany, SHAPE_ANY) \
    T(Testsome,           testsome,           5, POLL,  mpi_testsome, SHAPE_SOME) \
    X(Request_get_status, request_get_status, 3, POLL,  mpi_look,) \
    X(Start,              start,              1, OTHER, mpi_start,) \
    X(Startall,           startall,           2, OTHER, mpi_start,) \
    X(Request_free,       request_free,       1, OTHER, mpi_free_request,) \
    X(Cancel,             cancel,             1, OTHER, mpi_timed,)

/* The communicator is the blocking form's last argument. The others add a request, or an info and a request. */
#define MPI_COLLECTIVE_FORMS(X, Name, name, blocking, immediate, persistent, kind, its_traits) \
    X(Name,        name,        blocking,   COLLECTIVE, mpi_collective, MPI_COLLECTIVE(blocking, kind, its_traits)) \
    X(I##name,     i##name,     immediate,  COLLECTIVE, mpi_collective, MPI_COLLECTIVE(blocking, kind, its_traits), \
      .form = MPI_IMMEDIATE) \
    X(Name##_init, name##_init, persistent, COLLECTIVE, mpi_collective, MPI_COLLECTIVE(blocking, kind, its_traits), \
      .form = MPI_PERSISTENT)
#define MPI_COLLECTIVE(arity, kind, its_traits) .object = (arity) - 1, .payload = PAYLOAD_##kind, .traits = (its_traits)

#define MPI_COLLECTIVE_FUNCTIONS(X, W) \
    MPI_COLLECTIVE_FORMS(X, Barrier,              barrier,              1,  2,  3, NONE,           SYNCHRONOUS) \
    MPI_COLLECTIVE_FORMS(W, Bcast,                bcast,                5,  6,  7, BCAST,          ROOTED) \
    MPI_COLLECTIVE_FORMS(W, Reduce,               reduce,               7,  8,  9, REDUCE,         ROOTED) \
    MPI_COLLECTIVE_FORMS(W, Allreduce,            allreduce,            6,  7,  8, REDUCE,         SYNCHRONOUS) \
    MPI_COLLECTIVE_FORMS(W, Scan,                 scan,                 6,  7,  8, REDUCE,         0) \
    MPI_COLLECTIVE_FORMS(W, Exscan,               exscan,               6,  7,  8, REDUCE,         0) \
    MPI_COLLECTIVE_FORMS(W, Reduce_scatter,       reduce_scatter,       6,  7,  8, REDUCE_SCATTER, 0) \
    MPI_COLLECTIVE_FORMS(W, Reduce_scatter_block, reduce_scatter_block, 6,  7,  8, REDUCE_SCATTER_BLOCK, 0) \
    MPI_COLLECTIVE_FORMS(W, Gather,               gather,               8,  9, 10, GATHER,         ROOTED) \
    MPI_COLLECTIVE_FORMS(W, Gatherv,              gatherv,              9, 10, 11, GATHERV,        ROOTED) \
    MPI_COLLECTIVE_FORMS(W, Scatter,              scatter,              8,  9, 10, SCATTER,        ROOTED) \
    MPI_COLLECTIVE_FORMS(W, Scatterv,             scatterv,             9, 10, 11, SCATTERV,       ROOTED) \
    MPI_COLLECTIVE_FORMS(W, Allgather,            allgather,            7,  8,  9, GATHER,         0) \
    MPI_COLLECTIVE_FORMS(W, Allgatherv,           allgatherv,           8,  9, 10, GATHERV,        0) \
    MPI_COLLECTIVE_FORMS(W, Alltoall,             alltoall,             7,  8,  9, ALLTOALL,       0) \
    MPI_COLLECTIVE_FORMS(W, Alltoallv,            alltoallv,            9, 10, 11, ALLTOALLV,      0) \
    MPI_COLLECTIVE_FORMS(W, Alltoallw,            alltoallw,            9, 10, 11, ALLTOALLW,      0) \
    MPI_COLLECTIVE_FORMS(W, Neighbor_allgather,   neighbor_allgather,   7,  8,  9, GATHER,         NEIGHBOURS) \
    MPI_COLLECTIVE_FORMS(W, Neighbor_allgatherv,  neighbor_allgatherv,  8,  9, 10, GATHERV,        NEIGHBOURS) \
    MPI_COLLECTIVE_FORMS(W, Neighbor_alltoall,    neighbor_alltoall,    7,  8,  9, ALLTOALL,       NEIGHBOURS) \
    MPI_COLLECTIVE_FORMS(W, Neighbor_alltoallv,   neighbor_alltoallv,   9, 10, 11, ALLTOALLV,      NEIGHBOURS) \
    MPI_COLLECTIVE_FORMS(W, Neighbor_alltoallw,   neighbor_alltoallw,   9, 10, 11, ALLTOALLW,      NEIGHBOURS)

#define MPI_CONSTRUCTOR(X, Name, name, arity, ...) X(Name, name, arity, COLLECTIVE, mpi_construct, __VA_ARGS__)

#define MPI_COMMUNICATOR_FUNCTIONS(X) \
    MPI_CONSTRUCTOR(X, Comm_dup,               comm_dup,               2, .made = 1, .traits = SAME_GROUP) \
    MPI_CONSTRUCTOR(X, Comm_dup_with_info,     comm_dup_with_info,     3, .made = 2, .traits = SAME_GROUP) \
    MPI_CONSTRUCTOR(X, Comm_idup,              comm_idup,              3, .made = 1, .traits = SAME_GROUP, \
                    .form = MPI_IMMEDIATE) \
    MPI_CONSTRUCTOR(X, Comm_idup_with_info,    comm_idup_with_info,    4, .made = 2, .traits = SAME_GROUP, \
                    .form = MPI_IMMEDIATE) \
    MPI_CONSTRUCTOR(X, Comm_split,             comm_split,             4, .made = 3) \
    MPI_CONSTRUCTOR(X, Comm_split_type,        comm_split_type,        5, .made = 4) \
    MPI_CONSTRUCTOR(X, Comm_create,            comm_create,            3, .made = 2) \
    MPI_CONSTRUCTOR(X, Comm_create_group,      comm_create_group,      4, .made = 3, .traits = GROUP_ONLY) \
    MPI_CONSTRUCTOR(X, Comm_create_from_group, comm_create_from_group, 5, .made = 4, .traits = GROUP_ONLY) \
    MPI_CONSTRUCTOR(X, Cart_create,            cart_create,            6, .made = 5) \
    MPI_CONSTRUCTOR(X, Cart_sub,               cart_sub,               3, .made = 2) \
    MPI_CONSTRUCTOR(X, Graph_create,           graph_create,           6, .made = 5) \
    MPI_CONSTRUCTOR(X, Dist_graph_create,      dist_graph_create,      9, .made = 8) \
    MPI_CONSTRUCTOR(X, Dist_graph_create_adjacent, dist_graph_create_adjacent, 10, .made = 9) \
    MPI_CONSTRUCTOR(X, Intercomm_create,       intercomm_create,       6, .made = 5) \
    MPI_CONSTRUCTOR(X, Intercomm_create_from_groups, intercomm_create_from_groups, 8, .made = 7, .traits = GROUP_ONLY) \
    MPI_CONSTRUCTOR(X, Intercomm_merge,        intercomm_merge,        3, .made = 2) \
    MPI_CONSTRUCTOR(X, Comm_accept,            comm_accept,            5, .object = 3, .made = 4) \
    MPI_CONSTRUCTOR(X, Comm_connect,           comm_connect,           5, .object = 3, .made = 4) \
    MPI_CONSTRUCTOR(X, Comm_spawn,             comm_spawn,             8, .object = 5, .made = 6) \
    MPI_CONSTRUCTOR(X, Comm_spawn_multiple,    comm_spawn_multiple,    9, .object = 6, .made = 7) \
    X(Comm_free,       comm_free,       1, OTHER,      mpi_destroy,) \
    X(Comm_disconnect, comm_disconnect, 1, COLLECTIVE, mpi_destroy,)

#define MPI_ACCESS_FORMS(W, Name, name, blocking, immediate, ...) \
    W(Name,    name,    blocking,  ONE_SIDED, mpi_access, .object = (blocking) - 1, __VA_ARGS__) \
    W(R##name, r##name, immediate, ONE_SIDED, mpi_access, .object = (blocking) - 1, .form = MPI_IMMEDIATE, __VA_ARGS__)

#define MPI_ONE_SIDED_FUNCTIONS(X, W) \
    MPI_CONSTRUCTOR(W, Win_create,          win_create,          6, .object = 4, .made = 5, .traits = SAME_GROUP) \
    MPI_CONSTRUCTOR(W, Win_allocate,        win_allocate,        6, .object = 3, .made = 5, .traits = SAME_GROUP) \
    MPI_CONSTRUCTOR(W, Win_allocate_shared, win_allocate_shared, 6, .object = 3, .made = 5, .traits = SAME_GROUP) \
    MPI_CONSTRUCTOR(X, Win_create_dynamic,  win_create_dynamic,  3, .object = 1, .made = 2, .traits = SAME_GROUP) \
    MPI_ACCESS_FORMS(W, Put,            put,             8,  9, .peer = 3, .count = 5, .type = 6) \
    MPI_ACCESS_FORMS(W, Get,            get,             8,  9, .peer = 3, .count = 5, .type = 6) \
    MPI_ACCESS_FORMS(W, Accumulate,     accumulate,      9, 10, .peer = 3, .count = 5, .type = 6) \
    MPI_ACCESS_FORMS(W, Get_accumulate, get_accumulate, 12, 13, .peer = 6, .count = 8, .type = 9) \
    X(Fetch_and_op,        fetch_and_op,        7, ONE_SIDED,  mpi_access, .object = 6, .peer = 3, .type = 2) \
    X(Compare_and_swap,    compare_and_swap,    7, ONE_SIDED,  mpi_access, .object = 6, .peer = 4, .type = 3) \
    X(Win_free,            win_free,            1, COLLECTIVE, mpi_destroy,) \
    X(Win_fence,           win_fence,           2, COLLECTIVE, mpi_collective, .object = 1, .traits = ON_WINDOW) \
    X(Win_lock,            win_lock,            4, WAIT,       mpi_synchronize, .object = 3, .peer = 1) \
    X(Win_unlock,          win_unlock,          2, WAIT,       mpi_synchronize, .object = 1) \
    X(Win_flush,           win_flush,           2, WAIT,       mpi_synchronize, .object = 1) \
    X(Win_flush_local,     win_flush_local,     2, WAIT,       mpi_synchronize, .object = 1) \
    X(Win_lock_all,        win_lock_all,        2, WAIT,       mpi_timed,) \
    X(Win_unlock_all,      win_unlock_all,      1, WAIT,       mpi_timed,) \
    X(Win_flush_all,       win_flush_all,       1, WAIT,       mpi_timed,) \
    X(Win_flush_local_all, win_flush_local_all, 1, WAIT,       mpi_timed,) \
    X(Win_post,            win_post,            3, WAIT,       mpi_timed,) \
    X(Win_start,           win_start,           3, WAIT,       mpi_timed,) \
    X(Win_complete,        win_complete,        1, WAIT,       mpi_timed,) \
    X(Win_wait,            win_wait,            1, WAIT,       mpi_timed,) \
    X(Win_test,            win_test,            2, POLL,       mpi_look,)

/* File calls are timed, and so the messages that the library sends inside them are not taken for the program's. */
#define MPI_FILE(X, name, arity) X(File_##name, file_##name, arity, OTHER, mpi_timed,)
#define MPI_FILE_TRANSFERS(X, W, verb) \
    MPI_FILE(W, verb, 5) MPI_FILE(W, verb##_at, 6) MPI_FILE(W, verb##_all, 5) MPI_FILE(W, verb##_at_all, 6) \
    MPI_FILE(W, verb##_shared, 5) MPI_FILE(W, verb##_ordered, 5) MPI_FILE(W, i##verb##_all, 5) \
    MPI_FILE(W, i##verb##_at_all, 6) MPI_FILE(W, verb##_all_begin, 4) MPI_FILE(W, verb##_at_all_begin, 5) \
    MPI_FILE(W, verb##_ordered_begin, 4) MPI_FILE(X, verb##_all_end, 3) MPI_FILE(X, verb##_at_all_end, 3) \
    MPI_FILE(X, verb##_ordered_end, 3)

#define MPI_FILE_FUNCTIONS(X, W) \
    MPI_FILE(X, open, 5) MPI_FILE(X, close, 1) MPI_FILE(X, sync, 1) MPI_FILE(X, set_view, 6) MPI_FILE(X, set_size, 2) \
    MPI_FILE(X, set_info, 2) MPI_FILE(X, set_atomicity, 2) MPI_FILE(X, preallocate, 2) MPI_FILE(X, seek_shared, 3) \
    MPI_FILE_TRANSFERS(X, W, read) MPI_FILE_TRANSFERS(X, W, write)

#define MPI_FUNCTIONS(X, W, T) \
    MPI_LIFETIME_FUNCTIONS(X) MPI_MESSAGE_FUNCTIONS(X, W) MPI_COMPLETION_FUNCTIONS(X, T) \
    MPI_COLLECTIVE_FUNCTIONS(X, W) MPI_COMMUNICATOR_FUNCTIONS(X) MPI_ONE_SIDED_FUNCTIONS(X, W) MPI_FILE_FUNCTIONS(X, W)

/* clang-format on */

#endif
