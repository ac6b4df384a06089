/* RDMA devices and their ports, as sysfs shows them. */
#include "core/files.h"
#include "host/parts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Tables have hundreds of entries, filled from the start, so reading ends after a run of empty ones. */
enum { MOST_ENTRIES = 32, EMPTY_GIDS_IN_A_ROW = 6, EMPTY_PKEYS_IN_A_ROW = 2, PKEY_BITS = 0x7fff };

#define UVERBS "/sys/class/infiniband_verbs"

struct device {
    const char *name;
    char folder[FT_SHORT_PATH_SIZE];
    char uverbs[FT_ATTRIBUTE_SIZE];
    const char *when; /* for counters */
};

struct port {
    const struct device *device;
    const char *number;
    char name[FT_ATTRIBUTE_SIZE];
    char folder[FT_SHORT_PATH_SIZE];
    char netdev[FT_ATTRIBUTE_SIZE];
};

static void locate_device(struct device *device, const char *name)
{
    device->name = name;
    snprintf(device->folder, sizeof device->folder, FT_RDMA_DEVICES "/%s", name);
}

static void locate_port(struct port *port, const struct device *device, const char *number)
{
    *port = (struct port){.device = device, .number = number};
    snprintf(port->name, sizeof port->name, "%s:%s", device->name, number);
    snprintf(port->folder, sizeof port->folder, "%s/ports/%s", device->folder, number);
}

static void visit_ports(struct device *device, bool (*visit)(const char *number, void *device))
{
    char path[FT_SHORT_PATH_SIZE];
    snprintf(path, sizeof path, "%s/ports", device->folder);
    ft_list_folder(path, visit, device);
}

/* Of "4: ACTIVE", the word. */
static void add_enumeration(struct ft_details *details, const char *folder, const char *file)
{
    char text[FT_ATTRIBUTE_SIZE];
    if (ft_read_file(text, sizeof text, "%s/%s", folder, file) > 0)
        ft_detail_text(details, file, text + strspn(text, "0123456789: "));
}

/* An InfiniBand port's unused entries keep the subnet prefix. */
static bool gid_is_empty(const char *gid)
{
    const char *rest = gid + (ft_starts_with(gid, "fe80") ? strlen("fe80") : 0);
    return rest[strspn(rest, "0:")] == '\0';
}

static void record_gids(struct port *port)
{
    for (int index = 0, empty = 0; index < MOST_ENTRIES && empty < EMPTY_GIDS_IN_A_ROW; index++) {
        char text[FT_ATTRIBUTE_SIZE];
        if (ft_read_file(text, sizeof text, "%s/gids/%d", port->folder, index) <= 0 || gid_is_empty(text)) {
            empty++;
            continue;
        }
        empty = 0;
        struct ft_details details;
        ft_details_clear(&details);
        ft_detail(&details, "index", "%d", index);
        ft_detail_text(&details, "address", text);
        if (ft_read_file(text, sizeof text, "%s/gid_attrs/types/%d", port->folder, index) > 0)
            ft_detail_text(&details, "type", text);
        if (ft_read_file(text, sizeof text, "%s/gid_attrs/ndevs/%d", port->folder, index) > 0) {
            ft_detail_text(&details, "netdev", text);
            if (!port->netdev[0])
                snprintf(port->netdev, sizeof port->netdev, "%s", text);
        }
        ft_host_fact("rdma-gid", port->name, &details);
    }
}

static void add_pkeys(struct ft_details *details, const struct port *port)
{
    struct ft_list keys = {""};
    for (int index = 0, empty = 0; index < MOST_ENTRIES && empty < EMPTY_PKEYS_IN_A_ROW; index++) {
        char text[FT_ATTRIBUTE_SIZE];
        const bool is_set = ft_read_file(text, sizeof text, "%s/pkeys/%d", port->folder, index) > 0 &&
                            (strtoul(text, NULL, 16) & PKEY_BITS);
        if (is_set)
            ft_list_add(&keys, "%d=%s", index, text);
        empty = is_set ? 0 : empty + 1;
    }
    ft_detail_text(details, "pkeys", keys.text);
}

/* Of a device's interfaces, the port's own has the shortest name: those of its partitions and VLANs extend it. */
static bool consider_netdev(const char *name, void *data)
{
    struct port *port = data;
    char index[FT_ATTRIBUTE_SIZE] = "0";
    ft_read_file(index, sizeof index, "%s/device/net/%s/dev_port", port->device->folder, name);
    if (strtol(index, NULL, 10) + 1 == strtol(port->number, NULL, 10) &&
        (!port->netdev[0] || strlen(name) < strlen(port->netdev)))
        snprintf(port->netdev, sizeof port->netdev, "%s", name);
    return true;
}

static void find_netdev(struct port *port)
{
    char path[FT_SHORT_PATH_SIZE];
    snprintf(path, sizeof path, "%s/device/net", port->device->folder);
    /* Soft-RoCE names its interface in `parent`. */
    if (ft_list_folder(path, consider_netdev, port) < 0)
        ft_read_file(port->netdev, sizeof port->netdev, "%s/parent", port->device->folder);
}

static bool record_port(const char *number, void *device)
{
    static const char *const attributes[] = {"link_layer", "rate", "lid", "sm_lid"};
    struct port port;
    locate_port(&port, device, number);
    record_gids(&port);
    if (!port.netdev[0])
        find_netdev(&port);

    struct ft_details details;
    ft_details_clear(&details);
    ft_detail_text(&details, "device", port.device->name);
    ft_detail_text(&details, "number", number);
    add_enumeration(&details, port.folder, "state");
    add_enumeration(&details, port.folder, "phys_state");
    for (size_t i = 0; i < FT_COUNT(attributes); i++)
        ft_detail_file(&details, attributes[i], port.folder, attributes[i]);
    ft_detail_text(&details, "netdev", port.netdev);
    add_pkeys(&details, &port);
    ft_host_fact("rdma-port", port.name, &details);
    return true;
}

static bool match_uverbs(const char *name, void *data)
{
    struct device *device = data;
    char owner[FT_ATTRIBUTE_SIZE];
    if (ft_read_file(owner, sizeof owner, UVERBS "/%s/ibdev", name) <= 0 || strcmp(owner, device->name) != 0)
        return true;
    snprintf(device->uverbs, sizeof device->uverbs, "%s", name);
    return false;
}

/* "16.0 GT/s PCIe" as 16000. Parsed by hand, since the program's locale may want a decimal comma. */
static void add_pcie_speed(struct ft_details *details, const char *key, const char *folder, const char *file)
{
    enum { MEGA_PER_GIGA = 1000, MEGA_PER_TENTH = 100 };
    char text[FT_ATTRIBUTE_SIZE];
    if (ft_read_file(text, sizeof text, "%s/%s", folder, file) <= 0)
        return;
    char *rest;
    const long whole = strtol(text, &rest, 10);
    const long tenths = rest[0] == '.' ? strtol(rest + 1, NULL, 10) : 0;
    if (whole > 0)
        ft_detail(details, key, "%ld", whole * MEGA_PER_GIGA + tenths * MEGA_PER_TENTH);
}

static void add_hardware(struct ft_details *details, const struct device *device)
{
    char name[FT_ATTRIBUTE_SIZE];
    char hardware[FT_SHORT_PATH_SIZE];
    snprintf(hardware, sizeof hardware, "%s/device", device->folder);
    if (ft_read_file(name, sizeof name, "%s/parent", device->folder) > 0) {
        /* Soft-RoCE and Soft-iWARP: any hardware is the interface's. */
        ft_read_file(name, sizeof name, "%s/node_type", device->folder);
        ft_detail_text(details, "driver", strstr(name, "RNIC") ? "siw" : "rxe");
        return;
    }
    ft_detail_text(details, "driver", ft_link_target(name, hardware, "driver"));
    ft_detail_text(details, "pci_address", ft_link_target(name, device->folder, "device"));
    ft_detail_file(details, "vendor", hardware, "vendor");
    ft_detail_file(details, "product", hardware, "device");
    ft_detail_file(details, "numa_node", hardware, "numa_node");
    ft_detail_file(details, "local_cpus", hardware, "local_cpulist");
    add_pcie_speed(details, "pcie_speed", hardware, "current_link_speed");
    add_pcie_speed(details, "pcie_max_speed", hardware, "max_link_speed");
    ft_detail_file(details, "pcie_width", hardware, "current_link_width");
    ft_detail_file(details, "pcie_max_width", hardware, "max_link_width");
}

static bool record_device(const char *name, void *any_usable)
{
    struct device device = {0};
    locate_device(&device, name);
    ft_list_folder(UVERBS, match_uverbs, &device);
    *(bool *)any_usable |= device.uverbs[0] != '\0';

    struct ft_details details;
    ft_details_clear(&details);
    ft_detail_text(&details, "uverbs", device.uverbs);
    ft_detail_file(&details, "firmware", device.folder, "fw_ver");
    ft_detail_file(&details, "board", device.folder, "board_id");
    add_enumeration(&details, device.folder, "node_type");
    add_hardware(&details, &device);
    ft_host_fact("rdma-device", name, &details);
    visit_ports(&device, record_port);
    return true;
}

void ft_record_rdma_devices(void)
{
    bool any_usable = false;
    ft_list_folder(FT_RDMA_DEVICES, record_device, &any_usable);
    if (!any_usable)
        ft_record_adapters();
}

/* Only a few, and only of active ports: on real adapters each is a question to the firmware. */
static bool record_counters_of_port(const char *number, void *device)
{
    static const char *const counters[] = {
        "counters/symbol_error",      "counters/link_error_recovery",      "counters/link_downed",
        "counters/port_rcv_errors",   "counters/port_xmit_discards",       "counters/port_xmit_wait",
        "counters/port_xmit_data",    "hw_counters/rp_cnp_handled",        "hw_counters/np_ecn_marked_roce_packets",
        "hw_counters/packet_seq_err", "hw_counters/local_ack_timeout_err", "hw_counters/completer_retry_err",
        "hw_counters/sent_pkts",      "hw_counters/retrans_pkts",          "hw_counters/tx_pkts",
    };
    struct port port;
    locate_port(&port, device, number);
    char state[FT_ATTRIBUTE_SIZE];
    if (ft_read_file(state, sizeof state, "%s/state", port.folder) <= 0 || !strstr(state, "ACTIVE"))
        return true;
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail_text(&details, "when", port.device->when);
    for (size_t i = 0; i < FT_COUNT(counters); i++)
        ft_detail_file(&details, ft_base_name(counters[i]), port.folder, counters[i]);
    ft_host_fact("port-counters", port.name, &details);
    return true;
}

struct reading {
    struct device device;
    int first, last, next;
};

static bool record_counters_of_device(const char *name, void *data)
{
    struct reading *reading = data;
    if (reading->next++ >= reading->first) {
        locate_device(&reading->device, name);
        visit_ports(&reading->device, record_counters_of_port);
    }
    return reading->next <= reading->last;
}

void ft_record_port_counters(const char *when, int first_device, int last_device)
{
    struct reading reading = {.device.when = when, .first = first_device, .last = last_device};
    ft_list_folder(FT_RDMA_DEVICES, record_counters_of_device, &reading);
}
