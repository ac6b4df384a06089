/* The fabric libraries that are loaded: which files, which versions, and what they were built with. */
#include "core/files.h"
#include "core/map.h"
#include "core/modules.h"
#include "core/recorder.h"
#include "core/symbols.h"
#include "host/host.h"
#include "host/parts.h"

#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const fabric_prefixes[] = {
    "libmpi",    "libopen-pal", "libpmi",   "libfabric", "libibverbs",  "librdmacm",   "libefa",
    "libmlx",    "libucp",      "libuct",   "libucs",    "libucm",      "libucc",      "libdat.",
    "libdat2",   "libdapl",     "libscif",  "libpsm",    "libcxi",      "libxpmem",    "libhcoll",
    "libnccl",   "librccl",     "libhccl",  "libcuda.",  "libcudart",   "libamdhip64", "libze_loader",
    "libgdrapi", "mca_pml_",    "mca_mtl_", "mca_btl_",  "libjemalloc", "libtcmalloc",
};
static const char *const plugin_marks[] = {"-fi.so", "-rdmav"};

/* A loaded file, copied while the loader's list is locked. */
struct library {
    struct library *next;
    char stem[NAME_MAX];
    char build_id[FT_BUILD_ID_SIZE];
    struct ft_list needs;
    bool has_assertions;
    char loaded_as[];
};

/* What is known of particular libraries. */
static const struct kind {
    const char *stem;
    const char *plugin_folder; /* beside the library */
    bool has_rivals;           /* hosts often have several copies */
    bool asserts_if_debug;     /* its release builds define NDEBUG */
} kinds[] = {
    {"libfabric", "libfabric", true, true}, {"libibverbs", "libibverbs", true, false},
    {"libuct", "ucx", false, false},        {"libucp", NULL, true, true},
    {"libucs", NULL, false, false},         {"libmpi", NULL, true, false},
    {"libmpich", NULL, true, false},        {"libopen-pal", NULL, false, true},
};

static char *_Atomic folders[FT_COUNT(kinds)];
static struct ft_lock listing;
static struct ft_map recorded; /* by the hash of the path */
static unsigned long long loads_seen;

bool ft_is_fabric_library(const char *path)
{
    const char *name = ft_base_name(path);
    for (size_t i = 0; i < FT_COUNT(fabric_prefixes); i++)
        if (ft_starts_with(name, fabric_prefixes[i]))
            return true;
    for (size_t i = 0; i < FT_COUNT(plugin_marks); i++)
        if (strstr(name, plugin_marks[i]))
            return true;
    return false;
}

static int stem_length(const char *name)
{
    const char *suffix = strstr(name, ".so");
    return (int)(suffix ? (size_t)(suffix - name) : strlen(name));
}

static const struct kind *kind_of(const char *stem)
{
    for (size_t i = 0; i < FT_COUNT(kinds); i++)
        if (strcmp(kinds[i].stem, stem) == 0)
            return &kinds[i];
    return NULL;
}

const char *ft_library_folder(const char *stem)
{
    const struct kind *kind = kind_of(stem);
    return kind ? folders[kind - kinds] : NULL;
}

static void read_dynamic_section(struct library *library, const ElfW(Dyn) * entries, uintptr_t bias)
{
    static const char assertion[] = "__assert_fail";
    uintptr_t strings = 0;
    size_t size = 0;
    for (const ElfW(Dyn) *entry = entries; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_STRTAB)
            strings = entry->d_un.d_ptr < bias ? entry->d_un.d_ptr + bias : entry->d_un.d_ptr;
        else if (entry->d_tag == DT_STRSZ)
            size = entry->d_un.d_val;
    }
    if (!strings)
        return;
    for (const ElfW(Dyn) *entry = entries; entry->d_tag != DT_NULL; entry++) {
        const char *needed = (const char *)strings + entry->d_un.d_val;
        if (entry->d_tag == DT_NEEDED && ft_is_fabric_library(needed))
            ft_list_add(&library->needs, "%.*s", stem_length(needed), needed);
    }
    const struct kind *kind = kind_of(library->stem);
    library->has_assertions =
        kind && kind->asserts_if_debug && memmem((const char *)strings, size, assertion, sizeof assertion);
}

struct search {
    struct library *first, **end;
    unsigned long long loads;
};

static int copy_if_new(struct dl_phdr_info *file, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    search->loads = file->dlpi_adds;
    if (file->dlpi_adds == loads_seen)
        return 1;
    if (!ft_is_fabric_library(file->dlpi_name) || ft_map_get(&recorded, ft_hash_text(0, file->dlpi_name)))
        return 0;
    const size_t path_size = strlen(file->dlpi_name) + 1;
    struct library *library = calloc(1, sizeof *library + path_size);
    if (!library)
        return 0;
    memcpy(library->loaded_as, file->dlpi_name, path_size);
    const char *name = ft_base_name(file->dlpi_name);
    snprintf(library->stem, sizeof library->stem, "%.*s", stem_length(name), name);
    for (const ElfW(Phdr) *segment = file->dlpi_phdr; segment < file->dlpi_phdr + file->dlpi_phnum; segment++)
        if (segment->p_type == PT_DYNAMIC)
            read_dynamic_section(library, (const void *)(file->dlpi_addr + segment->p_vaddr), file->dlpi_addr);
    const struct ft_module module = {
        .bias = file->dlpi_addr, .segments = file->dlpi_phdr, .segment_count = file->dlpi_phnum};
    ft_module_build_id(&module, library->build_id);
    *search->end = library;
    search->end = &library->next;
    return 0;
}

/* libfabric and UCX are asked, since their files' numbers are those of the ABI. */
static void add_version(struct ft_details *details, const struct library *library, const char *path)
{
    enum { MINOR_BITS = 16 };
    const struct ft_library loaded = {FT_LAYER_SYSTEM, {library->loaded_as}};
    uint32_t (*fi_version)(void) = NULL;
    const char *(*ucp_version)(void) = NULL;
    if (strcmp(library->stem, "libfabric") == 0)
        fi_version = (uint32_t(*)(void))ft_lookup(&loaded, "fi_version", NULL);
    else if (strcmp(library->stem, "libucp") == 0)
        ucp_version = (const char *(*)(void))ft_lookup(&loaded, "ucp_get_version_string", NULL);

    const char *numbers = strstr(ft_base_name(path), ".so.");
    if (fi_version)
        ft_detail(details, "version", "%u.%u", fi_version() >> MINOR_BITS, fi_version() & UINT16_MAX);
    else if (ucp_version)
        ft_detail_text(details, "version", ucp_version());
    else if (numbers)
        ft_detail_text(details, "version", numbers + strlen(".so."));
}

static bool add_plugin(const char *name, void *data)
{
    struct ft_list *plugins = data;
    char stem[NAME_MAX + 1];
    snprintf(stem, sizeof stem, "%.*s,", stem_length(name), name);
    char listed[sizeof plugins->text + 1];
    snprintf(listed, sizeof listed, "%s,", plugins->text);
    if (strstr(name, ".so") && !strstr(listed, stem))
        ft_list_add(plugins, "%.*s", stem_length(name), name);
    return true;
}

static void add_plugins(struct ft_details *details, const char *library_folder, const char *plugin_folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", library_folder, plugin_folder);
    struct ft_list plugins = {""};
    if (ft_list_folder(path, add_plugin, &plugins) == 0)
        ft_detail_text(details, "plugins", plugins.text);
}

static void record_library(const struct library *library)
{
    char *resolved = realpath(library->loaded_as, NULL);
    const char *path = resolved ? resolved : library->loaded_as;
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail_text(&details, "path", path);
    ft_detail_text(&details, "loaded_as", library->loaded_as);
    add_version(&details, library, path);
    ft_detail_text(&details, "build_id", library->build_id[0] ? library->build_id : NULL);
    ft_detail_text(&details, "needs", library->needs.text[0] ? library->needs.text : NULL);
    ft_detail_text(&details, "debug", library->has_assertions ? "1" : NULL);

    const struct kind *kind = kind_of(library->stem);
    char *folder = kind && resolved ? strndup(path, ft_base_name(path) - path - 1) : NULL;
    if (folder) {
        if (kind->plugin_folder)
            add_plugins(&details, folder, kind->plugin_folder);
        folders[kind - kinds] = folder; /* an earlier copy's is kept, since it may be in use */
    }
    ft_fact("library", library->stem, &details);
    if (kind && kind->has_rivals)
        ft_record_library_copies(ft_base_name(library->loaded_as), library->stem, path);
    free(resolved);
}

void ft_host_note_libraries(void)
{
    FT_KEEP_ERRNO;
    if (!ft_recording() || !ft_try_lock(&listing))
        return;
    ft_quiet_begin();
    struct search search = {.end = &search.first};
    dl_iterate_phdr(copy_if_new, &search);
    loads_seen = search.loads;
    while (search.first) {
        struct library *library = search.first;
        search.first = library->next;
        ft_map_put(&recorded, ft_hash_text(0, library->loaded_as), &recorded);
        record_library(library);
        free(library);
    }
    ft_quiet_end();
    ft_unlock(&listing);
}

static void forget_libraries(void)
{
    recorded = (struct ft_map){0};
    loads_seen = 0;
    ft_unlock(&listing);
}
FT_HOOK(FT_AT_FORK, forget_libraries);
