#ifndef RENAMED_DEVICE_H
#define RENAMED_DEVICE_H

#include "why/host.h"

/*
 * If `wanted` is the name that a driver gives its devices ("mlx5_0", also with a port after a colon), and the host has
 * none called so but has an active one of that driver under a name of udev's or an administrator's: that one. Else
 * NULL.
 */
const struct rdma_device *renamed_device(const struct process *process, const char *wanted);

#endif
