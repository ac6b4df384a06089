/* RDMA hardware on the PCI bus, for a host where no driver has made a usable device of it. */
#include "core/files.h"
#include "host/parts.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#define PCI_DEVICES "/sys/bus/pci/devices"

/* Patterns for a function's modalias, which has its vendor, product and class. The first that fits counts. */
static const struct {
    const char *pattern, *kind;
} adapters[] = {
    {"pci:v00001D0Fd0000EFA*", "EFA"},
    {"pci:v000015B3d*bc02sc0[07]*", "Mellanox"},
    {"pci:v00008086d000024F[01]*", "Omni-Path"},
    {"pci:v000017DBd00000501*", "Slingshot"},
    {"pci:*bc02sc07*", "InfiniBand"},
    {"pci:*bc0Csc06*", "InfiniBand"},
};

static bool record_adapter(const char *address, void *data)
{
    (void)data;
    char alias[FT_ATTRIBUTE_SIZE];
    if (ft_read_file(alias, sizeof alias, PCI_DEVICES "/%s/modalias", address) <= 0)
        return true;
    for (size_t i = 0; i < FT_COUNT(adapters); i++) {
        if (fnmatch(adapters[i].pattern, alias, 0) != 0)
            continue;
        char folder[FT_SHORT_PATH_SIZE];
        char driver[FT_ATTRIBUTE_SIZE];
        snprintf(folder, sizeof folder, PCI_DEVICES "/%s", address);
        struct ft_details details;
        ft_details_clear(&details);
        ft_detail_text(&details, "kind", adapters[i].kind);
        ft_detail_file(&details, "vendor", folder, "vendor");
        ft_detail_file(&details, "product", folder, "device");
        ft_detail_file(&details, "class", folder, "class");
        ft_detail_text(&details, "driver", ft_link_target(driver, folder, "driver"));
        ft_host_fact("adapter", address, &details);
        break;
    }
    return true;
}

void ft_record_adapters(void)
{
    ft_list_folder(PCI_DEVICES, record_adapter, NULL);
}
