#include "why/layer.h"

/* Libraries try every device node they know of, and test cross-memory access before they rely on it. */
static bool is_probing(const struct why *why, const struct process *process, const struct failure *failure,
                       const struct call *example)
{
    (void)process;
    if (same_text(failure->op->name, "open"))
        return same_text(failure->error, "ENOENT") && example && !g_strrstr(example->arguments, "/dev/shm/") &&
               !g_strrstr(example->arguments, "/proc/");
    if (!example || !example->parent)
        return false;
    const bool finished = why->run->outcome == OUTCOME_FINISHED;
    if (g_str_has_prefix(failure->op->name, "process_vm_"))
        return finished || call_succeeded(example->parent);
    return failure->op->role == FT_ROLE_CONNECT && finished;
}

const struct why_layer why_layer_SYSTEM = {.is_probing = is_probing};
