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

/* The loader relocates these in place, except where the dynamic section is read-only, as the kernel's own is. */
FT_UNSANITIZED static const void *dynamic_table(const struct link_map *module, ElfW(Sxword) tag)
{
    const uintptr_t address = dynamic_value(module, tag);
    return (const void *)(address && address < module->l_addr ? module->l_addr + address : address);
}

FT_UNSANITIZED static void *defined_in(const struct link_map *module, const char *name)
{
    const struct {
        uint32_t bucket_count, first_symbol, bloom_words, bloom_shift;
        ElfW(Addr) bloom[];
    } *table = dynamic_table(module, DT_GNU_HASH);
    const ElfW(Sym) *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    const ElfW(Half) *versions = dynamic_table(module, DT_VERSYM);
    /* Old kernels link their own library at the top of the address space, so its addresses cannot be told. */
    if (!table || !symbols || !names || (intptr_t)module->l_addr < 0 || (intptr_t)table < 0)
        return NULL;
    const uint32_t *buckets = (const uint32_t *)(table->bloom + table->bloom_words);
    const uint32_t *chains = buckets + table->bucket_count;

    uint32_t hash = 5381; /* the GNU hash */
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    for (uint32_t i = buckets[hash % table->bucket_count]; i; i++) {
        const bool is_default = !(versions && versions[i] & HIDDEN_VERSION);
        if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC && symbols[i].st_shndx != SHN_UNDEF && is_default &&
            ft_same_text(names + symbols[i].st_name, name))
            return (void *)(module->l_addr + symbols[i].st_value);
        if (chains[i - table->first_symbol] & 1)
            break;
    }
    return NULL;
}

FT_UNSANITIZED static void *first_definition(const struct link_map *module, const char *name)
{
    void *found = NULL;
    for (; module && !found; module = module->l_next)
        found = defined_in(module, name);
    return found;
}

FT_UNSANITIZED void *ft_find_first(const char *name)
{
    return first_definition(_r_debug.r_map, name);
}

FT_UNSANITIZED void *ft_find_after_shim(const char *name)
{
    const struct link_map *module = _r_debug.r_map;
    while (module && module->l_ld != _DYNAMIC)
        module = module->l_next;
    return first_definition(module ? module->l_next : NULL, name);
}

/* These functions moved from libdl to libc in glibc 2.34. */
FT_UNSANITIZED static void *defined_in_glibc(const char *name)
{
    void *found = NULL;
    for (const struct link_map *module = _r_debug.r_map; module && !found; module = module->l_next) {
        const uintptr_t soname = *module->l_name == '/' ? dynamic_value(module, DT_SONAME) : 0;
        const char *file = soname ? (const char *)dynamic_table(module, DT_STRTAB) + soname : "";
        if (ft_same_text(file, "libc.so.6") || ft_same_text(file, "libdl.so.2"))
            found = defined_in(module, name);
    }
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
        atomic_store_explicit(&found, loader.dlsym != NULL, memory_order_release);
    }
    return &loader;
}

FT_UNSANITIZED void *ft_find(void *handle, const char *name, const char *version)
{
    const struct ft_loader *loader = ft_loader();
    if (!loader->dlsym)
        return ft_find_after_shim(name);
    const int errno_before = errno;
    void *found = version ? loader->dlvsym(handle, name, version) : loader->dlsym(handle, name);
    if (!found)
        loader->dlerror();
    errno = errno_before;
    return found;
}

void ft_clear_dlerror(void)
{
    if (ft_loader()->dlerror)
        ft_loader()->dlerror();
}
