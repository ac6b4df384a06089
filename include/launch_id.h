/* How a launch is named: shared so that `fabtrace run` can find the run that it started. */
#ifndef FT_LAUNCH_ID_H
#define FT_LAUNCH_ID_H

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define FT_DEFAULT_FOLDER "fabtrace-traces"

enum { FT_LAUNCH_ID_LENGTH = 10 };

/* FNV-1a, continuing from `hash` (0 to begin). */
static inline uint64_t ft_hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    if (!hash)
        hash = UINT64_C(0xCBF29CE484222325);
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001B3);
    return hash;
}

static inline uint64_t ft_hash_text(uint64_t hash, const char *text)
{
    return ft_hash_bytes(hash, text, strlen(text) + 1);
}

/* The id that ends the name of a launch's folder. With FABTRACE_RUN set, `key` is ft_hash_text(0, its value). */
static inline void ft_launch_id(char id[FT_LAUNCH_ID_LENGTH + 1], uint64_t key)
{
    const unsigned bits = 4 * FT_LAUNCH_ID_LENGTH;
    snprintf(id, FT_LAUNCH_ID_LENGTH + 1, "%010" PRIx64, (key ^ key >> bits) & ((UINT64_C(1) << bits) - 1));
}

#endif
