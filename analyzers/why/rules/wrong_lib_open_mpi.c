/* Variables left by another Open MPI make this one load that one's components, or none. */
#include "why/symptoms.h"

static bool is_under(const struct library *library, const char *folder)
{
    return g_str_has_prefix(library->path, folder) || g_str_has_prefix(library->loaded_as, folder);
}

static void foreign_prefix(struct why *why, const struct process *process)
{
    const struct library *library = unfinished_init(process) ? process_library(process, "libopen-pal") : NULL;
    const struct setting *prefix = library ? user_setting(process, "OPAL_PREFIX") : NULL;
    if (!prefix || is_under(library, prefix->value))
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
