#include "layers/verbs/addresses.h"

#include "core/files.h"
#include "layers/verbs/verbs.h"
#include "record/facts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PORT_FOLDER "/sys/class/infiniband/%s/ports/%d/"

enum { IPV4_OFFSET = 12, NAMED_PEERS = 260 };

static struct ft_map own_addresses; /* a set, by the hash of their text */
static char peer_addresses[NAMED_PEERS][INET6_ADDRSTRLEN];

void ft_verbs_gid_text(const union ibv_gid *gid, char *text)
{
    struct in6_addr address;
    memcpy(&address, gid->raw, sizeof address);
    if (IN6_IS_ADDR_V4MAPPED(&address))
        inet_ntop(AF_INET, gid->raw + IPV4_OFFSET, text, INET6_ADDRSTRLEN);
    else
        inet_ntop(AF_INET6, &address, text, INET6_ADDRSTRLEN);
}

static void lid_text(unsigned lid, char *text)
{
    snprintf(text, INET6_ADDRSTRLEN, "lid %u", lid);
}

static void note_own(const char *address)
{
    ft_map_put(&own_addresses, ft_hash_text(0, address), &own_addresses);
}

void ft_verbs_note_own_gid(const union ibv_gid *gid)
{
    char address[INET6_ADDRSTRLEN];
    ft_verbs_gid_text(gid, address);
    note_own(address);
}

void ft_verbs_note_own_lid(uint16_t lid)
{
    char address[INET6_ADDRSTRLEN];
    lid_text(lid, address);
    note_own(address);
}

static int32_t peer_at(const char *address)
{
    const int32_t peer = ft_peer(address, ft_map_get(&own_addresses, ft_hash_text(0, address)) != NULL);
    if (peer >= 0 && peer < NAMED_PEERS && strcmp(peer_addresses[peer], address) != 0)
        snprintf(peer_addresses[peer], INET6_ADDRSTRLEN, "%s", address);
    return peer;
}

const char *ft_verbs_peer_address(int32_t peer)
{
    return peer >= 0 && peer < NAMED_PEERS && peer_addresses[peer][0] ? peer_addresses[peer] : NULL;
}

/* sysfs knows a GID's type in every version of the library. An entry that is empty or absent leaves "::". */
static void read_source(const char *device, struct ft_verbs_source *source)
{
    char text[INET6_ADDRSTRLEN] = "";
    if (source->gid_index < 0) {
        unsigned lid = 0;
        if (ft_read_file(text, sizeof text, PORT_FOLDER "lid", device, source->port) > 0)
            lid = (unsigned)strtoul(text, NULL, 0);
        lid_text(lid, source->address);
    } else {
        union ibv_gid gid = {0};
        if (ft_read_file(text, sizeof text, PORT_FOLDER "gids/%d", device, source->port, source->gid_index) > 0)
            inet_pton(AF_INET6, text, gid.raw);
        ft_verbs_gid_text(&gid, source->address);
        if (ft_read_file(source->gid_type, sizeof source->gid_type, PORT_FOLDER "gid_attrs/types/%d", device,
                         source->port, source->gid_index) <= 0)
            source->gid_type[0] = '\0';
    }
    note_own(source->address);
}

/* A job makes thousands of paths from one source, so the context keeps the latest. */
static struct ft_verbs_source source_of(struct ft_verbs_context *context, const struct ibv_ah_attr *path)
{
    const int gid_index = path->is_global ? path->grh.sgid_index : -1;
    ft_lock(&context->lock);
    struct ft_verbs_source source = context->latest_source;
    ft_unlock(&context->lock);
    if (source.address[0] && source.port == path->port_num && source.gid_index == gid_index)
        return source;

    source = (struct ft_verbs_source){.port = path->port_num, .gid_index = gid_index};
    read_source(context->context->device->name, &source);
    ft_lock(&context->lock);
    context->latest_source = source;
    ft_unlock(&context->lock);
    return source;
}

static void remote_of(const struct ibv_ah_attr *path, char *address)
{
    if (path->is_global)
        ft_verbs_gid_text(&path->grh.dgid, address);
    else
        lid_text(path->dlid, address);
}

static void detail_source(struct ft_details *details, const struct ft_verbs_source *source)
{
    if (source->port)
        ft_detail(details, "port", "%d", source->port);
    if (source->gid_index >= 0)
        ft_detail(details, "gid_index", "%d", source->gid_index);
    if (source->address[0])
        ft_detail_text(details, "source", source->address);
    if (source->gid_type[0])
        ft_detail_text(details, "gid_type", source->gid_type);
}

static void detail_local_end(struct ft_details *details, const struct ft_queue_pair *pair)
{
    detail_source(details, &pair->source);
    if (pair->path_mtu)
        ft_detail(details, "path_mtu", "%d", pair->path_mtu);
    ft_detail(details, "pkey_index", "%d", pair->pkey_index);
}

void ft_verbs_set_path(struct ft_queue_pair *pair, const struct ibv_ah_attr *path, struct ft_details *details)
{
    pair->source = source_of(pair->context, path);
    remote_of(path, pair->remote);
    detail_source(details, &pair->source);
    ft_detail_text(details, "peer", pair->remote);
}

void ft_verbs_connected(struct ft_queue_pair *pair)
{
    pair->peer = peer_at(pair->remote);
    struct ft_details details;
    ft_details_clear(&details);
    detail_local_end(&details, pair);
    ft_fact("verbs-source", pair->context->context->device->name, &details);
}

void ft_verbs_detail_handle(struct ibv_context *context, const struct ibv_ah_attr *path, struct ft_details *details)
{
    ft_verbs_detail_device(details, context);
    struct ft_verbs_context *state = ft_verbs_adopt_context(context);
    if (!state)
        return;
    const struct ft_verbs_source source = source_of(state, path);
    char remote[INET6_ADDRSTRLEN];
    remote_of(path, remote);
    detail_source(details, &source);
    ft_detail_text(details, "peer", remote);
}

void ft_verbs_add_handle(const struct ibv_ah *handle, const struct ibv_ah_attr *path)
{
    char remote[INET6_ADDRSTRLEN];
    remote_of(path, remote);
    const intptr_t biased = (intptr_t)peer_at(remote) + FT_HANDLE_PEER_BIAS;
    ft_map_put(&ft_verbs_address_handles, (uintptr_t)handle, (void *)biased);

    struct ft_verbs_context *context = ft_verbs_known_context(handle->context);
    if (!context)
        return;
    const struct ft_verbs_source source = source_of(context, path);
    struct ft_details details;
    ft_details_clear(&details);
    detail_source(&details, &source);
    ft_fact("verbs-source", handle->context->device->name, &details);
}

void ft_verbs_detail_pair(struct ft_details *details, const struct ft_queue_pair *pair)
{
    ft_detail_text(details, "type", pair->type);
    if (pair->remote[0])
        ft_detail(details, "remote_qp", "%u", pair->remote_number);
    detail_local_end(details, pair);
}
