#include "trace/foreign.h"

bool lttng_convert(const GPtrArray *traces, const char *folder, GError **error)
{
    (void)folder;
    return fail(error, "%s holds no fabtrace events", (const char *)traces->pdata[0]);
}
