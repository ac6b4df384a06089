#include "launcher/launch.h"

#include "core/clock.h"
#include "core/files.h"
#include "core/map.h"
#include "core/text.h"
#include "launcher/forward.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* "KEY:JOB", set by a launcher that has the shim. Ranks reached by ssh have no variable of the scheduler. */
#define LAUNCH_VARIABLE "FABTRACE_LAUNCH"

/* Whatever starts ranks and tells them their place. */
struct manager {
    const char *sign; /* a variable that only it sets */
    const char *rank, *size, *local_rank;
    bool is_slurm;
};

/* Innermost first: mpirun's ranks inherit the variables of the Slurm step that started its daemons. */
static const struct manager managers[] = {
    {"TORCHELASTIC_RUN_ID", "RANK", "WORLD_SIZE", "LOCAL_RANK", false},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK", false},
    {"MPIRUN_ID", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_RANK", false},
    {"MPI_LOCALRANKID", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", false},
    {"WORLD_SIZE", "RANK", "WORLD_SIZE", "LOCAL_RANK", false},
    {"SLURM_STEP_ID", "SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID", true},
    {"PALS_APID", "PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_RANKID", false},
    {"FLUX_JOB_ID", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_TASK_LOCAL_ID", false},
    {"PMIX_NAMESPACE", "PMIX_RANK", "PMI_SIZE", "PMIX_LOCAL_RANK", false},
};

/* The launch of a process that no launcher started. Its forks inherit it. */
static uint64_t own_key;

static const char *variable(const char *name)
{
    return ft_or_empty(getenv(name));
}

static int number_variable(const char *name)
{
    const char *text = variable(name);
    char *end;
    const long number = strtol(text, &end, 10);
    return *text && !*end && number >= 0 && number <= INT_MAX ? (int)number : -1;
}

int ft_launch_descriptor(void)
{
    return number_variable("PMI_FD");
}

static uint64_t hash_variable(uint64_t hash, const char *name)
{
    return ft_hash_text(hash, variable(name));
}

static const char *scheduler_job(void)
{
    static const char *const names[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"};
    for (size_t i = 0; i < FT_COUNT(names); i++)
        if (*variable(names[i]))
            return variable(names[i]);
    return "";
}

void ft_launch_load(int argc, char **argv)
{
    const uint64_t unique[] = {ft_system_clock(CLOCK_REALTIME), ft_ticks(), (uint64_t)getpid(), (uintptr_t)argv};
    own_key = ft_hash_bytes(0, unique, sizeof unique);

    const enum ft_launcher launcher = ft_launcher_kind();
    if (launcher == FT_NO_LAUNCHER)
        return;
    char name[sizeof((struct ft_launch){0}).job + sizeof "0123456789abcdef:"];
    snprintf(name, sizeof name, "%016" PRIx64 ":%s", own_key, scheduler_job());
    setenv(LAUNCH_VARIABLE, name, 1);
    ft_forward(launcher, argc, argv);
}

/* MPICH's Hydra names its job in no variable. Its proxy, which made the PMI socket, has mpiexec's address. */
static uint64_t hash_hydra_address(uint64_t hash)
{
    struct ucred proxy;
    socklen_t size = sizeof proxy;
    if (syscall(SYS_getsockopt, ft_launch_descriptor(), SOL_SOCKET, SO_PEERCRED, &proxy, &size) != 0)
        return hash;
    char words[PATH_MAX];
    const ssize_t length = ft_read_file(words, sizeof words, "/proc/%d/cmdline", proxy.pid);
    static const char option[] = "--control-port";
    const char *found = length > 0 ? memmem(words, (size_t)length, option, sizeof option) : NULL;
    return found ? ft_hash_text(hash, found + sizeof option) : hash;
}

/*
 * Ranks of PyTorch and its kin meet at an address, but launch after launch uses the same one. So on one host their
 * parent tells launches apart, and on several the scheduler's job.
 */
static uint64_t hash_meeting_point(uint64_t hash)
{
    hash = ft_hash_text(hash_variable(hash_variable(hash, "MASTER_ADDR"), "MASTER_PORT"), scheduler_job());
    const char *address = variable("MASTER_ADDR");
    const bool on_one_host = number_variable("LOCAL_WORLD_SIZE") == number_variable("WORLD_SIZE") || !*address ||
                             strcmp(address, "localhost") == 0 || strcmp(address, "127.0.0.1") == 0;
    const pid_t parent = getppid();
    return on_one_host ? ft_hash_bytes(hash, &parent, sizeof parent) : hash_variable(hash, "SLURM_STEP_ID");
}

/* What stands for the launch when the shim was given to the ranks alone, as with `mpirun -x LD_PRELOAD=...`. */
static uint64_t key_from_manager(const struct manager *manager)
{
    static const char *const names[] = {
        "OMPI_MCA_orte_hnp_uri", "I_MPI_HYDRA_UUID", "MPIRUN_ID",   "MPIRUN_HOST",
        "MPIRUN_PORT",           "PALS_APID",        "FLUX_JOB_ID", "TORCHELASTIC_RUN_ID",
    };
    uint64_t key = 0;
    for (size_t i = 0; i < FT_COUNT(names); i++)
        key = hash_variable(key, names[i]);
    if (manager->is_slurm) {
        key = hash_variable(hash_variable(key, "SLURM_JOB_ID"), "SLURM_STEP_ID");
        return hash_variable(key, "SLURM_SRUN_COMM_PORT");
    }
    if (strcmp(manager->rank, "RANK") == 0)
        return hash_meeting_point(key);
    if (*variable("OMPI_MCA_orte_hnp_uri"))
        return key;
    /* PRRTE's jobs are "LAUNCH@1", "LAUNCH@2" and so on. */
    const char *namespace = variable("PMIX_NAMESPACE");
    return hash_hydra_address(ft_hash_bytes(key, namespace, strcspn(namespace, "@")));
}

/* A spawned job has another PMIx namespace, or under Hydra at least says that it was spawned. */
static uint64_t world_in(uint64_t key)
{
    return hash_variable(hash_variable(hash_variable(key, "PMIX_NAMESPACE"), "HYDRA_BSTRAP_PGID"), "PMI_SPAWNED") | 1;
}

static const struct manager *find_manager(void)
{
    for (size_t i = 0; i < FT_COUNT(managers); i++)
        if (*variable(managers[i].sign) && number_variable(managers[i].rank) >= 0)
            return &managers[i];
    return NULL;
}

void ft_launch_identify(struct ft_launch *launch)
{
    *launch = (struct ft_launch){.key = own_key, .rank = -1, .size = -1, .local_rank = -1};
    const struct manager *manager = find_manager();
    const char *name = variable(LAUNCH_VARIABLE);
    if (*name)
        launch->key = ft_hash_text(0, name);
    else if (manager)
        launch->key = key_from_manager(manager);

    if (manager) {
        /* With FABTRACE_RUN, ranks that were started by hand belong together whoever their parents are. */
        const bool by_hand = strcmp(manager->rank, "RANK") == 0 && *variable("FABTRACE_RUN");
        launch->world = world_in(by_hand ? hash_variable(hash_variable(0, "MASTER_ADDR"), "MASTER_PORT") : launch->key);
        launch->rank = number_variable(manager->rank);
        launch->size = number_variable(manager->size);
        launch->local_rank = number_variable(manager->local_rank);
    }

    const char *job = scheduler_job();
    if (!*job && strchr(name, ':'))
        job = strchr(name, ':') + 1;
    if (manager && manager->is_slurm)
        snprintf(launch->job, sizeof launch->job, "%s.%s", job, variable("SLURM_STEP_ID"));
    else
        snprintf(launch->job, sizeof launch->job, "%s", job);

    if (*variable("FABTRACE_RUN"))
        launch->key = hash_variable(0, "FABTRACE_RUN");
}
