#include "why/symptoms.h"

#include <string.h>

/* From this release of the driver on, one process can use several MIG instances. */
enum { FIRST_DRIVER_WITH_SEVERAL_INSTANCES = 570 };

static const struct setting *visible_devices(const struct process *process)
{
    const struct setting *setting = process_setting(process, "CUDA_VISIBLE_DEVICES");
    return setting ? setting : process_setting(process, "NVIDIA_VISIBLE_DEVICES");
}

static void several_mig_instances(struct why *why, const struct process *process)
{
    const struct setting *setting = visible_devices(process);
    if (!setting)
        return;
    int instances = 0;
    for (const char *id = strstr(setting->value, "MIG-"); id; id = strstr(id + 1, "MIG-"))
        instances++;
    const char *driver = process_detail(process, "gpu", "nvidia", "driver");
    if (instances < 2 || (driver && g_ascii_strtoll(driver, NULL, 10) >= FIRST_DRIVER_WITH_SEVERAL_INSTANCES))
        return;
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){
            .cause = CAUSE_GPU_VISIBILITY,
            .severity = SEVERITY_WARNING,
            .confidence = SUSPECTED,
            .summary = intern_printf("Each of these processes is given %d MIG instances, but CUDA uses only the first.",
                                     instances),
            .fix = "Run a rank for each instance, with one MIG id in its CUDA_VISIBLE_DEVICES, or ask for one larger "
                   "instance. To check, compare cudaGetDeviceCount() with `nvidia-smi -L`.",
        });
    finding_add_evidence(finding, "%s", setting_describe(setting));
    if (driver)
        finding_add_evidence(finding, "the NVIDIA driver is %s", driver);
}
PROCESS_RULE(several_mig_instances);

/* The GPUs whose nodes the process may open. A scheduler that binds GPUs to tasks closes the others. */
static const char *open_gpus(const struct process *process)
{
    static const char prefix[] = "/dev/nvidia";
    g_autoptr(GString) nodes = g_string_new(NULL);
    FOR_EACH_OF(device_node, node, process)
        if (g_str_has_prefix(node->name, prefix) && g_ascii_isdigit(node->name[strlen(prefix)]) && !*node->error)
            g_string_append_printf(nodes, "%s%s", nodes->len ? " " : "", node->name);
    return intern(nodes->len ? nodes->str : "no GPU");
}

static const char *view_of(const struct process *process)
{
    const struct setting *setting = visible_devices(process);
    return intern_printf("may open %s, with %s", open_gpus(process),
                         setting ? setting_describe(setting) : "CUDA_VISIBLE_DEVICES unset");
}

static const char *ipc_failure(const struct process *process)
{
    const struct log_line *line = logged_line(process, "cuIpcOpenMemHandle", NULL);
    return line ? log_describe(line) : NULL;
}

/* A GPU for each rank is common and works, so this needs a failure as well. */
static void hidden_peer_gpus(struct why *why, const struct process *process)
{
    if (!process_library(process, "libcuda"))
        return;
    const char *failure = ipc_failure(process);
    const struct thread *thread =
        process->threads && process->threads->len ? &g_array_index(process->threads, struct thread, 0) : NULL;
    const bool died_in_transfer = process_ended_badly(process) && process->state != PROCESS_VANISHED && thread &&
                                  thread->op && thread->row.state == FT_THREAD_INSIDE &&
                                  thread->op->role >= FT_ROLE_SEND;
    const GPtrArray *neighbours = process->host->processes;
    const struct process *other = neighbours->pdata[neighbours->pdata[0] == process ? neighbours->len - 1 : 0];
    if ((!failure && !died_in_transfer) || view_of(process) == view_of(other))
        return;
    const enum severity severity_without_log =
        open_gpus(process) != open_gpus(other) ? SEVERITY_WARNING : SEVERITY_NOTE;
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){
            .cause = CAUSE_GPU_VISIBILITY,
            .severity = failure ? severity_by_outcome(why) : severity_without_log,
            .confidence = SUSPECTED,
            .summary = "Ranks on one host cannot see each other's GPUs, which CUDA IPC between them needs.",
            .fix =
                "Allocate GPUs by node (`--gpus-per-node`, `--gpu-bind=none`) and choose one in the program, or turn "
                "CUDA IPC off: UCX_TLS=^cuda_ipc, OMPI_MCA_btl_smcuda_use_cuda_ipc=0, MPICH_GPU_IPC_ENABLED=0.",
        });
    finding_add_evidence(finding, "%s",
                         failure ? failure : intern_printf("rank %d died in %s", process->rank, thread->op->name));
    finding_add_evidence(finding, "rank %d %s", process->rank, view_of(process));
    finding_add_evidence(finding, "rank %d %s", other->rank, view_of(other));
}
PROCESS_RULE(hidden_peer_gpus);
