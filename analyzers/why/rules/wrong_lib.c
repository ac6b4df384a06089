/* Another copy of a library won the search, and it lacks a symbol or a provider that was needed. */
#include "why/rules/not_built.h"

#include <string.h>

static bool is_under(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    while (length && folder[length - 1] == '/')
        length--;
    return length && strncmp(path, folder, length) == 0 && path[length] == '/';
}

/* What made the loader pick `library`, with the way to undo it. False if no setting did. */
static bool find_steering(const struct process *process, const struct library *library, const char **how,
                          const char **fix)
{
    static const char *const prefixes[] = {"OPAL_PREFIX", "MPI_ROOT", "I_MPI_ROOT"};
    const char *prefix_name = NULL, *prefix = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes) && !prefix_name; i++) {
        const struct setting *setting = user_setting(process, prefixes[i]);
        if (setting && !same_text(setting->value, "/usr") && is_under(library->loaded_as, setting->value)) {
            prefix_name = setting->name;
            prefix = setting_describe(setting);
        }
    }
    const char *search_path = setting_value(process, "LD_LIBRARY_PATH");
    g_autofree char *folder = g_path_get_dirname(library->loaded_as);
    g_auto(GStrv) entries = g_strsplit(search_path ? search_path : "", ":", 0);
    for (char **entry = entries; *entry; entry++)
        if (is_under(library->loaded_as, *entry) && strlen(*entry) >= strlen(folder)) {
            *how = intern_printf("%s in LD_LIBRARY_PATH%s%s", *entry, prefix ? ", with " : "", prefix ? prefix : "");
            *fix = intern_printf("take %s out of LD_LIBRARY_PATH%s%s", *entry, prefix ? ", and unset " : "",
                                 prefix ? prefix_name : "");
            return true;
        }
    if (prefix) {
        *how = prefix;
        *fix = intern_printf("unset %s, or point it at the installation that you mean", prefix_name);
    }
    return prefix;
}

static const struct library_copy *other_copy(const struct process *process, const char *name)
{
    FOR_EACH_OF(library_copy, copy, process)
        if (same_text(copy->name, name))
            return copy;
    return NULL;
}

static void add_copies(struct finding *finding, const struct process *process, const struct library *library)
{
    finding_add_evidence(finding, "loaded: %s%s%s", library->path, *library->version ? ", version " : "",
                         library->version);
    FOR_EACH_OF(library_copy, copy, process)
        if (same_text(copy->name, library->name))
            finding_add_evidence(finding, "passed over: %s", copy->path);
}

/* "/opt/old/libfabric.so.1: version `FABRIC_1.2' not found (required by ...)" names the copy that is too old. */
static void check_load_failure(struct why *why, const struct process *process, const struct load_failure *failure)
{
    static const char *const versions[] = {"FABRIC_", "IBVERBS_", "RDMACM_", "MLX5_", "EFA_", "DAT_"};
    const char *version = strstr(failure->error, ": version `");
    if (!version || !strstr(version, "not found"))
        return;
    const char *wanted = strchr(version, '`') + 1;
    bool is_fabric = false;
    for (size_t i = 0; i < G_N_ELEMENTS(versions); i++)
        is_fabric |= g_str_has_prefix(wanted, versions[i]);
    if (!is_fabric)
        return;

    const char *path = intern_printf("%.*s", (int)(version - failure->error), failure->error);
    g_autofree char *file = g_path_get_basename(path);
    const char *stem = intern_printf("%.*s", (int)strcspn(file, "."), file);
    const struct library *loaded = process_library(process, stem);
    const struct library old = {.name = stem, .path = path, .loaded_as = path, .version = ""};
    const char *how = NULL, *fix = intern_printf("put a newer %s first in LD_LIBRARY_PATH", file);
    find_steering(process, &old, &how, &fix);
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){.cause = CAUSE_WRONG_LIB,
                          .severity = severity_by_exit(process),
                          .confidence = CONFIRMED,
                          .summary = intern_printf("%s is older than what a library needs: it lacks %.*s.%s", path,
                                                   (int)strcspn(wanted, "'"), wanted,
                                                   how ? intern_printf(" It was picked by %s.", how) : ""),
                          .fix = fix});
    finding_add_evidence(finding, "%s", failure->error);
    if (loaded)
        add_copies(finding, process, loaded);
}

static void check_libfabric(struct why *why, const struct process *process)
{
    const struct library *library = process_library(process, "libfabric");
    const struct library_copy *copy = library ? other_copy(process, "libfabric") : NULL;
    const char *how, *fix;
    if (!copy || !find_steering(process, library, &how, &fix))
        return;
    AUTO(survey) survey = survey_new(process);
    const char *core = survey ? unbuilt_provider(survey) : NULL;
    if (!core || (provider_fabric(core) != FABRIC_OTHER && why_used(why, process, provider_fabric(core))))
        return;
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){.cause = CAUSE_WRONG_LIB,
                          .severity = survey_opened_any(survey) ? SEVERITY_WARNING : severity_by_exit(process),
                          .confidence = SUSPECTED,
                          .summary =
                              intern_printf("%s picked %s, which was built without the %s provider, in place of %s.",
                                            how, library->path, core, copy->path),
                          .fix = intern_printf("%s; first check the other copy with: LD_PRELOAD=%s fi_info -p %s", fix,
                                               shell_word(copy->path), core),
                          .lost = provider_fabric(core)});
    add_copies(finding, process, library);
}

static void find_wrong_lib(struct why *why, const struct process *process)
{
    FOR_EACH_OF(load_failure, failure, process)
        check_load_failure(why, process, failure);
    check_libfabric(why, process);
}
PROCESS_RULE(find_wrong_lib);

/* Variables left by another Open MPI make this one load that one's components, or none. */
static void foreign_prefix(struct why *why, const struct process *process)
{
    const struct library *library = unfinished_init(process) ? process_library(process, "libopen-pal") : NULL;
    const struct setting *prefix = library ? user_setting(process, "OPAL_PREFIX") : NULL;
    if (!prefix || !*prefix->value || is_under(library->path, prefix->value) ||
        is_under(library->loaded_as, prefix->value))
        return;
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){
            .cause = CAUSE_WRONG_LIB,
            .severity = SEVERITY_ERROR,
            .confidence = SUSPECTED,
            .summary = intern_printf("%s points to another Open MPI than the one that the program loaded.",
                                     setting_describe(prefix)),
            .fix = "Run `unset OPAL_PREFIX OPAL_LIBDIR`, or put that installation's lib first in LD_LIBRARY_PATH. `ldd "
                   "PROGRAM` shows which is loaded.",
        });
    finding_add_evidence(finding, "the program loaded %s, and did not get through MPI_Init", library->path);
}
PROCESS_RULE(foreign_prefix);
