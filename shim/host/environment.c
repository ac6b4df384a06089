/* The variables that steer MPIs, fabrics and GPUs. Nothing else in the environment is recorded. */
#include "core/map.h"
#include "core/recorder.h"
#include "host/parts.h"
#include "record/secrets.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* Prefixes; one that ends in "=" is a whole name. Case is ignored, so that `fi_provider` can be pointed out. */
static const char *const user_prefixes[] = {
    "FI_",
    "OFI_",
    "UCX_",
    "UCC_",
    "OMPI_MCA",
    "OMPI_MAC_",
    "OPAL_",
    "PMIX_MCA_",
    "PRTE_MCA_",
    "I_MPI_",
    "IMPI_",
    "MPIR_",
    "MPICH_",
    "MV2_",
    "MVP_",
    "HCOLL_",
    "PSM2_",
    "PSM3_",
    "PSM_",
    "HFI_",
    "DAPL_",
    "DAT_",
    "RDMAV_",
    "IBV_",
    "RDMA_",
    "MLX4_",
    "MLX5_",
    "NCCL_",
    "RCCL_",
    "HCCL_",
    "NVSHMEM_",
    "SLINGSHOT_",
    "XPMEM_",
    "OMP_NUM_THREADS=",
    "OMP_PLACES=",
    "OMP_PROC_BIND=",
    "CUDA_VISIBLE_DEVICES=",
    "CUDA_DEVICE_ORDER=",
    "NVIDIA_VISIBLE_DEVICES=",
    "ROCR_VISIBLE_DEVICES=",
    "HIP_VISIBLE_DEVICES=",
    "ZE_AFFINITY_MASK=",
    "LD_LIBRARY_PATH=",
    "MPI_ROOT=",
    "MPI_HOME=",
    "MPICC=",
    "LOADEDMODULES=",
};

/* What launchers and schedulers set to tell a rank its place. Those that hold the command line are not here. */
static const char *const launcher_prefixes[] = {
    "OMPI_COMM_WORLD_",
    "OMPI_MCA_orte_",
    "OMPI_MCA_ess",
    "OMPI_MCA_pmix=",
    "OMPI_MCA_initial_wdir=",
    "OMPI_MCA_shmem_RUNTIME_QUERY_hint=",
    "OMPI_MCA_mca_base_env_list",
    "OMPI_MCA_num_procs=",
    "OMPI_MCA_cpu_type=",
    "OMPI_MCA_mpi_oversubscribe=",
    "OPAL_USER_PARAMS_GIVEN=",
    "OPAL_OUTPUT_STDERR_FD=",
    "PMIX_RANK=",
    "PMIX_NAMESPACE=",
    "PMIX_VERSION=",
    "PRTE_LAUNCHED=",
    "PMI_RANK=",
    "PMI_SIZE=",
    "PMI_FD=",
    "PMI_PORT=",
    "PMI_ID=",
    "MPI_LOCALRANKID=",
    "MPI_LOCALNRANKS=",
    "MPIR_CVAR_CH3_INTERFACE_HOSTNAME=",
    "MV2_COMM_WORLD_",
    "I_MPI_INFO_",
    "I_MPI_HYDRA_UUID=",
    "I_MPI_HYDRA_TOPOLIB=",
    "I_MPI_MPIRUN=",
    "I_MPI_PIN_INFO=",
    "I_MPI_PIN_MAPPING=",
    "I_MPI_PIN_UNIT=",
    "SLURM_JOB_ID=",
    "SLURM_STEP_ID=",
    "SLURM_PROCID=",
    "SLURM_LOCALID=",
    "SLURM_NTASKS=",
    "SLURM_STEP_NUM_TASKS=",
    "SLURM_STEP_NUM_NODES=",
    "SLURM_JOB_NUM_NODES=",
    "SLURM_CPUS_PER_TASK=",
    "SLURM_CPU_BIND_TYPE=",
    "SLURM_MPI_TYPE=",
    "SLURM_NETWORK=",
    "SLURM_GPUS_PER_TASK=",
    "SLURM_GPU_BIND=",
    "SLURM_GPUS_ON_NODE=",
    "SLURM_STEP_GPUS=",
    "PBS_JOBID=",
    "LSB_JOBID=",
    "FLUX_JOB_SIZE=",
    "PALS_RANKID=",
    "PALS_LOCAL_SIZE=",
    "LOCAL_RANK=",
    "WORLD_SIZE=",
};

static struct ft_map recorded; /* by the hash of NAME=VALUE */
static bool has_started;

static bool has_prefix(const char *entry, const char *const *prefixes, size_t count)
{
    const int case_bit = 'a' - 'A';
    for (size_t i = 0; i < count; i++)
        if ((entry[0] & ~case_bit) == prefixes[i][0] && strncasecmp(entry, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

void ft_record_setting(const char *name, const char *value, struct ft_details *details)
{
    char shown[FT_DETAILS_SIZE];
    ft_copy_redacted(shown, sizeof shown, ft_is_secret_name(name, strlen(name)) ? FT_REDACTED : value);
    const size_t length = strlen(shown);
    /* Libraries take the CR of a file saved on Windows for part of the value. */
    if (length > 0 && shown[length - 1] == '\r') {
        shown[length - 1] = '\0';
        ft_detail_text(details, "carriage_return", "1");
    }
    ft_detail_text(details, "value", shown);
    ft_fact("setting", name, details);
}

static void record_variable(const char *entry)
{
    const bool by_launcher = has_prefix(entry, launcher_prefixes, FT_COUNT(launcher_prefixes));
    const char *equals = strchr(entry, '=');
    if (!equals || (!by_launcher && !has_prefix(entry, user_prefixes, FT_COUNT(user_prefixes))))
        return;
    const uint64_t key = ft_hash_text(0, entry);
    if (ft_map_get(&recorded, key))
        return;
    ft_map_put(&recorded, key, &recorded);

    char name[FT_ATTRIBUTE_SIZE];
    snprintf(name, sizeof name, "%.*s", (int)(equals - entry), entry);
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail_text(&details, "origin", has_started ? "runtime" : "environment");
    if (by_launcher)
        ft_detail_text(&details, "by_launcher", "1");
    ft_record_setting(name, equals + 1, &details);
}

void ft_record_environment(void)
{
    for (char **entry = environ; entry && *entry; entry++)
        record_variable(*entry);
    has_started = true;
}

static void forget_variables(void)
{
    recorded = (struct ft_map){0};
    has_started = false;
}
FT_HOOK(FT_AT_FORK, forget_variables);
