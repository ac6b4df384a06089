#include "trace/foreign.h"

bool pack_extract(const char *file, const char *folder, GError **error)
{
    (void)folder;
    return fail(error, "%s is not a pack", file);
}
