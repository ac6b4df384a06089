/* UCP's set-up calls: the configuration in force, and the transports that it left. */
#include "core/text.h"
#include "host/host.h"
#include "layers/ucx/ucx.h"
#include "record/facts.h"
#include "record/registrations.h"

#include <string.h>

static struct ft_op config_read_op = FT_OP(UCX, DISCOVER, "ucp_config_read");
static struct ft_op config_modify_op = FT_OP(UCX, OTHER, "ucp_config_modify");
static struct ft_op init_op = FT_OP(UCX, OPEN, "ucp_init");
static struct ft_op cleanup_op = FT_OP(UCX, OPEN, "ucp_cleanup");
static struct ft_op worker_create_op = FT_OP(UCX, OPEN, "ucp_worker_create");
static struct ft_op worker_destroy_op = FT_OP(UCX, OPEN, "ucp_worker_destroy");
static struct ft_op listener_create_op = FT_OP(UCX, CONNECT, "ucp_listener_create");
static struct ft_op mem_map_op = FT_OP(UCX, REGISTER, "ucp_mem_map");
static struct ft_op mem_unmap_op = FT_OP(UCX, OPEN, "ucp_mem_unmap");

/* The options that decide which transports are used. */
static bool selects_transports(const char *option)
{
    static const char *const options[] = {"TLS", "NET_DEVICES", "SHM_DEVICES", "SELF_DEVICES", "ACC_DEVICES"};
    for (size_t i = 0; i < FT_COUNT(options); i++)
        if (!strcmp(option, options[i]))
            return true;
    return false;
}

static void print_config(void *config, FILE *stream)
{
    __typeof__(ucp_config_print) *print = FT_UCP_FUNCTION(ucp_config_print);
    if (print)
        print(config, stream, "", UCS_CONFIG_PRINT_CONFIG);
}

/* "UCX_TLS=rc,sm" */
static void read_config_line(char *line, void *details)
{
    static const char prefix[] = "UCX_";
    char *value = line;
    const char *name = strsep(&value, "=");
    if (value && ft_starts_with(name, prefix) && selects_transports(name + strlen(prefix)))
        ft_detail_text(details, name, value);
}

static void print_context(void *context, FILE *stream)
{
    __typeof__(ucp_context_print_info) *print = FT_UCP_FUNCTION(ucp_context_print_info);
    if (print)
        print(context, stream);
}

/* "#     component 4  :  ib" or "#      resource 1  :  md 1  dev 1  flags -- tcp/lo" */
static void read_context_line(char *line, void *details)
{
    char kind[sizeof "component"];
    if (sscanf(line, "# %9s", kind) == 1 && (!strcmp(kind, "component") || !strcmp(kind, "resource")) &&
        strchr(line, ':'))
        ft_detail_text(details, kind, strrchr(line, ' ') + 1);
}

FT_INTERPOSE(ft_ucp, ucp_config_read);
FT_EXPORT ucs_status_t ucp_config_read(const char *env_prefix, const char *filename, ucp_config_t **config_p)
{
    struct ft_call call;
    if (!ft_call_open(&call, &config_read_op, FT_CALLER))
        return FT_NEXT(ucp_config_read)(env_prefix, filename, config_p);
    ft_ucx_capture_log();
    ft_detail_text(&call.details, "prefix", env_prefix);
    ft_detail_text(&call.details, "file", filename);
    ft_call_enter(&call);
    return ft_ucx_leave(&call, FT_NEXT(ucp_config_read)(env_prefix, filename, config_p));
}

FT_INTERPOSE(ft_ucp, ucp_config_modify);
FT_EXPORT ucs_status_t ucp_config_modify(ucp_config_t *config, const char *name, const char *value)
{
    struct ft_call call;
    if (!ft_call_open(&call, &config_modify_op, FT_CALLER))
        return FT_NEXT(ucp_config_modify)(config, name, value);
    ft_detail_text(&call.details, "name", name);
    if (name && selects_transports(name))
        ft_detail_text(&call.details, "value", value);
    ft_call_enter(&call);
    return ft_ucx_leave(&call, FT_NEXT(ucp_config_modify)(config, name, value));
}

FT_INTERPOSE(ft_ucp, ucp_init_version);
FT_EXPORT ucs_status_t ucp_init_version(unsigned api_major_version, unsigned api_minor_version,
                                        const ucp_params_t *params, const ucp_config_t *config,
                                        ucp_context_h *context_p)
{
    struct ft_call call;
    if (!ft_call_open(&call, &init_op, FT_CALLER))
        return FT_NEXT(ucp_init_version)(api_major_version, api_minor_version, params, config, context_p);
    ft_ucx_capture_log();
    __typeof__(ucp_get_version_string) *version = FT_UCP_FUNCTION(ucp_get_version_string);
    if (version)
        ft_fact_value("ucx", "version", "%s", version());
    if (config)
        ft_ucx_each_line(print_config, (void *)config, read_config_line, &call.details);
    ft_call_enter(&call);
    const ucs_status_t status =
        FT_NEXT(ucp_init_version)(api_major_version, api_minor_version, params, config, context_p);
    ft_host_refresh();
    if (status == UCS_OK) {
        struct ft_details context;
        ft_details_clear(&context);
        ft_ucx_each_line(print_context, *context_p, read_context_line, &context);
        ft_fact("ucx", "context", &context);
    }
    return ft_ucx_leave(&call, status);
}

FT_INTERPOSE(ft_ucp, ucp_worker_create);
FT_EXPORT ucs_status_t ucp_worker_create(ucp_context_h context, const ucp_worker_params_t *params,
                                         ucp_worker_h *worker_p)
{
    static const char *const modes[] = {"single", "serialized", "multi"};
    struct ft_call call;
    if (!ft_call_open(&call, &worker_create_op, FT_CALLER))
        return FT_NEXT(ucp_worker_create)(context, params, worker_p);
    if (params && params->field_mask & UCP_WORKER_PARAM_FIELD_THREAD_MODE && params->thread_mode < FT_COUNT(modes))
        ft_detail_text(&call.details, "threads", modes[params->thread_mode]);
    ft_call_enter(&call);
    return ft_ucx_leave(&call, FT_NEXT(ucp_worker_create)(context, params, worker_p));
}

FT_INTERPOSE(ft_ucp, ucp_mem_map);
FT_EXPORT ucs_status_t ucp_mem_map(ucp_context_h context, const ucp_mem_map_params_t *params, ucp_mem_h *memh_p)
{
    struct ft_call call;
    if (!params || !ft_call_open(&call, &mem_map_op, FT_CALLER))
        return FT_NEXT(ucp_mem_map)(context, params, memh_p);
    call.bytes = params->field_mask & UCP_MEM_MAP_PARAM_FIELD_LENGTH ? params->length : 0;
    ft_detail(&call.details, "bytes", "%zu", (size_t)call.bytes);
    ft_call_enter(&call);
    const ucs_status_t status = FT_NEXT(ucp_mem_map)(context, params, memh_p);
    if (status == UCS_OK && params->field_mask & UCP_MEM_MAP_PARAM_FIELD_ADDRESS && params->address)
        ft_note_registration(&call, params->address);
    return ft_ucx_leave(&call, status);
}

#define PLAIN_CALL(name, op, parameters, arguments)          \
    FT_INTERPOSE(ft_ucp, name);                              \
    FT_EXPORT ucs_status_t name parameters                   \
    {                                                        \
        struct ft_call call;                                 \
        if (!ft_call_open(&call, &(op), FT_CALLER))          \
            return FT_NEXT(name) arguments;                  \
        ft_call_enter(&call);                                \
        return ft_ucx_leave(&call, FT_NEXT(name) arguments); \
    }

PLAIN_CALL(ucp_mem_unmap, mem_unmap_op, (ucp_context_h context, ucp_mem_h memh), (context, memh))
PLAIN_CALL(ucp_listener_create, listener_create_op,
           (ucp_worker_h worker, const ucp_listener_params_t *params, ucp_listener_h *listener_p),
           (worker, params, listener_p))

#define DESTRUCTOR(name, op, type)                                   \
    FT_INTERPOSE(ft_ucp, name);                                      \
    FT_EXPORT void name(type object)                                 \
    {                                                                \
        struct ft_call call;                                         \
        const bool recorded = ft_call_open(&call, &(op), FT_CALLER); \
        if (recorded)                                                \
            ft_call_enter(&call);                                    \
        FT_NEXT(name)(object);                                       \
        if (recorded)                                                \
            ft_call_leave(&call);                                    \
    }

DESTRUCTOR(ucp_worker_destroy, worker_destroy_op, ucp_worker_h)
DESTRUCTOR(ucp_cleanup, cleanup_op, ucp_context_h)
