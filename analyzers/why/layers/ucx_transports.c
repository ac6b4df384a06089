#include "why/layers/ucx.h"

#include <string.h>

static const struct {
    const char *name, *transports;
} aliases[] = {
    {"mm", "posix,sysv,xpmem"},
    {"sm", "posix,sysv,xpmem,knem,cma"},
    {"shm", "posix,sysv,xpmem,knem,cma"},
    {"ib", "rc_verbs,ud_verbs,rc_mlx5,ud_mlx5,dc_mlx5,gga_mlx5,srd,rc_gda"},
    {"rc", "rc_verbs,rc_mlx5"},
    {"rc_v", "rc_verbs"},
    {"rc_x", "rc_mlx5"},
    {"ud", "ud_verbs,ud_mlx5"},
    {"ud_v", "ud_verbs"},
    {"ud_x", "ud_mlx5"},
    {"dc", "dc_mlx5"},
    {"dc_x", "dc_mlx5"},
    {"gga", "gga_mlx5"},
    {"ugni", "ugni_smsg,ugni_udt,ugni_rdma"},
    {"cuda", "cuda_copy,cuda_ipc,gdr_copy"},
    {"rocm", "rocm_copy,rocm_ipc,rocm_gdr"},
    {"ze", "ze_copy,ze_ipc,ze_gdr"},
    {"gaudi", "gaudi_gdr"},
    {"tcp", "tcp"},
    {"self", "self"},
    {"all", ""},
};

bool ucx_word_names(const char *word, const char *transport)
{
    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++)
        if (same_text(word, aliases[i].name))
            return list_has(aliases[i].transports, transport);
    return same_text(word, transport);
}

const char *const *ucx_known_words(void)
{
    static GPtrArray *words;
    if (g_once_init_enter(&words)) {
        GPtrArray *all = g_ptr_array_new();
        for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++) {
            g_auto(GStrv) transports = g_strsplit(aliases[i].transports, ",", 0);
            g_ptr_array_add(all, (char *)aliases[i].name);
            for (char **transport = transports; *transport; transport++)
                g_ptr_array_add(all, (char *)intern(*transport));
        }
        g_ptr_array_add(all, NULL);
        g_once_init_leave(&words, all);
    }
    return (const char *const *)words->pdata;
}

const char *ucx_device_without_port(const char *device)
{
    return intern_printf("%.*s", (int)strcspn(device, ":"), device);
}

enum fabric ucx_fabric(const struct process *process, const char *transport, const char *device)
{
    if (same_text(transport, "tcp"))
        return FABRIC_TCP;
    if (same_text(transport, "self"))
        return FABRIC_SELF;
    if (ucx_word_names("sm", transport))
        return FABRIC_SHM;
    if (!ucx_word_names("ib", transport))
        return FABRIC_OTHER;
    const struct rdma_device *adapter = process_rdma_device(process, ucx_device_without_port(device));
    return same_text(transport, "srd") ? FABRIC_EFA : verbs_fabric(adapter);
}

GArray *ucx_offered(const struct process *process)
{
    GArray *resources = g_array_new(FALSE, FALSE, sizeof(struct ucx_resource));
    FOR_EACH_FACT(fact, process, "ucx-resource") {
        const char *slash = strchr(fact->subject, '/');
        const char *type = detail(fact->details, "value");
        if (!slash || !type)
            continue;
        g_autofree char *upper_type = g_ascii_strup(type, -1);
        struct ucx_resource resource = {
            .name = fact->subject,
            .transport = intern_printf("%.*s", (int)(slash - fact->subject), fact->subject),
            .device = intern(slash + 1),
            .device_option = intern_printf("UCX_%s_DEVICES", upper_type),
        };
        resource.fabric = ucx_fabric(process, resource.transport, resource.device);
        g_array_append_val(resources, resource);
    }
    return resources;
}

const char *ucx_option(const struct process *process, const char *name)
{
    const char *value = NULL;
    FOR_EACH_CALL(call, process, "ucp_init")
        if (!value)
            value = detail(call->arguments, name);
    if (!value)
        value = setting_value(process, name);
    return same_text(value, "all") ? NULL : value;
}

const char *ucx_option_describe(const struct process *process, const char *name)
{
    const char *value = ucx_option(process, name);
    const struct setting *setting = process_setting(process, name);
    if (!value)
        value = "all";
    if (setting && same_text(setting->value, value))
        return setting_describe(setting);
    return intern_printf("%s=%s (from ucx.conf, a prefixed variable or the program)", name, value);
}

GStrv ucx_option_items(const char *value)
{
    GStrv items = g_strsplit(value + (value[0] == '^'), ",", 0);
    for (char **item = items; *item; item++) {
        if (**item == '\\')
            memmove(*item, *item + 1, strlen(*item));
        if (g_str_has_suffix(*item, ":aux"))
            *strrchr(*item, ':') = '\0';
    }
    return items;
}

/* Newer releases take a device without its port. */
static bool word_names_device(const char *word, const char *device)
{
    return same_text(word, device) || same_text(word, ucx_device_without_port(device));
}

static bool allows(const char *value, bool (*names)(const char *word, const char *thing), const char *thing)
{
    if (!value)
        return true;
    g_auto(GStrv) words = ucx_option_items(value);
    bool listed = false;
    for (char **word = words; *word; word++)
        listed = listed || names(*word, thing);
    return listed != (value[0] == '^');
}

static bool context_has(const struct process *process, const char *resource)
{
    FOR_EACH_FACT(fact, process, "ucx") {
        const char *details = fact->details;
        for (const char *name; (name = detail_next(&details, "resource"));)
            if (same_text(name, resource))
                return true;
    }
    return false;
}

const char *ucx_excluding_option(const struct process *process, const struct ucx_resource *resource)
{
    const char *transports = ucx_option(process, "UCX_TLS");
    const char *devices = ucx_option(process, resource->device_option);
    if (!allows(transports, ucx_word_names, resource->transport))
        return "UCX_TLS";
    /* Which spellings of a device count differs between releases, so what UCX kept settles it. */
    return devices && !context_has(process, resource->name) ? resource->device_option : NULL;
}

bool ucx_wants_rdma(const struct process *process)
{
    static const char *const transports[] = {"rc_verbs", "ud_verbs", "rc_mlx5", "ud_mlx5", "dc_mlx5", "srd"};
    const char *devices = ucx_option(process, "UCX_NET_DEVICES");
    bool transport_allowed = false;
    for (size_t i = 0; i < G_N_ELEMENTS(transports); i++)
        transport_allowed = transport_allowed || allows(ucx_option(process, "UCX_TLS"), ucx_word_names, transports[i]);
    bool device_allowed = !devices;
    FOR_EACH_OF(rdma_port, port, process)
        device_allowed = device_allowed || allows(devices, word_names_device, port->name);
    return transport_allowed && device_allowed;
}
