#include "layers/mpi/abi.h"

#include <errno.h>

const struct ft_library mpi_library = {FT_LAYER_MPI,
                                       {"libmpi.so.40", "libmpi.so.12", "libmpich.so.12", "libmpi.so.0",
                                        "libmpi_abi.so.1", "libmpi_abi.so.0", "libmpi.so.20"}};

struct mpi_abi mpi_abi;
_Atomic uint64_t mpi_type_sizes[MPI_TYPE_SLOTS];

/* Open MPI's handles are the addresses of its variables: see open_mpi_abi(). */
static const struct mpi_abi open_mpi_constants = {
    .family = MPI_FAMILY_OPEN_MPI,
    .handle_mask = UINTPTR_MAX,
    .handle_size = sizeof(void *),
    .status_size = 24,
    .any_source = -1,
    .proc_null = -2,
    .cartesian = 1,
    .graph = 2,
    .distributed_graph = 3,
    .in_place = 1,
};

static const struct mpi_abi mpich_abi = {
    .family = MPI_FAMILY_MPICH,
    .handle_mask = UINT32_MAX,
    .handle_size = sizeof(int),
    .status_size = 20,
    .source_word = 2,
    .any_source = -2,
    .proc_null = -1,
    .cartesian = 2,
    .graph = 1,
    .distributed_graph = 3,
    .status_ignore = 1,
    .in_place = UINTPTR_MAX,
    .comm_world = 0x44000000,
    .comm_null = 0x04000000,
    .request_null = 0x2c000000,
    .byte = 0x4c00010d,
};

/* The ABI of the MPI 5.0 standard. */
static const struct mpi_abi standard_abi = {
    .family = MPI_FAMILY_STANDARD,
    .handle_mask = UINTPTR_MAX,
    .handle_size = sizeof(void *),
    .status_size = 32,
    .any_source = -1,
    .proc_null = -3,
    .cartesian = 211,
    .graph = 212,
    .distributed_graph = 213,
    .in_place = 1,
    .comm_world = 0x101,
    .comm_null = 0x100,
    .request_null = 0x180,
    .byte = 0x247,
};

void *mpi_lookup(const char *name, uintptr_t site)
{
    void *found = ft_lookup(&mpi_library, name, NULL);
    if (found)
        return found;
    /* A plug-in that was loaded privately may bring an MPI of any name: search what it depends on. */
    const char *caller = ft_module_path(site);
    return caller && *caller ? ft_lookup(&(struct ft_library){FT_LAYER_MPI, {caller}}, name, NULL) : NULL;
}

/* The executable may hold its own copy of a variable, and then that is the one in use. */
static mpi_word variable_address(const char *name, uintptr_t site)
{
    void *global = ft_lookup_global(name);
    return (mpi_word)(global ? global : mpi_lookup(name, site));
}

static struct mpi_abi open_mpi_abi(uintptr_t site)
{
    struct mpi_abi abi = open_mpi_constants;
    abi.comm_world = variable_address("ompi_mpi_comm_world", site);
    abi.comm_null = variable_address("ompi_mpi_comm_null", site);
    abi.request_null = variable_address("ompi_request_null", site);
    abi.byte = variable_address("ompi_mpi_byte", site);
    abi.finished_request = variable_address("ompi_request_empty", site);
    return abi;
}

/* Libraries with an ABI of their own have this function too, and answer -1. */
static bool has_standard_abi(uintptr_t site)
{
    int (*get_version)(int *, int *) = (int (*)(int *, int *))mpi_lookup("PMPI_Abi_get_version", site);
    int major = 0;
    int minor = 0;
    return get_version && get_version(&major, &minor) == 0 && major == 1;
}

/* MPI_ERR_UNKNOWN, which MPICH numbers one lower. */
int mpi_absent_function(void)
{
    enum { UNKNOWN_ERROR = 14 };
    return UNKNOWN_ERROR - (mpi_abi.family == MPI_FAMILY_MPICH);
}

static ft_function *find_helper(const char *name, uintptr_t site)
{
    ft_function *helper = (ft_function *)mpi_lookup(name, site);
    return helper ? helper : (ft_function *)mpi_absent_function;
}

void mpi_abi_detect(uintptr_t site)
{
    struct mpi_abi abi = {MPI_FAMILY_UNKNOWN};
    if (has_standard_abi(site))
        abi = standard_abi;
    else if (mpi_lookup("ompi_mpi_comm_world", site))
        abi = open_mpi_abi(site);
    else if (mpi_lookup("MPIR_Dup_fn", site))
        abi = mpich_abi;

#define FIND_HELPER(name, parameters) abi.name = (int(*) parameters)find_helper("PMPI_" #name, site);
    MPI_HELPERS(FIND_HELPER)
    mpi_abi = abi;
}

uint64_t mpi_learn_type_size(mpi_word type)
{
    FT_KEEP_ERRNO;
    int64_t size = 0;
    int small_size = -1;
    if (mpi_abi.Type_size(type, &small_size) == 0 && small_size >= 0)
        size = small_size;
    else if (mpi_abi.Type_size_x(type, &size) != 0 || size < 0)
        return 0;
    if (size <= UINT16_MAX && type <= UINT64_MAX >> MPI_TYPE_SIZE_BITS)
        atomic_store_explicit(mpi_type_slot(type), type << MPI_TYPE_SIZE_BITS | (uint64_t)size, memory_order_relaxed);
    return (uint64_t)size;
}

struct mpi_arrival mpi_ask_status(const int *status)
{
    int64_t bytes = 0;
    int cancelled = 0;
    mpi_abi.Get_elements_x(status, mpi_abi.byte, &bytes);
    mpi_abi.Test_cancelled(status, &cancelled);
    return (struct mpi_arrival){bytes > 0 ? (uint64_t)bytes : 0, status[0], status[1], cancelled != 0};
}
