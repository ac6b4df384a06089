/* Tar files, with their checksums repaired so that changed names, types and sizes get past libarchive. */
#include "support.h"
#include "trace/foreign.h"

#include <ftw.h>
#include <stdio.h>

enum { BLOCK = 512, CHECKSUM_AT = 148, CHECKSUM_BYTES = 8, MAGIC_AT = 257, OPEN_FOLDERS = 16 };

static char *target;

static void repair_checksum(char *header)
{
    unsigned sum = 0;
    memset(header + CHECKSUM_AT, ' ', CHECKSUM_BYTES);
    for (int i = 0; i < BLOCK; i++)
        sum += (unsigned char)header[i];
    snprintf(header + CHECKSUM_AT, CHECKSUM_BYTES, "%06o", sum);
}

static int assert_harmless(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)type;
    g_assert_true(S_ISDIR(status->st_mode) || S_ISREG(status->st_mode));
    g_assert_true(place->level == 0 || g_str_has_prefix(path, target) || g_str_has_suffix(path, "/pack.tar"));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *bytes = g_memdup2(data, size);
    for (size_t at = 0; at + BLOCK <= size; at += BLOCK)
        if (memcmp(bytes + at + MAGIC_AT, "ustar", strlen("ustar")) == 0)
            repair_checksum(bytes + at);

    const char *sandbox = empty_folder();
    g_autofree char *file = g_build_filename(sandbox, "pack.tar", NULL);
    target = target ? target : g_build_filename(sandbox, "target", NULL);
    g_assert_true(g_file_set_contents_full(file, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    g_assert_true(mkdir(target, 0700) == 0);

    g_autoptr(GError) error = NULL;
    g_assert_true(pack_extract(file, target, &error) == !error);
    nftw(sandbox, assert_harmless, OPEN_FOLDERS, FTW_PHYS);
    return 0;
}
