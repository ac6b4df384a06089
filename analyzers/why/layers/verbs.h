/* What stood between a process and its RDMA devices. Shared by the layers above verbs, and by the rules. */
#ifndef WHY_VERBS_H
#define WHY_VERBS_H

#include "why/symptoms.h"

/* The first missing link between a device and a program, in the order they depend on each other. */
enum obstacle { OBSTACLE_NONE, OBSTACLE_NO_UVERBS, OBSTACLE_NO_NODE, OBSTACLE_NO_PROVIDER, OBSTACLE_PORT_DOWN };

enum obstacle device_obstacle(const struct process *process, const struct rdma_device *device);

/* The same in words, or NULL. */
const char *obstacle_text(const struct process *process, const struct rdma_device *device);

/* Whether some device has no obstacle. */
bool has_usable_device(const struct process *process);

/*
 * Why a process that has RDMA hardware could not use it: "libibverbs has no provider for mlx5_0", "ibv_create_cq
 * failed with ENOMEM on mlx5_0". NULL if it has none, or nothing was in the way. Does not need the paths, so a layer's
 * describe() can use it to tell a fallback from a choice.
 */
const char *rdma_lost_reason(const struct process *process);

/* Whether the process's traffic went over an RDMA fabric, by any route. */
bool used_rdma(const struct why *why, const struct process *process);

/* Whether it went over TCP or UDP instead, without having been told to. */
bool fell_back(const struct why *why, const struct process *process);

/* How much it matters that the process could not use its RDMA hardware. */
enum severity loss_severity(const struct why *why, const struct process *process);

/* The same for a fault that a failed call shows, which may have come after traffic had begun. */
enum severity failure_severity(const struct why *why, const struct process *process);

/* The device that a call names, or NULL; and the fabric that it gives, verbs if it is not known. */
const struct rdma_device *call_device(const struct process *process, const struct call *call);
enum fabric call_fabric(const struct process *process, const struct call *call);

/* The port that a call names, and a device's port by number; or NULL. */
const struct rdma_port *call_port(const struct process *process, const struct call *call);
const struct rdma_port *numbered_port(const struct process *process, const char *device, int64_t number);

/* Whether a failed call is a failed completion or asynchronous event, rather than a call that returned an errno. */
bool is_completion(const struct call *call);

/* How many verbs calls succeeded whose name has this part. */
uint64_t verbs_successes(const struct process *process, const char *part);

/* Whether a control call's failure is only how a library finds out what the device can do. */
bool is_feature_test(const struct process *process, const struct op *op, int64_t code);

/* The first failed control call on a device (NULL: on any) that was not; or NULL. */
const struct call *blocking_failure(const struct process *process, const char *device);

/* "ibv_create_cq failed with ENOMEM on mlx5_0": the same on every rank, unlike call_describe(). */
const char *failure_summary(const struct call *call);

/* An active port, if the process uses the RDMA connection manager and no such port has an IP address; or NULL. */
const struct rdma_port *port_lacking_address(const struct process *process);

/* The load failure of a library that the device's fabric needs and that never did load; or NULL. */
const struct load_failure *missing_rdma_library(const struct process *process, const struct rdma_device *device);

#endif
