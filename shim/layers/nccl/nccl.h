/* GPU collective libraries, which reach the network through verbs, libfabric or plain sockets. */
#ifndef FT_NCCL_H
#define FT_NCCL_H

#include <stdint.h>

/*
 * "NCCL", "RCCL" or "HCCL" if `caller` is in that library or in its network plug-in, else NULL. Such a caller makes
 * the process one that uses a fabric, so this starts the recorder and records the library. For control calls only.
 * A channel that the library opened has the name as its `owner` detail. Keeps errno.
 */
const char *ft_collective_library(uintptr_t caller);

#endif
