#include "core/loader.h"

#include <errno.h>
#include <link.h>

enum { HIDDEN_VERSION = 0x8000 };

FT_UNSANITIZED bool ft_same_text(const char *a, const char *b)
{
    while (*a && *a == *b) {
        a++;
        b++;
    }
    return *a == *b;
}

FT_UNSANITIZED static uintptr_t dynamic_value(const struct link_map *module, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    }
    return 0;
}

FT_UNSANITIZED static void *defined_in(const struct link_map *module, const char *name)
{
    const struct {
        uint32_t bucket_count, first_symbol, bloom_words, bloom_shift;
        ElfW(Addr) bloom[];
    } *table = (const void *)dynamic_value(module, DT_GNU_HASH);
    const ElfW(Sym) *symbols = (const void *)dynamic_value(module, DT_SYMTAB);
    const char *names = (const void *)dynamic_value(module, DT_STRTAB);
    const ElfW(Half) *versions = (const void *)dynamic_value(module, DT_VERSYM);
    if (!table || !symbols || !names)
        return NULL;
    const uint32_t *buckets = (const uint32_t *)(table->bloom + table->bloom_words);
    const uint32_t *chains = buckets + table->bucket_count;

    uint32_t hash = 5381; /* the GNU hash */
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    for (uint32_t i = buckets[hash % table->bucket_count]; i; i++) {
        if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC && !(versions && versions[i] & HIDDEN_VERSION) &&
            ft_same_text(names + symbols[i].st_name, name))
            return (void *)(module->l_addr + symbols[i].st_value);
        if (chains[i - table->first_symbol] & 1)
            break;
    }
    return NULL;
}

/* These functions moved from libdl to libc in glibc 2.34. */
FT_UNSANITIZED static void *defined_in_glibc(const char *name)
{
    for (const struct link_map *module = _r_debug.r_map; module; module = module->l_next) {
        const char *file = module->l_name;
        const uintptr_t soname = *file == '/' ? dynamic_value(module, DT_SONAME) : 0;
        if (soname)
            file = (const char *)dynamic_value(module, DT_STRTAB) + soname;
        void *found =
            ft_same_text(file, "libc.so.6") || ft_same_text(file, "libdl.so.2") ? defined_in(module, name) : NULL;
        if (found)
            return found;
    }
    return NULL;
}

FT_UNSANITIZED void *ft_find_after_shim(const char *name)
{
    const struct link_map *module = _r_debug.r_map;
    while (module && module->l_ld != _DYNAMIC)
        module = module->l_next;
    void *found = NULL;
    /* The kernel's own library has no path, and addresses that are not relocated. */
    while (module && !found && (module = module->l_next))
        found = ft_same_text(module->l_name, "linux-vdso.so.1") ? NULL : defined_in(module, name);
    return found;
}

FT_UNSANITIZED const struct ft_loader *ft_loader(void)
{
    static struct ft_loader loader;
    static atomic_bool found;
    if (!atomic_load_explicit(&found, memory_order_acquire)) {
        loader.dlsym = defined_in_glibc("dlsym");
        loader.dlvsym = defined_in_glibc("dlvsym");
        loader.dlerror = defined_in_glibc("dlerror");
        loader.dlclose = defined_in_glibc("dlclose");
        atomic_store_explicit(&found, true, memory_order_release);
    }
    return &loader;
}

FT_UNSANITIZED void *ft_find(void *handle, const char *name, const char *version)
{
    const struct ft_loader *loader = ft_loader();
    const int errno_before = errno;
    void *found = version ? loader->dlvsym(handle, name, version) : loader->dlsym(handle, name);
    if (!found)
        loader->dlerror();
    errno = errno_before;
    return found;
}
