/* Settings that are each valid, but with which a job cannot start or reach its other hosts. */
#include "why/layers/mpi_intel.h"

static void report(struct why *why, const struct process *process, const char *summary, const char *fix,
                   const char *evidence)
{
    const struct finding finding = {.cause = CAUSE_BAD_SETTING,
                                    .severity = SEVERITY_ERROR,
                                    .confidence = CONFIRMED,
                                    .summary = summary,
                                    .fix = fix};
    finding_add_evidence(why_add_finding(why, process, &finding), "%s", evidence);
}

static void only_shared_memory(struct why *why, const struct process *process)
{
    static const struct {
        const char *name, *better;
        enum ft_layer layer;
    } choosers[] = {
        {"I_MPI_FABRICS", "shm:ofi", FT_LAYER_MPI},
        {"FI_PROVIDER", "tcp", FT_LAYER_LIBFABRIC},
        {"I_MPI_OFI_PROVIDER", "tcp", FT_LAYER_LIBFABRIC},
    };
    if (why->run->hosts->len == 1 || why->run->outcome == OUTCOME_FINISHED || !why->run->mpi ||
        why_path_of(why, process, SCOPE_BETWEEN_HOSTS))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(choosers); i++) {
        const struct setting *setting = user_setting(process, choosers[i].name);
        const bool is_read = uses_layer(process, choosers[i].layer) &&
                             (!g_str_has_prefix(choosers[i].name, "I_MPI_") || intel_mpi_of(process) != NOT_INTEL_MPI);
        if (setting && is_read && same_text(setting->value, "shm"))
            report(why, process,
                   intern_printf("%s allows only shared memory, which does not reach other hosts.",
                                 setting_describe(setting)),
                   intern_printf("Unset %s, or set it to %s.", setting->name, choosers[i].better),
                   intern_printf("the job has ranks on %s, and nothing was sent between them",
                                 format_plural(why->run->hosts->len, "host")));
    }
}
PROCESS_RULE(only_shared_memory);

static void include_with_exclude(struct why *why, const struct process *process)
{
    const struct log_line *line =
        why->run->outcome == OUTCOME_FINISHED ? NULL : logged_line(process, "mutually-exclusive MCA", NULL);
    const struct setting *include = line ? user_setting(process, "OMPI_MCA_btl_tcp_if_include") : NULL;
    const struct setting *exclude = line ? user_setting(process, "OMPI_MCA_btl_tcp_if_exclude") : NULL;
    if (include && exclude)
        report(why, process,
               intern_printf("%s and %s cannot both be set; Open MPI drops TCP.", setting_describe(include),
                             setting_describe(exclude)),
               "Keep only btl_tcp_if_include.", log_describe(line));
}
PROCESS_RULE(include_with_exclude);

/* Intel MPI's libfabric has no provider built in. */
static void no_provider_plugins(struct why *why, const struct process *process)
{
    const struct call *call = unfinished_init(process) ? failed_call(process, "fi_getinfo", "FI_ENODATA") : NULL;
    if (!call || intel_mpi_of(process) == NOT_INTEL_MPI || user_setting(process, "FI_PROVIDER"))
        return;
    FOR_EACH_OF(library, library, process)
        if (g_str_has_suffix(library->name, "-fi"))
            return;
    FOR_EACH_OF(load_failure, failure, process)
        if (g_strrstr(failure->name, "-fi.so") && !g_strrstr(failure->error, "No such file"))
            return;
    const struct setting *path = user_setting(process, "FI_PROVIDER_PATH");
    report(why, process,
           intern_printf("libfabric found no provider to load: %s.",
                         path ? intern_printf("there is none in %s", setting_describe(path))
                              : "FI_PROVIDER_PATH is unset"),
           "Source Intel MPI's env/vars.sh, or set FI_PROVIDER_PATH to the folder that has libtcp-fi.so.",
           call_describe(call));
}
PROCESS_RULE(no_provider_plugins);
