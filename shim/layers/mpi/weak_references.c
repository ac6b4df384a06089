/*
 * Code that is built for several MPI releases, such as mpi4py's wheels, refers to newer functions weakly and calls them
 * only if their address is not NULL. Our wrappers would make every one of them seem to exist. So references to those
 * that the library lacks are put back to NULL, as the loader would have left them without us.
 */
#include "layers/mpi/functions.h"

#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__x86_64__)
enum { ADDRESS_RELOCATION = R_X86_64_GLOB_DAT };
#else
enum { ADDRESS_RELOCATION = R_AARCH64_GLOB_DAT };
#endif

struct reference {
    struct reference *next;
    uintptr_t *slot;
    const char *name;
    bool read_only;
};

struct search {
    struct reference *found;
    unsigned long long loads;
    uintptr_t page_size;
};

/* How many files had been loaded at the last search. */
static _Atomic unsigned long long searched_loads;

struct tables {
    const ElfW(Rela) * relocations;
    const ElfW(Sym) * symbols;
    const char *names;
    size_t count, relative_count;
    uintptr_t read_only_start, read_only_end;
};

static void read_dynamic_section(const ElfW(Dyn) * entry, struct tables *tables)
{
    for (; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_RELA)
            tables->relocations = mpi_pointer(entry->d_un.d_ptr);
        else if (entry->d_tag == DT_SYMTAB)
            tables->symbols = mpi_pointer(entry->d_un.d_ptr);
        else if (entry->d_tag == DT_STRTAB)
            tables->names = mpi_pointer(entry->d_un.d_ptr);
        else if (entry->d_tag == DT_RELASZ)
            tables->count = entry->d_un.d_val / sizeof *tables->relocations;
        else if (entry->d_tag == DT_RELACOUNT)
            tables->relative_count = entry->d_un.d_val;
    }
}

/* The loader turns the offsets in a dynamic section into addresses only if it can write there. */
static struct tables tables_of(const struct dl_phdr_info *file, uintptr_t page_size)
{
    struct tables tables = {0};
    for (const ElfW(Phdr) *header = file->dlpi_phdr; header < file->dlpi_phdr + file->dlpi_phnum; header++) {
        const uintptr_t start = file->dlpi_addr + header->p_vaddr;
        if (header->p_type == PT_DYNAMIC && header->p_flags & PF_W)
            read_dynamic_section(mpi_pointer(start), &tables);
        if (header->p_type == PT_GNU_RELRO) {
            tables.read_only_start = start & -page_size;
            tables.read_only_end = (start + header->p_memsz) & -page_size;
        }
    }
    return tables;
}

static int collect(struct dl_phdr_info *file, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    search->loads = file->dlpi_adds;
    if (search->loads == searched_loads)
        return 1;
    const struct tables tables = tables_of(file, search->page_size);
    for (size_t i = tables.relative_count; tables.relocations && tables.symbols && tables.names && i < tables.count;
         i++) {
        const ElfW(Rela) *relocation = &tables.relocations[i];
        if (ELF64_R_TYPE(relocation->r_info) != ADDRESS_RELOCATION)
            continue;
        const ElfW(Sym) *symbol = &tables.symbols[ELF64_R_SYM(relocation->r_info)];
        const char *name = tables.names + symbol->st_name;
        if (symbol->st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) != STB_WEAK || !strstr(name, "MPI_"))
            continue;
        const uintptr_t slot = file->dlpi_addr + relocation->r_offset;
        struct reference *reference = malloc(sizeof *reference);
        if (!reference)
            return 1;
        *reference = (struct reference){search->found, mpi_pointer(slot), name,
                                        slot >= tables.read_only_start && slot < tables.read_only_end};
        search->found = reference;
    }
    return 0;
}

static void clear_if_absent(const struct reference *reference, uintptr_t page_size)
{
    const char *shim = ft_module_path((uintptr_t)clear_if_absent);
    const char *definer = *reference->slot ? ft_module_path(*reference->slot) : NULL;
    ft_function *_Atomic next = NULL;
    if (!shim || !definer || strcmp(definer, shim) != 0 ||
        mpi_resolve(&next, reference->name, (uintptr_t)reference->slot) != (ft_function *)mpi_absent_function)
        return;
    void *page = mpi_pointer((uintptr_t)reference->slot & -page_size);
    if (reference->read_only && mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0)
        return;
    *reference->slot = 0;
    if (reference->read_only)
        mprotect(page, page_size, PROT_READ);
}

void mpi_clear_weak_references(void)
{
    static struct ft_lock lock;
    FT_KEEP_ERRNO;
    struct search search = {.page_size = (uintptr_t)sysconf(_SC_PAGESIZE)};
    if (!ft_try_lock(&lock))
        return;
    /* Symbols are looked up only afterwards: that takes another of the loader's locks. */
    dl_iterate_phdr(collect, &search);
    searched_loads = search.loads;
    for (struct reference *next; search.found; search.found = next) {
        next = search.found->next;
        clear_if_absent(search.found, search.page_size);
        free(search.found);
    }
    ft_unlock(&lock);
}

/* mpi4py calls this when it is imported, which may be after MPI_Init. */
int mpi_set_error_handler(struct mpi_call *call)
{
    mpi_clear_weak_references();
    return mpi_forward(call);
}
