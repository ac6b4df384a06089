/* UCX's transports and the settings that select them. A resource is a transport on a device: "tcp/eth0". */
#ifndef WHY_UCX_H
#define WHY_UCX_H

#include "why/host.h"

struct ucx_resource {
    const char *name, *transport, *device;
    enum fabric fabric;
    const char *device_option; /* the variable that lists the devices allowed: "UCX_NET_DEVICES" */
};

/* What UCX found on the host, before its settings were applied. */
GArray *ucx_offered(const struct process *process);

/* "mlx5_0" of "mlx5_0:1". Interned. */
const char *ucx_device_without_port(const char *device);

enum fabric ucx_fabric(const struct process *process, const char *transport, const char *device);

static inline bool ucx_is_rdma(enum fabric fabric)
{
    return fabric == FABRIC_VERBS || fabric == FABRIC_EFA || fabric == FABRIC_OMNI_PATH;
}

/* The value that ucp_init got for a variable such as "UCX_TLS", or NULL if that allows everything. */
const char *ucx_option(const struct process *process, const char *name);

/* "UCX_TLS=tcp", with where it came from unless that is the environment. Interned. */
const char *ucx_option_describe(const struct process *process, const char *name);

/* The items of such a value, without a leading `^` and, for transports, `\` and `:aux`. */
GStrv ucx_option_items(const char *value);

/* Whether `word` of UCX_TLS is `transport` or an alias for it. */
bool ucx_word_names(const char *word, const char *transport);

/* Every transport and alias that some release of UCX has. Ends in NULL. */
const char *const *ucx_known_words(void);

/* The variable that keeps UCX from using an offered resource, or NULL. */
const char *ucx_excluding_option(const struct process *process, const struct ucx_resource *resource);

/* Whether the settings would let UCX use the host's RDMA devices, whether or not they work. */
bool ucx_wants_rdma(const struct process *process);

/* What went wrong, if the host has RDMA hardware that UCX was allowed to use and could not. Else NULL. */
const char *ucx_fallback_cause(const struct process *process);

#endif
