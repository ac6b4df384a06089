#include "core/files.h"
#include "core/recorder.h"
#include "core/symbols.h"
#include "host/parts.h"
#include "layers/system/system.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

bool ft_is_fabric_caller(uintptr_t site)
{
    const char *module = ft_enclosing() ? NULL : ft_module_path(site);
    return ft_enclosing() || (module && ft_is_fabric_library(module));
}

void ft_system_failure(struct ft_op *op, uintptr_t site, int number, const char *key, const char *format, ...)
{
    FT_KEEP_ERRNO;
    if (!ft_recording() || !ft_is_fabric_caller(site))
        return;
    struct ft_details details;
    ft_details_clear(&details);
    va_list arguments;
    va_start(arguments, format);
    ft_vdetail(&details, key, format, arguments);
    va_end(arguments);
    ft_report_failure(op, site, number, ft_errno_name(number), strerror(number), &details);
}
