#include "record/packet.h"

#include "core/files.h"
#include "core/identity.h"
#include "record/folder.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>

enum { PAGE = 4096, PAGES_A_WRITE = 16 };

static struct ft_packet_header empty_header(const struct ft_packet *packet)
{
    return ft_packet_header(packet->thread ? FT_STREAM_OPERATIONS : FT_STREAM_PROFILE, ft_identity()->uid,
                            sizeof(struct ft_packet_header), PAGE);
}

static int open_file(const struct ft_packet *packet, int flags)
{
    char name[FT_FILE_NAME_SIZE];
    ft_stream_name(name, packet->thread);
    return ft_folder_open_file(name, O_RDWR | flags);
}

static int append_empty_pages(const struct ft_packet *packet, int file, size_t size)
{
    static const char blank[PAGE - sizeof(struct ft_packet_header)];
    struct ft_packet_header header = empty_header(packet);
    struct iovec parts[2 * PAGES_A_WRITE];
    for (size_t i = 0; i < PAGES_A_WRITE; i++) {
        parts[2 * i] = (struct iovec){&header, sizeof header};
        parts[2 * i + 1] = (struct iovec){(void *)blank, sizeof blank};
    }
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)packet->file_offset + size > limit.rlim_cur)
        return -EFBIG;
    for (size_t at = packet->reserved; at < size;) {
        const size_t pages = (size - at) / PAGE < PAGES_A_WRITE ? (size - at) / PAGE : PAGES_A_WRITE;
        const long written = FT_SYSCALL(pwritev, file, parts, 2 * pages, packet->file_offset + (off_t)at, 0);
        if (written != (long)(pages * PAGE)) {
            FT_SYSCALL(ftruncate, file, packet->file_offset + (off_t)packet->reserved);
            return written < 0 ? (int)written : -ENOSPC;
        }
        at += pages * PAGE;
    }
    return 0;
}

static void set_reserved(struct ft_packet *packet, size_t size)
{
    packet->reserved = size;
    __atomic_store_n(&((struct ft_packet_header *)(void *)packet->base)->packet_bits, size * 8, __ATOMIC_SEQ_CST);
}

static void *map_blank(void *address, size_t size, int flags)
{
    return mmap(address, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
}

static int open_in_memory(struct ft_packet *packet, size_t reserved)
{
    char *base = map_blank(NULL, packet->capacity, 0);
    if (base == MAP_FAILED)
        return -ENOMEM;
    *(struct ft_packet_header *)(void *)base = empty_header(packet);
    packet->base = base;
    packet->reserved = reserved;
    return 0;
}

static int open_mapped(struct ft_packet *packet, size_t reserved)
{
    const int file = open_file(packet, O_CREAT);
    if (file < 0)
        return file;
    int result = append_empty_pages(packet, file, reserved);
    char *base = result < 0
                     ? MAP_FAILED
                     : mmap(NULL, packet->capacity, PROT_READ | PROT_WRITE, MAP_SHARED, file, packet->file_offset);
    ft_close(file);
    if (base == MAP_FAILED)
        return result < 0 ? result : -ENOMEM;
    packet->base = base;
    set_reserved(packet, reserved);
    return 0;
}

int ft_packet_open(struct ft_packet *packet, size_t reserved)
{
    FT_KEEP_ERRNO;
    packet->base = NULL;
    packet->reserved = 0;
    packet->used = sizeof(struct ft_packet_header);
    reserved = ft_align(reserved, PAGE);
    return packet->mapped ? open_mapped(packet, reserved) : open_in_memory(packet, reserved);
}

int ft_packet_reserve(struct ft_packet *packet, size_t size)
{
    size = ft_align(size, PAGE);
    if (size > packet->capacity)
        return -EFBIG;
    if (packet->mapped) {
        const int file = open_file(packet, 0);
        const int result = file < 0 ? file : append_empty_pages(packet, file, size);
        ft_close(file);
        if (result < 0)
            return result;
    }
    set_reserved(packet, size);
    return 0;
}

void ft_packet_trim(struct ft_packet *packet)
{
    const size_t size = ft_align(packet->used, PAGE);
    const int file = packet->base && packet->mapped && size < packet->reserved ? open_file(packet, 0) : -1;
    if (file < 0)
        return;
    set_reserved(packet, size);
    FT_SYSCALL(ftruncate, file, packet->file_offset + (off_t)size);
    ft_close(file);
}

ssize_t ft_packet_save(const char *base, int file, off_t offset)
{
    struct ft_packet_header header;
    memcpy(&header, base, offsetof(struct ft_packet_header, content_bits));
    const size_t size = ft_packet_content(base);
    header.content_bits = header.packet_bits = size * 8;
    int result = ft_write_at(file, base + sizeof header, size - sizeof header, offset + (off_t)sizeof header);
    if (result == 0)
        result = ft_write_at(file, &header, sizeof header, offset);
    if (result < 0)
        FT_SYSCALL(ftruncate, file, offset);
    return result < 0 ? result : (ssize_t)size;
}

void ft_packet_close(struct ft_packet *packet)
{
    if (packet->base)
        munmap(packet->base, packet->capacity);
    packet->base = NULL;
    packet->used = packet->reserved = 0;
}

void ft_packet_disown(struct ft_packet *packet)
{
    if (packet->base)
        map_blank(packet->base, packet->capacity, MAP_FIXED);
    packet->base = NULL;
    packet->used = packet->reserved = 0;
}
