/* The two ends of a path: which GID, LID and partition it leaves from, and who is at the other end. */
#ifndef FT_VERBS_ADDRESSES_H
#define FT_VERBS_ADDRESSES_H

#include "layers/verbs/objects.h"

/* A GID as text, in INET6_ADDRSTRLEN bytes. One that stands for an IPv4 address is written as that address. */
void ft_verbs_gid_text(const union ibv_gid *gid, char *text);

/* Notes that a GID is this host's, so that traffic to it counts as staying within the host. */
void ft_verbs_note_own_gid(const union ibv_gid *gid);
void ft_verbs_note_own_lid(uint16_t lid);

/* Before a queue pair is connected along `path`: fills in its two ends, and describes them. */
void ft_verbs_set_path(struct ft_queue_pair *pair, const struct ibv_ah_attr *path, struct ft_details *details);

/* After it was: gives it its peer, and records the `verbs-source` fact. */
void ft_verbs_connected(struct ft_queue_pair *pair);

/* The same two steps for an address handle. */
void ft_verbs_detail_handle(struct ibv_context *context, const struct ibv_ah_attr *path, struct ft_details *details);
void ft_verbs_add_handle(const struct ibv_ah *handle, const struct ibv_ah_attr *path);

/* Describes a queue pair and both its ends, for a failure. */
void ft_verbs_detail_pair(struct ft_details *details, const struct ft_queue_pair *pair);

/* The address behind a peer id that this layer took, or NULL. */
const char *ft_verbs_peer_address(int32_t peer);

/* The map holds each peer id plus this, since it cannot hold zero. */
enum { FT_HANDLE_PEER_BIAS = 16 };

FT_INLINE int32_t ft_verbs_handle_peer(const struct ibv_ah *handle)
{
    const uintptr_t biased = (uintptr_t)ft_map_get(&ft_verbs_address_handles, (uintptr_t)handle);
    return biased ? (int32_t)biased - FT_HANDLE_PEER_BIAS : FT_PEER_NONE;
}

#endif
