/* UCX says why a device or transport failed at its `diag` level, one step past what it prints by default. */
#include "core/text.h"
#include "layers/ucx/ucx.h"
#include "record/facts.h"

#include <errno.h>
#include <string.h>
#include <ucs/config/global_opts.h>
#include <ucs/debug/log_def.h>

enum { LINE_SIZE = 768 };

/* Earlier releases have other levels, and pass handlers other arguments. */
enum { FIRST_KNOWN_MINOR = 10 };

static struct ft_lock lock;
static ucs_log_component_config_t *settings;
static ucs_log_level_t users_level;
static unsigned handlers_with_ours;

static void keep_line(const char *file, ucs_log_level_t level, const char *format, va_list arguments)
{
    FT_KEEP_ERRNO;
    char text[LINE_SIZE];
    vsnprintf(text, sizeof text, format, arguments);
    const enum ft_log_level kept_level = level <= UCS_LOG_LEVEL_ERROR  ? FT_LOG_ERROR
                                         : level == UCS_LOG_LEVEL_WARN ? FT_LOG_WARNING
                                                                       : FT_LOG_INFO;
    ft_log(FT_LAYER_UCX, kept_level, ft_base_name(file), text);
}

static ucs_log_func_rc_t handle_line(const char *file, unsigned line, const char *function, ucs_log_level_t level,
                                     const ucs_log_component_config_t *component, const char *format, va_list arguments)
{
    (void)line;
    (void)function;
    if (level > UCS_LOG_LEVEL_DIAG)
        return UCS_LOG_FUNC_RC_CONTINUE;
    keep_line(file, level, format, arguments);
    const bool only_for_us = component == settings && settings->log_level == UCS_LOG_LEVEL_DIAG && level > users_level;
    return only_for_us ? UCS_LOG_FUNC_RC_STOP : UCS_LOG_FUNC_RC_CONTINUE;
}

void ft_ucx_capture_log(void)
{
    __typeof__(ucs_log_push_handler) *push = ft_lookup(&ft_ucs, "ucs_log_push_handler", NULL);
    __typeof__(ucs_log_num_handlers) *count = ft_lookup(&ft_ucs, "ucs_log_num_handlers", NULL);
    ucs_global_opts_t *options = ft_lookup_global("ucs_global_opts");
    if (!options)
        options = ft_lookup(&ft_ucs, "ucs_global_opts", NULL);
    if (!push || !count || !options || ft_ucx_minor_version() < FIRST_KNOWN_MINOR || !ft_try_lock(&lock))
        return;

    /* A libucs that was unloaded and loaded again has forgotten the handler. */
    if (!handlers_with_ours || count() < handlers_with_ours) {
        settings = &options->log_component;
        users_level = settings->log_level;
        push(handle_line);
        handlers_with_ours = count();
        if (users_level < UCS_LOG_LEVEL_DIAG)
            settings->log_level = UCS_LOG_LEVEL_DIAG;
    }
    ft_unlock(&lock);
}
