#include "why/symptoms.h"

static bool runs_ofed_modules(const struct process *process)
{
    const struct kernel_module *core = process_kernel_module(process, "ib_core");
    return process_kernel_module(process, "mlx_compat") || (core && core->out_of_tree);
}

static void check_host(struct why *why, const struct host *host)
{
    const struct process *process = host_process(host);
    const struct fact *ofed = process_fact(process, "ofed", "installed");
    const char *release = process_detail(process, "kernel", "linux", "release");
    const char *built_for = ofed ? detail(ofed->details, "built_for") : NULL;
    /* Without its kernel half, as in a container, OFED runs on whatever drivers the host has. */
    if (!release || !built_for || !*built_for || runs_ofed_modules(process))
        return;
    const int64_t has_modules = detail_number(ofed->details, "modules_for_kernel", UNKNOWN_NUMBER);
    const bool is_built = has_modules == 1 || list_has(built_for, release);
    const bool runs_in_box = process_kernel_module(process, "mlx5_ib") || process_kernel_module(process, "mlx4_ib");
    if (is_built && !runs_in_box)
        return;

    const char *version = detail(ofed->details, "version");
    const bool has_device = process_rdma_device(process, NULL);
    const bool has_hardware = has_device || process_adapter(process, NULL);
    struct finding *finding = why_add_host_finding(
        why, host,
        &(struct finding){
            .cause = CAUSE_OFED_KERNEL_MISMATCH,
            .severity = has_hardware ? SEVERITY_WARNING : SEVERITY_NOTE,
            .confidence = SUSPECTED,
            .lost = has_hardware && !has_device ? FABRIC_VERBS : FABRIC_OTHER,
            .summary = is_built
                           ? intern_printf(
                                 "%s is installed, but the kernel's own RDMA drivers are running under its libraries.",
                                 version ? version : "OFED")
                           : intern_printf("%s was built for kernel %s, but %s is running.", version ? version : "OFED",
                                           built_for, release),
            .fix =
                is_built
                    ? "Load OFED's drivers: `depmod -a && /etc/init.d/openibd restart`, and rebuild the initramfs."
                    : intern_printf("Check with `modinfo ib_core`. Then boot the old kernel, or run `mlnxofedinstall "
                                    "--add-kernel-support -k %s`, reboot, and reinstall GPU peer memory.",
                                    shell_word(release)),
        });
    finding_add_evidence(finding, "/usr/src/ofa_kernel on %s has builds for %s", host->name, built_for);
    if (has_modules == 0)
        finding_add_evidence(finding, "/lib/modules/%s has no OFED module", release);
    finding_add_evidence(finding, runs_in_box ? "the loaded Mellanox driver is the kernel's own"
                                              : "no Mellanox RDMA driver is loaded");
}

static void ofed_kernel_mismatch(struct why *why)
{
    FOR_EACH_POINTER(const struct host, host, why->run->hosts)
        check_host(why, host);
}
RUN_RULE(ofed_kernel_mismatch);
