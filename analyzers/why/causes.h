/* The kinds of finding. Ids are stable. Among findings of equal severity, a cause comes before its usual effects. */
#ifndef CAUSES_H
#define CAUSES_H

/* X(constant, id, title) */
#define CAUSES(X)                                                                                  \
    X(SINGLETON, "singleton", "The launcher and the MPI library do not know each other")           \
    X(DAPL_SCIF, "dapl-scif", "A DAPL provider cannot open")                                       \
    X(OFED_KERNEL_MISMATCH, "ofed-kernel-mismatch", "OFED was built for another kernel")           \
    X(PORT_DRIVER, "port-driver", "A port is down or its driver is not loaded")                    \
    X(NO_DEVNODE, "no-devnode", "A device node is missing or forbidden")                           \
    X(MISSING_USERLIB, "missing-userlib", "A user-space library is missing")                       \
    X(WRONG_LIB, "wrong-lib", "Another copy of a library was loaded")                              \
    X(NOT_BUILT, "not-built", "A library was built without the transport")                         \
    X(RENAMED_DEVICE, "renamed-device", "A device is asked for by an old name")                    \
    X(BAD_SETTING, "bad-setting", "A setting is misspelt, stale or excludes what would work")      \
    X(MEMLOCK, "memlock", "The locked-memory limit is too low")                                    \
    X(NO_IPOIB, "no-ipoib", "An RDMA port has no IP address")                                      \
    X(GID, "gid", "The GID index is wrong")                                                        \
    X(CXI_VNI, "cxi-vni", "The job has no Slingshot VNI")                                          \
    X(BAD_AUTOSELECT, "bad-autoselect", "A device that cannot do the job was picked")              \
    X(PEERMEM, "peermem", "GPU memory cannot be registered")                                       \
    X(SMALL_SHM, "small-shm", "/dev/shm is too small")                                             \
    X(EXHAUSTION, "exhaustion", "Descriptors, ports or queue pairs ran out")                       \
    X(CMA_BLOCKED, "cma-blocked", "Ranks may not read each other's memory")                        \
    X(WRONG_IFACE, "wrong-iface", "TCP uses a host-local network")                                 \
    X(MTU, "mtu", "The ends of a link differ in MTU")                                              \
    X(PARTITION_ROUTE, "partition-route", "Ports are in different partitions or subnets")          \
    X(EFA_SECGROUP, "efa-secgroup", "The security group blocks EFA")                               \
    X(FIREWALL_DNS, "firewall-dns", "A name does not resolve or a port is filtered")               \
    X(ACS, "acs", "PCIe ACS redirects GPU traffic")                                                \
    X(FORK, "fork", "The program forks with memory registered")                                    \
    X(MR_CACHE, "mr-cache", "The registration cache may miss unmaps")                              \
    X(GPU_VISIBILITY, "gpu-visibility", "GPUs are hidden from ranks")                              \
    X(RANKS_DISAGREE, "ranks-disagree", "Ranks chose differently")                                 \
    X(XPMEM, "xpmem", "XPMEM is unavailable")                                                      \
    X(BINDING, "binding", "Ranks share CPUs")                                                      \
    X(SLOW_PROVIDER, "slow-provider", "A slower path was used than was on offer")                  \
    X(DEGRADED_LINK, "degraded-link", "A link runs below its speed")                               \
    X(CONGESTION, "congestion", "The network is congested")                                        \
    X(IDLE_RAILS, "idle-rails", "Adapters sat idle")                                               \
    X(HOST_STAGING, "host-staging", "GPU data goes through host memory")                           \
    X(REGISTRATION_CHURN, "registration-churn", "The same buffers are registered again and again") \
    X(STRAGGLER, "straggler", "One rank makes the others wait")                                    \
    X(SMALL_MESSAGES, "small-messages", "Time goes to very many small messages")                   \
    X(NOISE, "noise", "Alarming messages that did no harm")

#define CAUSE_CONSTANT(constant, id, title) CAUSE_##constant,
enum cause { CAUSES(CAUSE_CONSTANT) CAUSE_COUNT };
#undef CAUSE_CONSTANT

const char *cause_id(enum cause cause);
const char *cause_title(enum cause cause);

#endif
