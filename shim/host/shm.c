/* /dev/shm, and the segments in it. They are sparse, so making one succeeds however little room there is. */
#include "core/files.h"
#include "core/recorder.h"
#include "host/parts.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>

#define SHM "/dev/shm"

static const uint64_t ample_bytes = UINT64_C(2) << 30;
enum { MAPS_SIZE = 512 * 1024, MOST_SEGMENTS = 64 };

static _Atomic uint64_t free_at_start = UINT64_MAX;
static atomic_int segments;

void ft_record_shm(void)
{
    struct statfs status;
    struct ft_details details;
    ft_details_clear(&details);
    if (statfs(SHM, &status) == 0 && status.f_blocks > 0) {
        const uint64_t free_bytes = (uint64_t)status.f_bavail * status.f_bsize;
        ft_detail(&details, "size", "%" PRIu64, (uint64_t)status.f_blocks * status.f_bsize);
        ft_detail(&details, "free", "%" PRIu64, free_bytes);
        if (free_at_start == UINT64_MAX)
            free_at_start = free_bytes;
    }
    ft_fact("shm", SHM, &details);
}

bool ft_shm_is_tight(void)
{
    return free_at_start < ample_bytes;
}

void ft_record_shm_segment(uint64_t inode, uint64_t size)
{
    if (atomic_fetch_add(&segments, 1) >= MOST_SEGMENTS)
        return;
    char subject[FT_ATTRIBUTE_SIZE];
    snprintf(subject, sizeof subject, "%" PRIu64, inode);
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail(&details, "size", "%" PRIu64, size);
    ft_fact("shm-segment", subject, &details);
}

/* "START-END PERMISSIONS OFFSET DEVICE INODE PATH" */
static void record_mapping(const char *line)
{
    enum { FIELDS_BEFORE_INODE = 4 };
    char *rest;
    const uint64_t start = strtoull(line, &rest, 16);
    const uint64_t end = strtoull(rest + 1, NULL, 16);
    for (int field = 0; field < FIELDS_BEFORE_INODE && rest; field++)
        rest = strchr(rest + (field > 0), ' ');
    if (rest)
        ft_record_shm_segment(strtoull(rest, NULL, 10), end - start);
}

/* For segments that a library sized in some way that is not seen. */
void ft_record_shm_segments(void)
{
    char *maps = ft_shm_is_tight() ? malloc(MAPS_SIZE) : NULL;
    if (maps && ft_read_file(maps, MAPS_SIZE, "/proc/self/maps") > 0)
        for (char *rest = maps; rest;) {
            const char *line = strsep(&rest, "\n");
            if (strstr(line, " " SHM "/"))
                record_mapping(line);
        }
    free(maps);
}

/* A rank that finds no page dies at once, so it falls to the others to see that /dev/shm was full. */
static void watch_for_full(void)
{
    struct statfs status;
    if (statfs(SHM, &status) == 0 && status.f_blocks > 0 && status.f_bavail == 0)
        ft_record_shm();
}
FT_HOOK(FT_AT_HEARTBEAT, watch_for_full);

static void forget_segments(void)
{
    segments = 0;
}
FT_HOOK(FT_AT_FORK, forget_segments);
