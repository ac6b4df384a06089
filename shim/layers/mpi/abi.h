/* What differs between MPI libraries, found at run time, so that one binary serves all without an mpi.h. */
#ifndef FT_MPI_ABI_H
#define FT_MPI_ABI_H

#include "core/map.h"
#include "core/symbols.h"

/* An argument of any type, or a handle. As an argument, an int has rubbish in its upper half. */
typedef uintptr_t mpi_word;

enum mpi_family { MPI_FAMILY_UNKNOWN, MPI_FAMILY_OPEN_MPI, MPI_FAMILY_MPICH, MPI_FAMILY_STANDARD };

/* Large enough for the MPI_Status of any family. */
struct mpi_status {
    _Alignas(8) int words[8];
};

/* X(name, parameters): the functions that the shim itself calls, through PMPI_. None communicates. */
#define MPI_HELPERS(X)                                                      \
    X(Get_library_version, (char *, int *))                                 \
    X(Query_thread, (int *))                                                \
    X(Error_class, (int, int *))                                            \
    X(Error_string, (int, char *, int *))                                   \
    X(Type_size, (mpi_word, int *))                                         \
    X(Type_size_x, (mpi_word, int64_t *))                                   \
    X(Get_elements_x, (const void *, mpi_word, int64_t *))                  \
    X(Test_cancelled, (const void *, int *))                                \
    X(Comm_rank, (mpi_word, int *))                                         \
    X(Comm_size, (mpi_word, int *))                                         \
    X(Comm_test_inter, (mpi_word, int *))                                   \
    X(Comm_group, (mpi_word, mpi_word *))                                   \
    X(Comm_remote_group, (mpi_word, mpi_word *))                            \
    X(Group_rank, (mpi_word, int *))                                        \
    X(Group_size, (mpi_word, int *))                                        \
    X(Group_translate_ranks, (mpi_word, int, const int *, mpi_word, int *)) \
    X(Group_free, (mpi_word *))                                             \
    X(Topo_test, (mpi_word, int *))                                         \
    X(Cartdim_get, (mpi_word, int *))                                       \
    X(Graph_neighbors_count, (mpi_word, int, int *))                        \
    X(Dist_graph_neighbors_count, (mpi_word, int *, int *, int *))

struct mpi_abi {
    enum mpi_family family;
    mpi_word handle_mask;
    size_t handle_size, status_size;
    int source_word; /* where MPI_SOURCE is in a status; MPI_TAG and MPI_ERROR follow it */
    int any_source, proc_null;
    int cartesian, graph, distributed_graph;
    mpi_word status_ignore, in_place;
    mpi_word comm_world, comm_null, request_null, byte;
    mpi_word finished_request; /* Open MPI's one handle for all sends that finished within the post */

#define MPI_HELPER_MEMBER(name, parameters) int(*name) parameters;
    MPI_HELPERS(MPI_HELPER_MEMBER)
#undef MPI_HELPER_MEMBER
};

FT_SHARED const struct ft_library mpi_library;
FT_SHARED struct mpi_abi mpi_abi;

/* Fills in mpi_abi for the library that code at `site` is using. Its family may stay unknown. */
void mpi_abi_detect(uintptr_t site);

/* Stands in for a function that the library lacks, and fails. */
int mpi_absent_function(void);

/* A function or variable of the MPI library that code at `site` is using, or NULL. */
void *mpi_lookup(const char *name, uintptr_t site);

FT_INLINE void *mpi_pointer(mpi_word argument)
{
    return (void *)argument;
}

FT_INLINE mpi_word mpi_handle(mpi_word argument)
{
    return argument & mpi_abi.handle_mask;
}

/* One of the handles that `array` points to. */
FT_INLINE mpi_word mpi_handle_at(mpi_word array, size_t index)
{
    if (mpi_abi.handle_size == sizeof(uint32_t))
        return ((const uint32_t *)mpi_pointer(array))[index];
    return ((const mpi_word *)mpi_pointer(array))[index];
}

/* An MPICH handle's top two bits are 01 if the object is predefined. */
FT_INLINE bool mpich_is_predefined(mpi_word handle)
{
    return mpi_abi.family == MPI_FAMILY_MPICH && handle >> 30 == 1;
}

/* Whether `request` stands for any operation that finished within its post. */
FT_INLINE bool mpi_request_is_finished(mpi_word request)
{
    return request == mpi_abi.finished_request || mpich_is_predefined(request);
}

/* A cache of small datatypes. A word holds a handle and, below it, the size; so threads need no lock. */
enum { MPI_TYPE_SLOTS = 256, MPI_TYPE_SIZE_BITS = 16 };
FT_SHARED _Atomic uint64_t mpi_type_sizes[MPI_TYPE_SLOTS];
FT_COLD uint64_t mpi_learn_type_size(mpi_word type);

FT_INLINE _Atomic uint64_t *mpi_type_slot(mpi_word type)
{
    return &mpi_type_sizes[ft_hash(type) % MPI_TYPE_SLOTS];
}

/* Only for a datatype that the library has accepted: asking about a bad one would raise an error of our own. */
FT_INLINE uint64_t mpi_bytes(int64_t count, mpi_word type_argument)
{
    if (FT_UNLIKELY(count <= 0))
        return 0;
    const mpi_word type = mpi_handle(type_argument);
    const uint64_t cached = atomic_load_explicit(mpi_type_slot(type), memory_order_relaxed);
    return (uint64_t)count *
           (FT_LIKELY(cached >> MPI_TYPE_SIZE_BITS == type) ? (uint16_t)cached : mpi_learn_type_size(type));
}

struct mpi_arrival {
    uint64_t bytes;
    int source, tag;
    bool cancelled;
};

struct mpi_arrival mpi_ask_status(const int *status);

/* What a receive's status says. Open MPI and MPICH lay theirs out in mpi.h, so they are part of the ABI. */
FT_INLINE struct mpi_arrival mpi_read_status(const int *status)
{
    const uint32_t *words = (const uint32_t *)status;
    if (mpi_abi.family == MPI_FAMILY_OPEN_MPI)
        return (struct mpi_arrival){words[4] | (uint64_t)words[5] << 32, status[0], status[1], status[3] != 0};
    if (mpi_abi.family == MPI_FAMILY_MPICH)
        return (struct mpi_arrival){words[0] | (uint64_t)(words[1] >> 1) << 32, status[2], status[3], words[1] & 1};
    return mpi_ask_status(status);
}

FT_INLINE int mpi_status_error(const int *status)
{
    return status[mpi_abi.source_word + 2];
}

#endif
