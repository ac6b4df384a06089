#include "layers/nccl/nccl.h"

#include "core/recorder.h"
#include "core/symbols.h"
#include "core/text.h"
#include "record/facts.h"

#include <errno.h>
#include <link.h>
#include <string.h>

struct collective_library {
    const char *name;
    const char *file;    /* how the library's file name starts */
    const char *plug_in; /* and how its network plug-in's does */
};

static const struct collective_library libraries[] = {
    {"NCCL", "libnccl.so", "libnccl-net"},
    {"RCCL", "librccl.so", "librccl-net"},
    {"HCCL", "libhccl.so", "libhccl_ofi"},
    {"HCCL", "libhcl.so", "libhccl_ofi"},
};

static bool file_starts_with(const char *path, const char *start)
{
    return ft_starts_with(ft_base_name(path), start);
}

struct search {
    const struct collective_library *library;
    struct ft_details details;
};

static int describe_module(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    if (file_starts_with(module->dlpi_name, search->library->file))
        ft_detail_text(&search->details, "path", module->dlpi_name);
    else if (file_starts_with(module->dlpi_name, search->library->plug_in))
        ft_detail_text(&search->details, "plug_in", module->dlpi_name);
    return 0;
}

/* The plug-in is loaded after the first sockets are opened, so each call looks again. Equal facts are dropped. */
static void record_library(const struct collective_library *library)
{
    struct search search;
    search.library = library;
    ft_details_clear(&search.details);
    dl_iterate_phdr(describe_module, &search);
    ft_fact("collectives", library->name, &search.details);
}

const char *ft_collective_library(uintptr_t caller)
{
    FT_KEEP_ERRNO;
    const char *path = ft_module_path(caller);
    for (size_t i = 0; path && i < FT_COUNT(libraries); i++) {
        if (!file_starts_with(path, libraries[i].file) && !file_starts_with(path, libraries[i].plug_in))
            continue;
        if (ft_start())
            record_library(&libraries[i]);
        return libraries[i].name;
    }
    return NULL;
}
