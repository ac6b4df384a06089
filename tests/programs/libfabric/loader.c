/*
 * loader LIBRARY [VERSION...]: loads the library and unloads it again, once for each symbol version, and opens a
 * domain and a queue each time. It finds the functions as Intel MPI does; "default" uses dlsym.
 */
#include "pair.h"

#include <dlfcn.h>

static void use(void *library, const char *version)
{
    const bool plain = strcmp(version, "default") == 0;
    __typeof__(fi_getinfo) *get_info = plain ? dlsym(library, "fi_getinfo") : dlvsym(library, "fi_getinfo", version);
    __typeof__(fi_fabric) *open_fabric =
        plain ? dlsym(library, "fi_fabric") : dlvsym(library, "fi_fabric", "FABRIC_1.1");
    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_cq *queue;
    struct fi_cq_entry entry;
    CHECK(get_info(FI_VERSION(1, 9), NULL, NULL, 0, NULL, &info));
    CHECK(open_fabric(info->fabric_attr, &fabric, NULL));
    CHECK(fi_domain(fabric, info, &domain, NULL));
    CHECK(fi_cq_open(domain, &(struct fi_cq_attr){.format = FI_CQ_FORMAT_CONTEXT}, &queue, NULL));
    printf("%s %zd\n", info->fabric_attr->prov_name, fi_cq_read(queue, &entry, 1));
    CHECK(fi_close(&queue->fid));
    CHECK(fi_close(&domain->fid));
    CHECK(fi_close(&fabric->fid));
}

int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++) {
        void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
        if (!library) {
            fprintf(stderr, "%s\n", dlerror());
            return 1;
        }
        use(library, argv[i]);
        dlclose(library);
        printf("unloaded %d\n", !dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD));
    }
    return 0;
}
