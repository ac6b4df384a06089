#include "layers/mpi/identity.h"

#include "layers/mpi/abi.h"
#include "record/facts.h"

#include <stdlib.h>
#include <string.h>

enum { VERSION_TEXT_SIZE = 8192, CONFIGURE_TEXT_KEPT = 1200 };

/* What a library's version text has just before its number. A derived library comes before its ancestor. */
static const struct {
    char marker[24], name[16];
} products[] = {
    {"Intel(R) MPI", "Intel MPI"}, {"CRAY MPICH", "Cray MPICH"}, {"MVAPICH2", "MVAPICH2"},
    {"MVAPICH", "MVAPICH"},        {"MPICH", "MPICH"},           {"Spectrum MPI", "Spectrum MPI"},
    {"Open MPI", "Open MPI"},
};

static void add_name(struct ft_details *details, const char *text)
{
    for (size_t i = 0; i < FT_COUNT(products); i++) {
        const char *found = strstr(text, products[i].marker);
        if (!found)
            continue;
        const char *number = found + strlen(products[i].marker);
        number += strcspn(number, "0123456789\n");
        ft_detail(details, "value", "%s %.*s", products[i].name, (int)strcspn(number, " ,\t\n"), number);
        return;
    }
    ft_detail(details, "value", "%.*s", (int)strcspn(text, ",\n"), *text ? text : "unknown MPI");
}

/* Adds the rest of a line such as "MPICH Device:    ch4:ucx". */
static void add_line(struct ft_details *details, const char *key, const char *text, const char *label)
{
    const char *value = strstr(text, label);
    if (!value)
        return;
    value += strlen(label);
    value += strspn(value, " \t:");
    const size_t length = strcspn(value, "\n");
    ft_detail(details, key, "%.*s", length < CONFIGURE_TEXT_KEPT ? (int)length : CONFIGURE_TEXT_KEPT, value);
}

void mpi_record_library(void)
{
    static const char *const families[] = {[MPI_FAMILY_UNKNOWN] = "unknown",
                                           [MPI_FAMILY_OPEN_MPI] = "open-mpi",
                                           [MPI_FAMILY_MPICH] = "mpich",
                                           [MPI_FAMILY_STANDARD] = "standard"};
    char *text = calloc(1, VERSION_TEXT_SIZE + 1);
    if (!text)
        return;
    int length;
    mpi_abi.Get_library_version(text, &length);

    open_mpi_set_version(text);

    struct ft_details details;
    ft_details_clear(&details);
    add_name(&details, text);
    ft_detail_text(&details, "abi", families[mpi_abi.family]);
    ft_detail_text(&details, "path", ft_module_path((uintptr_t)mpi_abi.Get_library_version));
    add_line(&details, "device", text, " Device");
    add_line(&details, "configure", text, " configure");
    ft_fact("mpi", "library", &details);
    if (mpi_abi.family == MPI_FAMILY_UNKNOWN)
        ft_layer_unsupported(FT_LAYER_MPI, "an unknown ABI");
    free(text);
}
