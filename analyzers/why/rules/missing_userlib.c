/* missing-userlib: the kernel's side is in order, but a library or plug-in that drives the device is not installed. */
#include "why/layers/nccl.h"
#include "why/layers/verbs.h"

#include <string.h>

#define INSTALL_RDMA_CORE                                                                                          \
    "Install rdma-core where the ranks run, in the image if they run in a container (Debian, Ubuntu: apt install " \
    "ibverbs-providers librdmacm1; RHEL: dnf install libibverbs librdmacm)."

static struct finding *report(struct why *why, const struct process *process, const struct rdma_device *device,
                              enum confidence confidence, const char *summary, const char *fix)
{
    struct finding *finding = why_add_finding(why, process,
                                              &(struct finding){.cause = CAUSE_MISSING_USERLIB,
                                                                .severity = loss_severity(why, process),
                                                                .confidence = confidence,
                                                                .lost = device_fabric(device),
                                                                .summary = summary,
                                                                .fix = fix});
    finding_add_evidence(finding, "%s (driver %s) is in sysfs, and its device node can be opened", device->name,
                         *device->driver ? device->driver : "unknown");
    return finding;
}

static void report_provider(struct why *why, const struct process *process, const struct rdma_device *device)
{
    struct finding *finding =
        report(why, process, device, CONFIRMED, intern_printf("%s.", obstacle_text(process, device)),
               INSTALL_RDMA_CORE " Both the provider library and its file in /etc/libibverbs.d are needed.");
    finding_add_evidence(finding, "ibv_get_device_list did not return %s", device->name);
    bool any_failed = false;
    FOR_EACH_OF(load_failure, failure, process)
        if (strstr(failure->error, "-rdmav")) {
            finding_add_evidence(finding, "%s", failure->error);
            any_failed = true;
        }
    bool any_loaded = false;
    FOR_EACH_OF(library, library, process)
        any_loaded = any_loaded || strstr(library->name, "-rdmav");
    if (!any_loaded && !any_failed)
        finding_add_evidence(finding, "libibverbs tried to load no provider, so /etc/libibverbs.d is missing or empty");
}

static bool check_load_failures(struct why *why, const struct process *process)
{
    FOR_EACH_OF(rdma_device, device, process) {
        const struct load_failure *failure = missing_rdma_library(process, device);
        if (!failure || device_obstacle(process, device) != OBSTACLE_NONE)
            continue;
        const bool is_rdma_core =
            !strstr(failure->name, "libuc") && !strstr(failure->name, "libfabric") && !strstr(failure->name, "libpsm");
        const char *fix = is_rdma_core ? INSTALL_RDMA_CORE
                                       : intern_printf("Install %s where the ranks run, or add its folder to "
                                                       "LD_LIBRARY_PATH.",
                                                       failure->name);
        const char *summary = intern_printf("%s is up, but %s is not installed.", device->name, failure->name);
        finding_add_evidence(report(why, process, device, CONFIRMED, summary, fix), "%s", failure->error);
        return true;
    }
    return false;
}

/* These libraries do not ask the loader why a load failed, so there is no error to quote. */
static void check_collectives(struct why *why, const struct process *process)
{
    const struct fact *library = collective_library(process);
    const struct rdma_device *device = nccl_lacks_plug_in(process);
    if (device) {
        const char *summary =
            intern_printf("%s reaches EFA only through a network plug-in, and none was loaded.", library->subject);
        const char *fix = "Install aws-ofi-nccl, and add the folder of its libnccl-net.so to LD_LIBRARY_PATH.";
        struct finding *finding = report(why, process, device, CONFIRMED, summary, fix);
        FOR_EACH_OF(load_failure, failure, process)
            if (strstr(failure->error, "ccl-net") || strstr(failure->error, "libfabric"))
                finding_add_evidence(finding, "%s", failure->error);
    } else if ((device = nccl_lacks_libibverbs(process))) {
        const char *summary =
            intern_printf("%s is up, but %s did not load libibverbs.", device->name, library->subject);
        finding_add_evidence(report(why, process, device, SUSPECTED, summary, INSTALL_RDMA_CORE),
                             "libibverbs is not among the process's libraries; ldconfig -p | grep ibverbs settles it");
    }
}

static void find_missing_userlib(struct why *why, const struct process *process)
{
    if (!has_usable_device(process)) {
        FOR_EACH_OF(rdma_device, device, process)
            if (device_obstacle(process, device) == OBSTACLE_NO_PROVIDER && active_port(process, device->name))
                report_provider(why, process, device);
        return;
    }
    if ((fell_back(why, process) || !used_rdma(why, process)) && check_load_failures(why, process))
        return;
    if (fell_back(why, process))
        check_collectives(why, process);
}
PROCESS_RULE(find_missing_userlib);
