/* Libraries that failed to load. Nothing here may call the loader, which would free the text that dlerror() gave. */
#include "core/recorder.h"
#include "host/host.h"
#include "host/parts.h"

#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

/* Constructors load plug-ins before any fabric call has started the recorder. */
enum { EARLY_FAILURES = 8, ERROR_SIZE = 512 };
static struct {
    char error[ERROR_SIZE];
    atomic_bool is_set;
} early[EARLY_FAILURES];
static atomic_uint early_count;

static int has_name(struct dl_phdr_info *file, size_t size, void *name)
{
    (void)size;
    return strcmp(file->dlpi_name, name) == 0;
}

/* dlsym's failures read like those of a load, but name a file that is in memory. */
static bool is_failed_lookup(const char *error, char *name)
{
    return strstr(error, ": undefined symbol: ") &&
           (strcmp(name, program_invocation_name) == 0 || dl_iterate_phdr(has_name, name));
}

/* An error begins with the file that it is about. */
static void copy_name(char name[static PATH_MAX], const char *error)
{
    const char *end = strstr(error, ": ");
    snprintf(name, PATH_MAX, "%.*s", end ? (int)(end - error) : 0, error);
}

static void record_failure(const char *error)
{
    char name[PATH_MAX];
    copy_name(name, error);
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail_text(&details, "error", error);
    ft_fact("load-failure", name, &details);
}

void ft_host_note_load_failure(const char *error)
{
    FT_KEEP_ERRNO;
    char name[PATH_MAX];
    copy_name(name, error);
    if (is_failed_lookup(error, name))
        return;
    if (ft_recording()) {
        record_failure(error);
        return;
    }
    const unsigned slot = atomic_fetch_add(&early_count, 1);
    if (slot < EARLY_FAILURES) {
        snprintf(early[slot].error, ERROR_SIZE, "%s", error);
        early[slot].is_set = true;
    }
}

void ft_record_early_load_failures(void)
{
    for (size_t i = 0; i < EARLY_FAILURES; i++)
        if (early[i].is_set)
            record_failure(early[i].error);
}
