/* Many builds link XPMEM's library, so its absence is a warning only on a host that was meant to have it. */
#include "why/symptoms.h"

#include <string.h>

#define NODE "/dev/xpmem"

static const struct setting *setting_that_wants_it(const struct process *process)
{
    FOR_EACH_OF(setting, setting, process) {
        const bool chooses = g_str_has_prefix(setting->name, "OMPI_MCA_") ||
                             g_str_has_prefix(setting->name, "MPICH_") || same_text(setting->name, "UCX_TLS");
        if (chooses && setting->value[0] != '^' && !strchr(setting->value, '/') && strcasestr(setting->value, "xpmem"))
            return setting;
        if (strstr(setting->name, "XPMEM") && same_text(setting->value, "1"))
            return setting;
    }
    return NULL;
}

static const struct call *failed_open(const struct process *process)
{
    FOR_EACH_CALL(call, process, "open")
        if (detail_is(call->arguments, "path", NODE) || detail_is(call->results, "path", NODE))
            return call;
    return NULL;
}

static void xpmem(struct why *why, const struct process *process)
{
    const struct call *call = failed_open(process);
    const struct device_node *node = process_device_node(process, NODE);
    const bool is_loaded = process_kernel_module(process, "xpmem");
    const char *module_file = process_detail(process, "module-file", "xpmem", "path");
    const bool would_be_used =
        process_library(process, "libxpmem") || (is_doctor_run(why->run) && (is_loaded || module_file));
    if (!call && (!would_be_used || (node && !*node->error)))
        return;

    struct finding finding = {.cause = CAUSE_XPMEM, .confidence = CONFIRMED};
    const char *trouble = "its kernel module is not loaded";
    finding.fix = intern_printf("Run `%s %s && chmod 666 " NODE
                                "`. To outlast a reboot, list it in /etc/modules-load.d and add the "
                                "udev rule KERNEL==\"xpmem\", MODE=\"0666\".",
                                module_file ? "insmod" : "modprobe", module_file ? shell_word(module_file) : "xpmem");
    if (node) {
        trouble = intern_printf(NODE " (mode %s) is closed to this user", node->mode);
        finding.fix =
            "Run `chmod 666 " NODE "`. To outlast a reboot, add the udev rule KERNEL==\"xpmem\", MODE=\"0666\".";
    } else if (is_loaded) {
        trouble = "its module is loaded, but " NODE " is missing";
        finding.fix = "Pass the node into the container: `--device " NODE "`.";
    }
    const struct setting *setting = setting_that_wants_it(process);
    finding.severity = node || is_loaded || module_file || setting ? SEVERITY_WARNING : SEVERITY_NOTE;
    finding.summary =
        intern_printf("XPMEM cannot be used: %s. Large messages within a host take a slower way.", trouble);
    struct finding *added = why_add_finding(why, process, &finding);
    finding_add_evidence(added, "%s",
                         call ? call_describe(call) : intern_printf(NODE ": %s", node ? node->error : "ENOENT"));
    if (module_file)
        finding_add_evidence(added, "the module is installed as %s", module_file);
    if (setting)
        finding_add_evidence(added, "%s asks for it", setting_describe(setting));
}
PROCESS_RULE(xpmem);
