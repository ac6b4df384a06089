#include "why/host.h"

#include <gio/gio.h>
#include <string.h>

enum { VENDOR_AMAZON = 0x1d0f, EFA_PRODUCTS = 0xefa0, PRODUCT_FAMILY_MASK = 0xfff0 };

enum fabric device_fabric(const struct rdma_device *device)
{
    if (same_text(device->driver, "efa") ||
        (device->vendor == VENDOR_AMAZON && (device->product & PRODUCT_FAMILY_MASK) == EFA_PRODUCTS))
        return FABRIC_EFA;
    return same_text(device->driver, "hfi1") ? FABRIC_OMNI_PATH : FABRIC_VERBS;
}

enum fabric verbs_fabric(const struct rdma_device *device)
{
    return device && device_fabric(device) == FABRIC_EFA ? FABRIC_EFA : FABRIC_VERBS;
}

const struct kernel_module *peer_memory_module(const struct process *process)
{
    static const char *const names[] = {"nvidia_peermem", "nv_peer_mem", "efa_nv_peermem"};
    const struct kernel_module *module = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(names) && !module; i++)
        module = process_kernel_module(process, names[i]);
    return module;
}

const struct rdma_port *active_port(const struct process *process, const char *device)
{
    FOR_EACH_OF(rdma_port, port, process)
        if (port_is_active(port) && (!device || same_text(port->device, device)))
            return port;
    return NULL;
}

const struct rdma_port *active_port_of_fabric(const struct process *process, enum fabric fabric)
{
    FOR_EACH_OF(rdma_device, device, process) {
        const struct rdma_port *port = device_fabric(device) == fabric ? active_port(process, device->name) : NULL;
        if (port)
            return port;
    }
    return NULL;
}

const struct device_node *uverbs_node(const struct process *process, const struct rdma_device *device)
{
    return *device->uverbs ? process_device_node(process, intern_printf("/dev/infiniband/%s", device->uverbs)) : NULL;
}

const struct gid *port_gid(const struct process *process, const struct rdma_port *port, int64_t index)
{
    FOR_EACH_OF(gid, gid, process)
        if (gid->index == index && same_text(gid->name, port->name))
            return gid;
    return NULL;
}

const char *device_link(const struct process *process, const char *name)
{
    const struct rdma_port *port = process_rdma_port(process, name);
    if (!port)
        port = active_port(process, name);
    if (port && same_text(port->link_layer, "InfiniBand"))
        return "infiniband";
    if (port)
        return same_text(port->link_layer, "Ethernet") ? "roce" : NULL;
    const struct interface *interface = process_interface(process, name);
    if (!interface || same_text(interface->kind, "loopback"))
        return NULL;
    return same_text(interface->kind, "ipoib") ? "ipoib" : "ethernet";
}

/* Whether "192.0.2.1/24" is `wanted`, or with `whole_subnet` is on the same network. */
static bool address_matches(const char *own, GInetAddress *wanted, bool whole_subnet)
{
    g_auto(GStrv) parts = g_strsplit(own, "/", 2);
    g_autoptr(GInetAddress) address = parts[0] && parts[1] ? g_inet_address_new_from_string(parts[0]) : NULL;
    if (!address || g_inet_address_get_family(address) != g_inet_address_get_family(wanted))
        return false;
    const guint64 all_bits = g_inet_address_get_native_size(address) * CHAR_BIT;
    const guint64 bits = whole_subnet ? MIN(g_ascii_strtoull(parts[1], NULL, 10), all_bits) : all_bits;
    const guint8 *a = g_inet_address_to_bytes(address);
    const guint8 *b = g_inet_address_to_bytes(wanted);
    const size_t bytes = bits / CHAR_BIT;
    const unsigned rest = bits % CHAR_BIT;
    return memcmp(a, b, bytes) == 0 && (rest == 0 || (a[bytes] ^ b[bytes]) >> (CHAR_BIT - rest) == 0);
}

static const struct interface *find_interface(const struct process *process, const char *address, bool whole_subnet)
{
    g_autoptr(GInetAddress) wanted = g_inet_address_new_from_string(address);
    if (!wanted)
        return NULL;
    FOR_EACH_OF(interface, interface, process) {
        g_auto(GStrv) own = g_strsplit(interface->addresses, ",", -1);
        for (char **entry = own; *entry; entry++)
            if (address_matches(*entry, wanted, whole_subnet))
                return interface;
    }
    return NULL;
}

const struct interface *interface_with_address(const struct process *process, const char *address)
{
    return find_interface(process, address, false);
}

const struct interface *interface_on_subnet(const struct process *process, const char *address)
{
    return find_interface(process, address, true);
}
