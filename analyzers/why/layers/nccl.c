/* NCCL takes the first network that starts: a plug-in's, its own on verbs, then sockets. */
#include "why/layers/nccl.h"

#include "why/layers/verbs.h"

const struct fact *collective_library(const struct process *process)
{
    return process_fact(process, "collectives", NULL);
}

/* Facts are not repeated, and a plug-in that declines is unloaded again, so the newest may not be the last word. */
static const char *plug_in(const struct process *process)
{
    FOR_EACH_FACT(fact, process, "collectives")
        if (detail(fact->details, "plug_in"))
            return detail(fact->details, "plug_in");
    return NULL;
}

const struct setting *nccl_told_to_use_sockets(const struct process *process)
{
    const struct setting *net = user_setting(process, "NCCL_NET");
    if (net && g_ascii_strcasecmp(net->value, "Socket") == 0)
        return net;
    const struct setting *disable = user_setting(process, "NCCL_IB_DISABLE");
    if (disable && g_ascii_strtoll(disable->value, NULL, 0) != 0 && !active_port_of_fabric(process, FABRIC_EFA))
        return disable;
    const struct setting *plugin = user_setting(process, "NCCL_NET_PLUGIN");
    return plugin && g_ascii_strcasecmp(plugin->value, "none") == 0 && active_port_of_fabric(process, FABRIC_EFA)
               ? plugin
               : NULL;
}

static const struct rdma_device *wanted_device(const struct process *process, enum fabric fabric)
{
    const struct rdma_port *port = active_port_of_fabric(process, fabric);
    if (!port || !collective_library(process) || nccl_told_to_use_sockets(process))
        return NULL;
    const struct rdma_device *device = process_rdma_device(process, port->device);
    return device && device_obstacle(process, device) == OBSTACLE_NONE ? device : NULL;
}

const struct rdma_device *nccl_lacks_plug_in(const struct process *process)
{
    return plug_in(process) ? NULL : wanted_device(process, FABRIC_EFA);
}

const struct rdma_device *nccl_lacks_libibverbs(const struct process *process)
{
    const bool loaded = process_library(process, "libibverbs") || uses_layer(process, FT_LAYER_VERBS);
    return loaded ? NULL : wanted_device(process, FABRIC_VERBS);
}

/* Whether the library sent anything through a layer other than sockets. */
static bool sent_off_sockets(const struct process *process, const char *owner)
{
    FOR_EACH(const struct ft_event_traffic, row, process->traffic) {
        const struct channel *channel = process_channel(process, row->channel);
        if (row->sent && channel && channel->layer != FT_LAYER_SOCKETS && detail_is(channel->details, "owner", owner))
            return true;
    }
    return false;
}

/* GPUs of one host talk over NVLink, PCIe or shared memory, which no layer sees. */
static bool stays_off_the_network(const struct process *process, const struct channel *channel)
{
    const struct setting *no_shm = user_setting(process, "NCCL_SHM_DISABLE");
    return same_text(channel->device, "lo") && (!no_shm || same_text(no_shm->value, "0")) &&
           (process_library(process, "libcuda") || process_library(process, "libamdhip64"));
}

static void describe_sockets(const struct process *process, const char *owner, struct route *route)
{
    const struct setting *told = nccl_told_to_use_sockets(process);
    const struct setting *adapters = user_setting(process, "NCCL_IB_HCA");
    const char *lost = rdma_lost_reason(process);
    if (!lost && nccl_lacks_plug_in(process))
        lost = intern_printf("%s reaches EFA only through a network plug-in, and none was loaded", owner);
    if (!lost && nccl_lacks_libibverbs(process))
        lost = intern_printf("%s did not load libibverbs", owner);

    if (told)
        route_decide(route, DECIDED_SETTING, setting_describe(told));
    else if (lost)
        route_decide(route, DECIDED_FALLBACK, lost);
    else if (!has_usable_device(process))
        route_decide(route, DECIDED_ONLY_OPTION, "the host has no RDMA device");
    else if (plug_in(process))
        route_decide(route, DECIDED_FALLBACK,
                     intern_printf("the plug-in %s loaded, but offered no device", plug_in(process)));
    else if (adapters)
        route_decide(route, DECIDED_SETTING, intern_printf("%s leaves no usable device", setting_describe(adapters)));
    else
        route_decide(route, DECIDED_UNKNOWN,
                     intern_printf("%s did not use the host's RDMA device; NCCL_DEBUG=INFO says why", owner));
}

void nccl_describe(const struct process *process, const struct channel *channel, struct route *route)
{
    const char *owner = detail(channel->details, "owner");
    if (!owner || !process_fact(process, "collectives", owner))
        return;
    route->above = owner;
    if (channel->layer == FT_LAYER_SOCKETS) {
        /* Beside another network, sockets only introduce the ranks to each other. */
        route->ignored = sent_off_sockets(process, owner) || stays_off_the_network(process, channel);
        describe_sockets(process, owner, route);
    } else if (channel->layer == FT_LAYER_VERBS) {
        const struct setting *adapters = user_setting(process, "NCCL_IB_HCA");
        if (adapters)
            route_decide(route, DECIDED_SETTING, setting_describe(adapters));
        else
            route_decide(route, DECIDED_PRIORITY, intern_printf("%s prefers RDMA to sockets", owner));
    }
}
