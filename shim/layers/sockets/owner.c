#include "layers/sockets/owner.h"

#include "core/recorder.h"
#include "core/symbols.h"
#include "core/thread.h"
#include "host/parts.h"
#include "layers/nccl/nccl.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DECIMAL = 10 };

static const struct socket_owner program = {"program", false}, launcher = {"launcher", false};

/* By the start of a file's name; the first match counts. */
static const struct {
    const char *start;
    struct socket_owner owner;
} libraries[] = {
    {"mca_btl_", {"open-mpi", true}},  {"libopen-pal", {"open-mpi", true}}, {"libpmi", {"launcher", false}},
    {"mca_p", {"launcher", false}},    {"mca_oob_", {"launcher", false}},   {"libopen-rte", {"launcher", false}},
    {"libprrte", {"launcher", false}}, {"libslurm", {"launcher", false}},   {"libflux", {"launcher", false}},
    {"libpals", {"launcher", false}},  {"libmpi", {"mpi", true}},           {"libfabric", {"libfabric", true}},
    {"libuc", {"ucx", true}},          {"libdapl", {"dapl", false}},        {"librdmacm", {"rdmacm", false}},
    {"libpsm", {"libfabric", true}},
};

/* The launcher gives its address as "host:port", or as a URI that ends so. */
static bool is_launcher_port(uint16_t port)
{
    static const char *const variables[] = {"PMI_PORT=", "PMIX_SERVER_URI", "OMPI_MCA_orte_local_daemon_uri="};
    for (char **variable = environ; port && variable && *variable; variable++)
        for (size_t i = 0; i < FT_COUNT(variables); i++) {
            if (!ft_starts_with(*variable, variables[i]))
                continue;
            const char *colon = strrchr(*variable, ':');
            if (colon && strtol(colon + 1, NULL, DECIMAL) == port)
                return true;
        }
    return false;
}

struct socket_owner socket_owner_of(uintptr_t caller, uint16_t port)
{
    const char *collective = ft_collective_library(caller);
    if (collective)
        return (struct socket_owner){collective, true};
    if (!ft_recording())
        return program;
    if (is_launcher_port(port))
        return launcher;

    const char *path = ft_module_path(caller);
    const char *name = path ? ft_base_name(path) : "";
    if (ft_inside(FT_LAYER_LIBFABRIC) || strstr(name, "-fi.so"))
        return (struct socket_owner){"libfabric", true};
    for (size_t i = 0; i < FT_COUNT(libraries); i++)
        if (ft_starts_with(name, libraries[i].start))
            return libraries[i].owner;
    return program;
}
