#include "why/layers/verbs.h"

#include <errno.h>
#include <string.h>

/* False only if the process asked libibverbs for its devices, and never got this one. */
static bool was_listed(const struct process *process, const struct rdma_device *device)
{
    bool asked = false;
    FOR_EACH_FACT(fact, process, "verbs") {
        const char *details = fact->details;
        for (const char *name; (name = detail_next(&details, "device"));)
            if (same_text(name, device->name))
                return true;
        asked = true;
    }
    return !asked;
}

static bool has_ports(const struct process *process, const struct rdma_device *device)
{
    FOR_EACH_OF(rdma_port, port, process)
        if (same_text(port->device, device->name))
            return true;
    return false;
}

enum obstacle device_obstacle(const struct process *process, const struct rdma_device *device)
{
    if (!*device->uverbs)
        return OBSTACLE_NO_UVERBS;
    const struct device_node *node = uverbs_node(process, device);
    if (node && *node->error)
        return OBSTACLE_NO_NODE;
    if (!was_listed(process, device))
        return OBSTACLE_NO_PROVIDER;
    return has_ports(process, device) && !active_port(process, device->name) ? OBSTACLE_PORT_DOWN : OBSTACLE_NONE;
}

bool has_usable_device(const struct process *process)
{
    FOR_EACH_OF(rdma_device, device, process)
        if (device_obstacle(process, device) == OBSTACLE_NONE)
            return true;
    return false;
}

const char *obstacle_text(const struct process *process, const struct rdma_device *device)
{
    const struct device_node *node = uverbs_node(process, device);
    switch (device_obstacle(process, device)) {
    case OBSTACLE_NO_UVERBS:
        return intern_printf("%s has no user-space interface: ib_uverbs is not loaded", device->name);
    case OBSTACLE_NO_NODE:
        return intern_printf("%s's device node %s is %s", device->name, node->name,
                             same_text(node->error, "ENOENT") ? "missing" : "forbidden to the process");
    case OBSTACLE_NO_PROVIDER:
        return intern_printf("libibverbs has no user-space provider for %s", device->name);
    case OBSTACLE_PORT_DOWN:
        return intern_printf("%s has no active port", device->name);
    default:
        return NULL;
    }
}

const struct load_failure *missing_rdma_library(const struct process *process, const struct rdma_device *device)
{
    static const char *const libraries[] = {"libibverbs", "librdmacm", "libfabric", "libucp", "libuct", "libucs"};
    const enum fabric fabric = device_fabric(device);
    const char *own = fabric == FABRIC_EFA ? "libefa" : fabric == FABRIC_OMNI_PATH ? "libpsm2" : "libmlx5";
    FOR_EACH_OF(load_failure, failure, process) {
        g_autofree char *stem = g_path_get_basename(failure->name);
        stem[strcspn(stem, ".")] = '\0';
        bool needed = same_text(stem, own) && (fabric != FABRIC_VERBS || strstr(device->driver, "mlx5"));
        for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
            needed = needed || same_text(stem, libraries[i]);
        if (needed && !process_library(process, stem) && strstr(failure->error, "No such file"))
            return failure;
    }
    return NULL;
}

static bool port_has_address(const struct process *process, const struct rdma_port *port)
{
    const struct interface *interface = process_interface(process, port->netdev);
    if (interface && interface->up) {
        g_auto(GStrv) addresses = g_strsplit(interface->addresses, ",", -1);
        for (char **address = addresses; *address; address++)
            if (**address && !g_str_has_prefix(*address, "fe80:"))
                return true;
    }
    /* A VLAN or a bond on top of the port gives it GIDs too. */
    FOR_EACH_OF(gid, gid, process)
        if (same_text(gid->name, port->name) && *gid->netdev && !same_text(gid->netdev, port->netdev) &&
            !g_str_has_prefix(gid->address, "fe80:"))
            return true;
    return false;
}

const struct rdma_port *port_lacking_address(const struct process *process)
{
    const struct rdma_port *lacking = NULL;
    FOR_EACH_OF(rdma_port, port, process) {
        const struct rdma_device *device = process_rdma_device(process, port->device);
        if (!device || device_fabric(device) != FABRIC_VERBS || !port_is_active(port))
            continue;
        if (port_has_address(process, port))
            return NULL;
        if (!lacking && device_obstacle(process, device) == OBSTACLE_NONE)
            lacking = port;
    }
    return uses_layer(process, FT_LAYER_RDMACM) ? lacking : NULL;
}

/* Libraries find a device's limits and features by trying: a size that is refused, then a smaller one. */
bool is_feature_test(const struct process *process, const struct op *op, int64_t code)
{
    if (op->role == FT_ROLE_DISCOVER)
        return true;
    if (code == ENOMEM || op->role == FT_ROLE_CONNECT || g_str_has_suffix(op->name, "open_device"))
        return false;

    /* Without one of each of these, in whichever form, there is no traffic. */
    static const char *const essentials[] = {"create_qp", "create_cq", "_alloc_pd", "_reg_mr"};
    for (size_t i = 0; i < G_N_ELEMENTS(essentials); i++)
        if (strstr(op->name, essentials[i]))
            return (code == EINVAL || code == EOPNOTSUPP) && verbs_successes(process, essentials[i]);
    return op->role == FT_ROLE_OPEN || op->role == FT_ROLE_REGISTER;
}

const struct call *blocking_failure(const struct process *process, const char *device)
{
    FOR_EACH_FAILED_CALL(call, process, FT_LAYER_VERBS)
        if (!is_completion(call) && !is_feature_test(process, call->op, call->code) &&
            (!device || same_text(call_detail(call, "device"), device)))
            return call;
    return NULL;
}

const char *failure_summary(const struct call *call)
{
    const char *device = call_detail(call, "device");
    return device ? intern_printf("%s on %s", call_failure(call), device) : call_failure(call);
}

const char *rdma_lost_reason(const struct process *process)
{
    const bool usable = has_usable_device(process);
    FOR_EACH_OF(rdma_device, device, process) {
        if (!usable)
            return obstacle_text(process, device);
        const struct load_failure *missing = missing_rdma_library(process, device);
        if (missing)
            return intern_printf("%s could not be loaded", missing->name);
    }
    if (!usable) {
        guint position = 0;
        const struct adapter *adapter = next_adapter(process, &position);
        return adapter ? intern_printf("the %s adapter has no RDMA driver", adapter->kind) : NULL;
    }
    const struct call *call = blocking_failure(process, NULL);
    if (call)
        return failure_summary(call);
    const struct rdma_port *port = port_lacking_address(process);
    return port ? intern_printf("%s has no IP address, which the RDMA connection manager needs", port->name) : NULL;
}
