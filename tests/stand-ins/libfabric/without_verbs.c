/* A libfabric that was built with the tcp provider alone, which finds nothing: it logs what the real one does. */
#include <rdma/fabric.h>
#include <rdma/fi_errno.h>
#include <rdma/providers/fi_log.h>
#include <rdma/providers/fi_prov.h>
#include <stdlib.h>

int fi_log_enabled(const struct fi_provider *provider, enum fi_log_level level, enum fi_log_subsys subsystem)
{
    (void)provider, (void)level, (void)subsystem;
    return 0;
}

void fi_log(const struct fi_provider *provider, enum fi_log_level level, enum fi_log_subsys subsystem,
            const char *function, int line, const char *format, ...)
{
    (void)provider, (void)level, (void)subsystem, (void)function, (void)line, (void)format;
}

uint32_t fi_version(void)
{
    return FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION);
}

int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags, const struct fi_info *hints,
               struct fi_info **info)
{
    static const struct fi_provider core = {.name = "core"};
    (void)version, (void)node, (void)service, (void)flags, (void)hints, (void)info;
    FI_INFO(&core, FI_LOG_CORE, "registering provider: tcp (117.0)\n");
    return -FI_ENODATA;
}

int fi_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
    (void)attr, (void)fabric, (void)context;
    return -FI_ENODEV;
}

struct fi_info *fi_dupinfo(const struct fi_info *original)
{
    static struct fi_ep_attr endpoint;
    static struct fi_domain_attr domain;
    static struct fi_info info = {.ep_attr = &endpoint, .domain_attr = &domain};
    (void)original;
    return &info;
}

void fi_freeinfo(struct fi_info *info)
{
    (void)info;
}
