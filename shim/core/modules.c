#include "core/modules.h"

#include "codec.h"
#include "core/symbols.h"

#include <stdio.h>

struct search {
    struct ft_module *module;
    uintptr_t address; /* 0: by position */
    size_t position;
};

static int examine(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    if (!search->address && search->position--)
        return 0;
    struct ft_module module = {UINTPTR_MAX, 0, info->dlpi_addr, info->dlpi_name, info->dlpi_phdr, info->dlpi_phnum};
    for (size_t i = 0; i < module.segment_count; i++) {
        const uintptr_t start = module.bias + module.segments[i].p_vaddr;
        if (module.segments[i].p_type != PT_LOAD)
            continue;
        if (start < module.start)
            module.start = start;
        module.end = start + module.segments[i].p_memsz;
    }
    if (search->address && (search->address < module.start || search->address >= module.end))
        return 0;
    *search->module = module;
    return 1;
}

bool ft_module_at(uintptr_t address, struct ft_module *module)
{
    return address && dl_iterate_phdr(examine, &(struct search){.module = module, .address = address});
}

bool ft_module_numbered(size_t position, struct ft_module *module)
{
    return dl_iterate_phdr(examine, &(struct search){.module = module, .position = position});
}

const char *ft_module_path(uintptr_t address)
{
    struct ft_module module;
    return ft_module_at(address, &module) ? module.path : NULL;
}

void ft_module_build_id(const struct ft_module *module, char text[FT_BUILD_ID_SIZE])
{
    text[0] = '\0';
    for (const ElfW(Phdr) *segment = module->segments; segment < module->segments + module->segment_count; segment++) {
        const char *notes = (const char *)(module->bias + segment->p_vaddr);
        const size_t alignment = segment->p_align == 8 ? 8 : 4;
        for (size_t at = 0; segment->p_type == PT_NOTE && at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
            const ElfW(Nhdr) *note = (const void *)(notes + at);
            const size_t value = ft_align(at + sizeof *note + note->n_namesz, alignment);
            at = ft_align(value + note->n_descsz, alignment);
            if (at > segment->p_memsz || note->n_type != NT_GNU_BUILD_ID || note->n_namesz != sizeof ELF_NOTE_GNU ||
                memcmp(note + 1, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) != 0)
                continue;
            for (size_t i = 0; i < note->n_descsz && 2 * i + 2 < FT_BUILD_ID_SIZE; i++)
                snprintf(text + 2 * i, 3, "%02x", (unsigned char)notes[value + i]);
            return;
        }
    }
}
