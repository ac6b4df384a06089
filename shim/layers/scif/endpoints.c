#include "layers/scif/endpoints.h"

#include "core/map.h"
#include "core/recorder.h"
#include "layers/dapl/proxy.h"
#include "record/facts.h"

#include <errno.h>
#include <stdio.h>

const struct ft_library ft_scif = {FT_LAYER_SCIF, {"libscif.so.0"}};

union stored_connection {
    struct ft_scif_connection connection;
    void *word;
};
_Static_assert(sizeof(union stored_connection) == sizeof(void *), "a connection is stored as a map's value");

static struct ft_map connections;

struct ft_scif_connection ft_scif_connection(int endpoint)
{
    const union stored_connection stored = {.word = ft_map_get(&connections, (uint64_t)endpoint)};
    return stored.word ? stored.connection : (struct ft_scif_connection){.peer = FT_PEER_NONE};
}

void ft_scif_update(int endpoint, struct ft_scif_connection connection)
{
    FT_KEEP_ERRNO;
    ft_map_put(&connections, (uint64_t)endpoint, (union stored_connection){connection}.word);
}

static bool is_own_node(uint16_t node)
{
    __typeof__(scif_get_nodeIDs) *get_nodes = ft_lookup(&ft_scif, "scif_get_nodeIDs", NULL);
    uint16_t first, self;
    return get_nodes && get_nodes(&first, 1, &self) > 0 && self == node;
}

void ft_scif_connected(int endpoint, struct scif_address address)
{
    FT_KEEP_ERRNO;
    char name[sizeof "SCIF node 65535"];
    snprintf(name, sizeof name, "SCIF node %u", address.node);
    ft_scif_update(endpoint, (struct ft_scif_connection){.address = address,
                                                         .peer = (int16_t)ft_peer(name, is_own_node(address.node)),
                                                         .channel = ft_channel(FT_LAYER_SCIF, "scif", "", NULL),
                                                         .connected = true,
                                                         .awaits_proxy = ft_dapl_is_opening()});
}

void ft_scif_closed(int endpoint)
{
    ft_map_remove(&connections, (uint64_t)endpoint);
}

void ft_scif_describe(struct ft_details *details, struct scif_address address)
{
    ft_detail(details, "node", "%u", address.node);
    ft_detail(details, "port", "%u", address.port);
}

static void forget_parents_connections(void)
{
    connections = (struct ft_map){0};
}
FT_HOOK(FT_AT_FORK, forget_parents_connections);
