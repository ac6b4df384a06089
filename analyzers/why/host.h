/*
 * A process's settings and host facts, typed; docs/facts.md lists the facts behind them.
 *
 * Results live as long as the program. Text that was not recorded is "", and a number UNKNOWN_NUMBER. Each kind of
 * thing has a loop, and most have a look-up by name, which gives NULL for what is absent:
 *
 *     FOR_EACH_OF(rdma_port, port, process)
 *         if (port_is_active(port)) ...
 */
#ifndef HOST_H
#define HOST_H

#include "why/why.h"

enum { UNKNOWN_NUMBER = -1 };
#define UNLIMITED INT64_MAX

struct setting {
    const char *name; /* the variable; a parameter file's `btl` is OMPI_MCA_btl */
    const char *value;
    const char *origin;   /* "environment", "runtime" (a library set it), or the path of a parameter file */
    int64_t line;         /* in that file */
    bool by_launcher;     /* the launcher set it for its own use */
    bool overrides;       /* its file wins over the environment */
    bool carriage_return; /* the library saw one after `value`: the file was saved on Windows */
};

struct library {
    const char *name;      /* the soname's stem: "libfabric", "librxe-rdmav34", "libpsm3-fi", "mca_pml_ucx" */
    const char *path;      /* with links resolved */
    const char *loaded_as; /* where the loader found it */
    const char *version, *build_id;
    const char *needs;   /* the fabric libraries that it links, as stems between commas */
    const char *plugins; /* the stems in the plug-in folder of libfabric, libuct or libibverbs, likewise */
    bool debug;
};

/* Another file for a loaded libfabric, libibverbs, libucp or MPI library, which lost the search. */
struct library_copy {
    const char *name, *path;
    const char *found_by; /* "LD_LIBRARY_PATH" or "system" */
    const char *folder;
};

struct load_failure {
    const char *name; /* the file that dlerror() names: a missing dependency, if that was the trouble */
    const char *error;
};

struct rdma_device {
    const char *name;   /* "mlx5_0" */
    const char *driver; /* "mlx5_core", "efa", "hfi1", "rxe" */
    const char *uverbs; /* "uverbs0"; "" if ib_uverbs does not know the device */
    const char *firmware, *board, *node_type, *pci_address;
    const char *local_cpus;                                         /* "0-15" */
    int64_t vendor, product, numa_node;                             /* PCI ids */
    int64_t pcie_speed, pcie_max_speed, pcie_width, pcie_max_width; /* MT/s and lanes */
};

struct rdma_port {
    const char *name; /* "mlx5_0:1" */
    const char *device;
    const char *state;      /* "ACTIVE", "INIT", "DOWN" */
    const char *phys_state; /* "LinkUp", "Polling", "Disabled" */
    const char *link_layer; /* "InfiniBand", "Ethernet" */
    const char *rate;       /* "100 Gb/sec (4X EDR)" */
    const char *netdev;     /* its IPoIB or Ethernet interface */
    const char *pkeys;      /* the entries that are set: "0=0xffff,1=0x8001" */
    int64_t number, lid, sm_lid;
};

/* An entry of a port's GID table that is set. */
struct gid {
    const char *name;    /* the port's */
    const char *address; /* as sysfs spells it: "fe80:0000:..." */
    const char *type;    /* "IB/RoCE v1", "RoCE v2" */
    const char *netdev;
    int64_t index;
};

/* An RDMA-capable PCI function that has no RDMA device. Looked for only where no device has a `uverbs`. */
struct adapter {
    const char *name;   /* its PCI address */
    const char *kind;   /* "Mellanox", "EFA", "Omni-Path", "InfiniBand", "Slingshot" */
    const char *driver; /* "" if none is bound */
    int64_t vendor, product;
};

/* /dev/infiniband/uverbsN and rdma_cm where sysfs lists a device; /dev/xpmem, /dev/mic/scif, /dev/nvidiaN and more. */
struct device_node {
    const char *name;  /* its path */
    const char *error; /* "" if the process may read and write it, else "ENOENT", "EACCES" */
    const char *mode;  /* "0600" */
    int64_t uid, gid;
};

struct interface {
    const char *name;
    const char *kind;      /* "loopback", "ethernet", "ipoib", "bridge", "vlan", "bond", "wlan", ... */
    const char *addresses; /* "192.0.2.1/24,fe80::1/64" */
    int64_t mtu;
    bool up, running; /* set up; has a carrier */
    bool is_virtual;  /* has no hardware of its own */
};

/* A loaded kernel module that matters to fabrics: ib_core, ib_uverbs, mlx5_ib, nvidia_peermem, xpmem, ... */
struct kernel_module {
    const char *name, *version;
    bool out_of_tree;
};

/* "memlock", "nofile", "nproc" or "as". Either value may be UNLIMITED. */
struct limit {
    const char *name;
    int64_t soft, hard;
};

/* X(type, topic) */
#define HOST_THINGS(X) X(setting, "setting") NAMED_THINGS(X)
#define NAMED_THINGS(X)             \
    X(library, "library")           \
    X(library_copy, "library-copy") \
    X(load_failure, "load-failure") \
    X(rdma_device, "rdma-device")   \
    X(rdma_port, "rdma-port")       \
    X(gid, "rdma-gid")              \
    X(adapter, "adapter")           \
    X(device_node, "device-node")   \
    X(interface, "interface")       \
    X(kernel_module, "module")      \
    X(limit, "limit")

/* process_library(process, "libfabric") is the newest with that name (NULL: any); next_library() steps through them
 * all. */
#define HOST_THING_PROTOTYPES(type, topic)                                              \
    const struct type *process_##type(const struct process *process, const char *name); \
    const struct type *next_##type(const struct process *process, guint *position);
HOST_THINGS(HOST_THING_PROTOTYPES)

#define FOR_EACH_OF(type, item, process)                                           \
    for (guint item##_position = 0, item##_once = 1; item##_once; item##_once = 0) \
        for (const struct type *item; (item = next_##type(process, &item##_position));)

/* Settings. process_setting() is the one in force: a library's own, else the environment's, else a file's. */

/* The same without what a library or the launcher set: what the user or the site asked for. */
const struct setting *user_setting(const struct process *process, const char *name);

/* The first of several that the user or the site set, or NULL. `names` ends in NULL. */
const struct setting *first_user_setting(const struct process *process, const char *const *names);

/* The value in force, or NULL. */
const char *setting_value(const struct process *process, const char *name);

const struct setting *setting_of_fact(const struct fact *fact);
bool setting_is_from_file(const struct setting *setting);

/* "FI_PROVIDER=tcp", or "btl = ^ofi (/etc/openmpi/openmpi-mca-params.conf:63)". Interned. */
const char *setting_describe(const struct setting *setting);

/* The choice that `word` is most likely a slip for, or NULL if none is close or it is one. `choices` ends in NULL. */
const char *did_you_mean(const char *word, const char *const *choices);
const char *did_you_mean_within(const char *word, const char *const *choices, size_t allowed);

/* Whether a list between commas has this item. */
bool list_has(const char *list, const char *item);

/* Devices. */

static inline bool port_is_active(const struct rdma_port *port)
{
    return same_text(port->state, "ACTIVE");
}

/* By PCI id or driver, never by name: FABRIC_EFA, FABRIC_OMNI_PATH or FABRIC_VERBS. */
enum fabric device_fabric(const struct rdma_device *device);

/* The fabric of what is sent through verbs on a device, which may be NULL: FABRIC_EFA or FABRIC_VERBS. */
enum fabric verbs_fabric(const struct rdma_device *device);

/* nvidia_peermem or one of its forerunners, through which an adapter pins GPU memory; or NULL. */
const struct kernel_module *peer_memory_module(const struct process *process);

/* The first active port of a device (NULL: of any), or NULL. */
const struct rdma_port *active_port(const struct process *process, const char *device);

/* The first active port on a device of `fabric`, or NULL. */
const struct rdma_port *active_port_of_fabric(const struct process *process, enum fabric fabric);

/* The device's /dev/infiniband/uverbsN as the process saw it, or NULL if it has none in sysfs. */
const struct device_node *uverbs_node(const struct process *process, const struct rdma_device *device);

/* A port's GID at `index`, or NULL if that entry is empty. */
const struct gid *port_gid(const struct process *process, const struct rdma_port *port, int64_t index);

/* "infiniband", "roce", "ipoib" or "ethernet" for an RDMA device ("mlx5_0", "mlx5_0:1") or an interface; or NULL. */
const char *device_link(const struct process *process, const char *name);

/* The interface that has this IP address, and the first one whose subnet holds it; or NULL. */
const struct interface *interface_with_address(const struct process *process, const char *address);
const struct interface *interface_on_subnet(const struct process *process, const char *address);

/* A number among the details of the newest such fact, or UNKNOWN_NUMBER. */
int64_t process_number(const struct process *process, const char *topic, const char *subject, const char *key);

#endif
