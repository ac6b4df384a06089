/* Open MPI's and MPICH's own settings: misspelt, stale, or leaving out what the job needs or what would be faster. */
#include "why/layers/libfabric.h"
#include "why/layers/mpi.h"
#include "why/layers/verbs.h"
#include "why/symptoms.h"

#include <string.h>

/* Every component that some release has. */
static const struct framework {
    const char *name;
    const char *components[16];
} frameworks[] = {
    {"pml", {"ob1", "cm", "ucx", "monitoring", "v", "yalla", "crcpw", "bfo", "pami", "ubcl"}},
    {"mtl", {"ofi", "psm", "psm2", "portals4", "mxm"}},
    {"btl", {"self", "vader", "sm", "smcuda", "tcp", "openib", "ofi", "uct", "usnic", "ugni", "portals4", "scif"}},
};

static struct finding *report(struct why *why, const struct process *process, const char *summary, const char *fix)
{
    return why_add_finding(why, process,
                           &(struct finding){.cause = CAUSE_BAD_SETTING,
                                             .severity = severity_by_outcome(why),
                                             .confidence = CONFIRMED,
                                             .summary = summary,
                                             .fix = fix});
}

/* A component that was insisted on has failed. That is the setting's fault only if no other rule finds out why it did.
 */
static struct finding *report_forced(struct why *why, const struct process *process, const char *summary,
                                     const char *fix)
{
    struct finding *finding = report(why, process, summary, fix);
    if (!finding)
        return NULL;
    finding->may_be_effect = true;
    const char *lost = rdma_lost_reason(process);
    if (lost)
        finding_add_evidence(finding, "the host's RDMA hardware could not be used: %s", lost);
    return finding;
}

static void quote(struct finding *finding, const struct log_line *line)
{
    if (line)
        finding_add_evidence(finding, "%s", log_describe(line));
}

static const char *removal(const struct setting *setting)
{
    return setting_is_from_file(setting)
               ? intern_printf("Remove line %" G_GINT64_FORMAT " of %s.", setting->line, setting->origin)
               : intern_printf("Leave %s unset.", setting->name);
}

/* The setting with one word replaced, ready to paste. */
static const char *correction(const struct setting *setting, const char *word, const char *meant)
{
    g_auto(GStrv) words = g_strsplit(setting->value + setting_is_exclusion(setting), ",", -1);
    g_autoptr(GString) value = g_string_new(setting_is_exclusion(setting) ? "^" : "");
    for (char **each = words; *each; each++)
        g_string_append_printf(value, "%s%s", each == words ? "" : ",",
                               g_ascii_strcasecmp(g_strstrip(*each), word) == 0 ? meant : *each);
    if (setting_is_from_file(setting))
        return intern_printf("Change the value on line %" G_GINT64_FORMAT " of %s to %s.", setting->line,
                             setting->origin, value->str);
    return intern_printf("export %s=%s", setting->name, shell_word(value->str));
}

static struct finding *report_unknown(struct why *why, const struct process *process, const struct setting *setting,
                                      const char *word, const char *what, const char *meant)
{
    const char *summary = intern_printf("%s names \"%s\", which is not %s.", setting_describe(setting), word, what);
    if (!meant)
        return report(why, process, summary, removal(setting));
    return report(why, process, intern_printf("%s Did you mean \"%s\"?", summary, meant),
                  correction(setting, word, meant));
}

/* Open MPI's complaint that it has no such component, or NULL. */
static const struct log_line *not_found(const struct process *process, const char *framework, const char *name)
{
    g_autofree char *words = g_strdup_printf("Framework: %s Component: %s", framework, name);
    FOR_EACH(const struct log_line, line, process->logs)
        if (line->layer == FT_LAYER_MPI && g_str_has_suffix(line->text, words))
            return line;
    return NULL;
}

static bool check_names(struct why *why, const struct process *process, const struct framework *framework)
{
    const struct setting *setting = framework_setting(process, framework->name);
    if (!setting)
        return false;
    if (strchr(setting->value + strspn(setting->value, "^"), '^')) {
        quote(
            report(why, process,
                   intern_printf("%s has a ^ after its start, where Open MPI allows none.", setting_describe(setting)),
                   "Put one ^ at the start of the list: it excludes every name in it."),
            logged_line(process, "negation operator", NULL));
        return true;
    }
    bool found = false;
    g_auto(GStrv) names = framework_names(setting);
    for (char **name = names; *name; name++) {
        const bool known = g_strv_contains(framework->components, *name);
        const char *meant = known ? NULL : did_you_mean(*name, framework->components);
        const struct log_line *complaint = not_found(process, framework->name, *name);
        if (!complaint && !(meant && setting_is_exclusion(setting)))
            continue;
        quote(report_unknown(why, process, setting, *name,
                             intern_printf("a %s component %s", framework->name,
                                           known ? "that this Open MPI has or can load" : "of Open MPI"),
                             meant),
              complaint);
        found = true;
    }
    return found;
}

static void check_forced_pml(struct why *why, const struct process *process, const struct selection *selection)
{
    const struct setting *setting = framework_setting(process, "pml");
    const struct log_line *complaint = logged_line(process, "No components were able to be opened in the pml", NULL);
    if (!setting || !complaint || selection->pml)
        return;
    const struct setting *mtl = framework_setting(process, "mtl");
    const struct component *culprit = NULL;
    for (size_t i = 0; i < selection->count; i++)
        if (selection->components[i].failed && !same_text(selection->components[i].framework, "btl"))
            culprit = &selection->components[i];
    if (!culprit && !component_excluded_by(process, "pml", "cm"))
        culprit = &cm_without_mtl;
    if (!culprit)
        return;
    const bool lacks_mtl = mtl && same_text(culprit->name, "cm") && component_excluded_by(process, "mtl", "ofi");
    const char *fix = removal(setting);
    if (lacks_mtl)
        fix = intern_printf("Add `--mca mtl ofi`. Or: %s", fix);
    else if (same_text(culprit->name, "ucx"))
        fix = intern_printf("%s To use UCX on any transport, add `--mca pml_ucx_tls any --mca pml_ucx_devices any`.",
                            fix);
    const char *summary = intern_printf("%s leaves no pml that works. %s dropped out: %s.", setting_describe(setting),
                                        culprit->name, component_failure(process, culprit));
    struct finding *finding = (lacks_mtl ? report : report_forced)(why, process, summary, fix);
    if (lacks_mtl)
        finding_add_evidence(finding, "%s excludes the mtl ofi", setting_describe(mtl));
    quote(finding, complaint);
}

static void check_reach(struct why *why, const struct process *process)
{
    const struct setting *setting = framework_setting(process, "btl");
    const struct log_line *complaint = setting ? logged_line(process, "unable to reach each other", NULL) : NULL;
    if (!complaint)
        return;
    const char *missing = component_excluded_by(process, "btl", "self")  ? "self"
                          : component_excluded_by(process, "btl", "tcp") ? "tcp"
                                                                         : NULL;
    if (!missing)
        return;
    const char *summary =
        intern_printf("%s leaves out %s, and no other btl reaches every rank.", setting_describe(setting), missing);
    const char *fix = setting_is_exclusion(setting)
                          ? removal(setting)
                          : intern_printf("mpirun --mca btl %s,%s ...", shell_word(setting->value), missing);
    const bool relied_on_rdma = same_text(missing, "tcp") && rdma_lost_reason(process);
    quote((relied_on_rdma ? report_forced : report)(why, process, summary, fix), complaint);
}

/* One name that the host lacks is enough for Open MPI 4 to give up on TCP, although it says that it ignores it. */
static bool check_interfaces(struct why *why, const struct process *process)
{
    const struct setting *setting = user_setting(process, "OMPI_MCA_btl_tcp_if_include");
    const struct log_line *complaint = setting ? logged_line(process, "btl_tcp_if_include", "Value: ") : NULL;
    if (!complaint || why->run->outcome == OUTCOME_FINISHED)
        return false;
    g_autoptr(GPtrArray) present = g_ptr_array_new();
    g_autoptr(GString) list = g_string_new(NULL);
    FOR_EACH_OF(interface, interface, process) {
        g_ptr_array_add(present, (void *)interface->name);
        g_string_append_printf(list, "%s%s (%s)", list->len ? ", " : "", interface->name, interface->addresses);
    }
    g_ptr_array_add(present, NULL);
    const char *value = strstr(complaint->text, "Value: ") + strlen("Value: ");
    const char *name = intern_printf("%.*s", (int)strcspn(value, " "), value);
    struct finding *finding = report_unknown(why, process, setting, name, "an interface or subnet of this host",
                                             did_you_mean(name, (const char *const *)present->pdata));
    finding_add_evidence(finding, "%s has %s", process->host->name, list->str);
    quote(finding, complaint);
    return true;
}

static bool check_providers(struct why *why, const struct process *process, const struct setting *setting)
{
    if (!setting || !uses_layer(process, FT_LAYER_LIBFABRIC))
        return false;
    bool found = false;
    g_auto(GStrv) names = provider_names(setting->value);
    for (char **name = names; *name; name++) {
        const char *meant = is_utility_provider(*name) ? NULL : did_you_mean(*name, known_providers);
        const char *missing = names[1] ? NULL : missing_hardware(process, *name);
        struct finding *finding = NULL;
        if (meant)
            finding = report_unknown(why, process, setting, *name, "a libfabric provider", meant);
        else if (missing)
            finding =
                report(why, process,
                       intern_printf("%s asks for %s, but there is %s.", setting_describe(setting), *name, missing),
                       intern_printf("Run on hosts that have the device. Or: %s", removal(setting)));
        finding_add_evidence(finding, "MPI_Init looked for libfabric providers with %s", setting_describe(setting));
        found |= meant || missing;
    }
    return found;
}

static void check_lost_rdma(struct why *why, const struct process *process, const struct selection *selection)
{
    const struct path *path = why_path_of(why, process, SCOPE_BETWEEN_HOSTS);
    const struct rdma_port *port = active_port(process, NULL);
    if (!path || path->fabric != FABRIC_TCP || !port || !same_text(selection->pml, "ob1") ||
        !has_usable_device(process))
        return;
    const struct setting *setting = setting_that_shuts_out_rdma(process, selection);
    const struct rdma_device *device = process_rdma_device(process, port->device);
    if (!setting || !device)
        return;
    const enum fabric lost = device_fabric(device);
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){.cause = CAUSE_BAD_SETTING,
                          .severity = SEVERITY_WARNING,
                          .confidence = CONFIRMED,
                          .summary = intern_printf("%s is up, but Open MPI's settings exclude every component that "
                                                   "could use it, so the job ran over TCP.",
                                                   port->device),
                          .fix = lost == FABRIC_VERBS ? "mpirun --mca pml ucx ..."
                                                      : "mpirun --mca pml cm --mca mtl ofi ...",
                          .lost = lost});
    for (size_t i = 0; i < G_N_ELEMENTS(frameworks); i++)
        if ((setting = framework_setting(process, frameworks[i].name)))
            finding_add_evidence(finding, "%s", setting_describe(setting));
}

static void check_open_mpi(struct why *why, const struct process *process)
{
    struct selection selection;
    open_mpi_selection(process, &selection);
    bool found = check_providers(why, process, user_setting(process, "OMPI_MCA_mtl_ofi_provider_include"));
    found |= check_providers(why, process, user_setting(process, "OMPI_MCA_opal_common_ofi_provider_include"));
    for (size_t i = 0; i < G_N_ELEMENTS(frameworks); i++)
        found |= check_names(why, process, &frameworks[i]);
    if (found || check_interfaces(why, process))
        return;
    check_forced_pml(why, process, &selection);
    check_reach(why, process);
    check_lost_rdma(why, process, &selection);
}

static void check_mpich(struct why *why, const struct process *process)
{
    static const char *const netmods[] = {"ofi", "ucx", NULL};
    check_providers(why, process, mpich_setting(process, "OFI_USE_PROVIDER"));
    const struct setting *setting = mpich_setting(process, "CH4_NETMOD");
    const char *device = process_detail(process, "mpi", "library", "device");
    if (!setting || !device || !g_str_has_prefix(device, "ch4"))
        return;
    g_autofree char *name = g_ascii_strdown(setting->value, -1);
    if (g_strv_contains(netmods, name) && strstr(device, name))
        return;
    finding_add_evidence(
        report_unknown(why, process, setting, setting->value, "a netmod of this MPI", did_you_mean(name, netmods)),
        "it was built with the device %s", device);
}

static void find_bad_mpi_settings(struct why *why, const struct process *process)
{
    if (is_open_mpi(process))
        check_open_mpi(why, process);
    else if (uses_layer(process, FT_LAYER_MPI))
        check_mpich(why, process);
}
PROCESS_RULE(find_bad_mpi_settings);
