/*
 * A CTF packet that is being filled: a mapping of part of a file, or plain memory.
 *
 * A mapped packet's file is valid whenever the process dies. It grows by pages that are each an empty packet, which
 * also reserves their blocks; one store to the header then makes them this packet's padding. Trimming is the reverse.
 */
#ifndef FT_PACKET_H
#define FT_PACKET_H

#include "codec.h"
#include "core/compiler.h"

#include <sys/types.h>

struct ft_packet {
    char *base; /* NULL: not open */
    size_t used, reserved, capacity;
    off_t file_offset;
    unsigned thread; /* names the stream: 0 for the profile */
    bool mapped;
};

/* Sets up a packet whose `capacity`, `file_offset`, `thread` and `mapped` are given. Each returns 0 or -errno. */
int ft_packet_open(struct ft_packet *packet, size_t reserved);

/* Makes room for at least `size` bytes from its start. */
int ft_packet_reserve(struct ft_packet *packet, size_t size);

/* Makes the bytes up to `used` part of the content. */
FT_INLINE void ft_packet_commit(struct ft_packet *packet, size_t used)
{
    packet->used = used;
    __atomic_store_n(&((struct ft_packet_header *)(void *)packet->base)->content_bits, used * 8, __ATOMIC_RELEASE);
}

/* How much content a packet at `base` has, from any thread. */
FT_INLINE size_t ft_packet_content(const char *base)
{
    return __atomic_load_n(&((const struct ft_packet_header *)(const void *)base)->content_bits, __ATOMIC_ACQUIRE) / 8;
}

/* Gives back the room that is not used. The packet must be the last of its file; it can grow again. */
void ft_packet_trim(struct ft_packet *packet);

/* Writes a packet of plain memory to `file`, without padding, while it is in use. Returns its size or -errno. */
ssize_t ft_packet_save(const char *base, int file, off_t offset);

void ft_packet_close(struct ft_packet *packet);

/* In a forked child: puts blank memory in the packet's place, so that a late store cannot reach the parent's file. */
void ft_packet_disown(struct ft_packet *packet);

#endif
