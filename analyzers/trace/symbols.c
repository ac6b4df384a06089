#include "trace/symbols.h"

#include "trace/strings.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

static bool has_build_id(Dwfl_Module *binary, const char *expected)
{
    const unsigned char *bytes;
    GElf_Addr address;
    const int length = dwfl_module_build_id(binary, &bytes, &address);
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < length; i++)
        g_string_append_printf(text, "%02x", bytes[i]);
    return length > 0 && strcmp(text->str, expected) == 0;
}

static Dwfl_Module *open_binary(const struct module *module, const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    /* The path comes from a trace: it could name a pipe or a device. */
    if (!*module->build_id || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return NULL;
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *binary = session ? dwfl_report_elf(session, module->name, path, -1, 0, true) : NULL;
    if (binary && dwfl_report_end(session, NULL, NULL) == 0 && has_build_id(binary, module->build_id))
        return binary;
    dwfl_end(session);
    return NULL;
}

static Dwfl_Module *binary_of(const struct module *module)
{
    static GHashTable *binaries;
    if (!binaries)
        binaries = g_hash_table_new(NULL, NULL);
    void *binary = NULL;
    if (!g_hash_table_lookup_extended(binaries, module, NULL, &binary)) {
        binary = open_binary(module, module->path);
        if (!binary) /* a copy in the working folder, as of a program that ran in a container */
            binary = open_binary(module, module->name);
        g_hash_table_insert(binaries, (void *)module, binary);
    }
    return binary;
}

/* gfortran writes __solver_MOD_step for step in module solver, and Intel's compiler solver_mp_step_. */
static const char *demangle_fortran(const char *symbol)
{
    const char *gnu = g_str_has_prefix(symbol, "__") ? strstr(symbol + 2, "_MOD_") : NULL;
    if (gnu)
        return intern_printf("%.*s::%s", (int)(gnu - symbol - 2), symbol + 2, gnu + strlen("_MOD_"));
    const char *intel = g_str_has_suffix(symbol, "_") ? strstr(symbol, "_mp_") : NULL;
    const char *name = intel ? intel + strlen("_mp_") : NULL;
    if (name && *name)
        return intern_printf("%.*s::%.*s", (int)(intel - symbol), symbol, (int)strlen(name) - 1, name);
    return intern(symbol);
}

static const char *demangle(const char *symbol)
{
    /* Without the compiler's suffix (".part.0") or the symbol's version. */
    g_autofree char *bare = g_strndup(symbol, strcspn(symbol, ".@"));
    char *cxx = cplus_demangle_v3(bare, DMGL_NO_OPTS);
    const char *name = cxx ? intern(cxx) : demangle_fortran(bare);
    free(cxx);
    return name;
}

static const char *string_attribute(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static Dwarf_Word number_attribute(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr(entry, name, &attribute), &value);
    return value;
}

/* Much of libfabric's and verbs' API is inline, and the place that a user wants is the one that called it. */
static bool is_library_header(const char *file)
{
    static const char *const folders[] = {"/rdma/", "/infiniband/", "/ucp/api/", "/uct/api/", "/dat2/"};
    for (size_t i = 0; file && g_str_has_suffix(file, ".h") && i < G_N_ELEMENTS(folders); i++) {
        if (strstr(file, folders[i]))
            return true;
    }
    return false;
}

static void step_out(Dwarf_Die *unit, Dwarf_Die *inlined, struct location *location)
{
    Dwarf_Files *files;
    const bool has_files = dwarf_getsrcfiles(unit, &files, NULL) == 0;
    location->file = has_files ? dwarf_filesrc(files, number_attribute(inlined, DW_AT_call_file), NULL, NULL) : NULL;
    location->line = (int)number_attribute(inlined, DW_AT_call_line);
}

static const char *function_name(Dwarf_Die *function)
{
    const char *linked = string_attribute(function, DW_AT_linkage_name);
    const char *qualified = linked ? demangle(linked) : NULL;
    return qualified && strstr(qualified, "::") ? qualified : string_attribute(function, DW_AT_name);
}

/* Names the innermost function, inlined or not, since that is the one that the line is in. */
static void add_debug_info(Dwfl_Module *binary, Dwarf_Addr address, struct location *location)
{
    Dwarf_Addr bias;
    Dwarf_Die *unit = dwfl_module_addrdie(binary, address, &bias), *innermost = NULL, *scopes = NULL;
    /* The first call gives an inlined function's scopes where it was defined, and the second where it was called. */
    const int count =
        unit && dwarf_getscopes(unit, address - bias, &innermost) > 0 ? dwarf_getscopes_die(innermost, &scopes) : 0;
    for (int i = 0; i < count && !location->function; i++) {
        const int tag = dwarf_tag(&scopes[i]);
        if (tag == DW_TAG_inlined_subroutine && is_library_header(location->file))
            step_out(unit, &scopes[i], location);
        else if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
            location->function = function_name(&scopes[i]);
    }
    free(innermost);
    free(scopes);
}

/* In a stripped file the nearest symbol is often another function's, so the address must lie inside it. */
static const char *function_from_symbols(Dwfl_Module *binary, Dwarf_Addr address)
{
    GElf_Off offset;
    GElf_Sym symbol;
    const char *name = dwfl_module_addrinfo(binary, address, &offset, &symbol, NULL, NULL, NULL);
    return name && offset < symbol.st_size ? demangle(name) : NULL;
}

struct location symbols_look_up(const struct module *module, uint64_t offset)
{
    struct location location = {0};
    Dwfl_Module *binary = binary_of(module);
    if (!binary)
        return location;
    const Dwarf_Addr call = offset - 1;
    Dwfl_Line *line = dwfl_module_getsrc(binary, call);
    if (line)
        location.file = dwfl_lineinfo(line, NULL, &location.line, NULL, NULL, NULL);
    add_debug_info(binary, call, &location);
    if (!location.function)
        location.function = function_from_symbols(binary, call);
    return location;
}
