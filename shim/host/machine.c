/* The kernel, its modules, OFED, the GPU driver and the kind of machine. */
#include "core/files.h"
#include "host/parts.h"

#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#define OFED_SOURCES "/usr/src/ofa_kernel"
#define NVIDIA "/proc/driver/nvidia"

static void record_module(const char *name)
{
    char folder[FT_SHORT_PATH_SIZE];
    snprintf(folder, sizeof folder, "/sys/module/%s", name);
    struct stat status;
    if (ft_stat(folder, &status) < 0)
        return;
    char taint[FT_ATTRIBUTE_SIZE];
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail_file(&details, "version", folder, "version");
    ft_detail(&details, "out_of_tree", "%d",
              ft_read_file(taint, sizeof taint, "%s/taint", folder) > 0 && strchr(taint, 'O'));
    ft_host_fact("module", name, &details);
}

static void record_modules(void)
{
    static const char *const names[] = {
        "ib_core", "ib_uverbs",  "ib_ipoib", "rdma_cm", "rdma_ucm", "mlx5_core",      "mlx5_ib",     "mlx4_core",
        "mlx4_ib", "mlx_compat", "efa",      "hfi1",    "irdma",    "bnxt_re",        "mana_ib",     "rdma_rxe",
        "siw",     "cxi_core",   "cxi_ss1",  "mic",     "nvidia",   "nvidia_peermem", "nv_peer_mem", "efa_nv_peermem",
        "gdrdrv",  "amdgpu",     "xpmem",    "knem",
    };
    for (size_t i = 0; i < FT_COUNT(names); i++)
        record_module(names[i]);
}

static bool count_entry(const char *name, void *count)
{
    (void)name;
    ++*(int *)count;
    return true;
}

static int count_entries(const char *folder)
{
    int count = 0;
    ft_list_folder(folder, count_entry, &count);
    return count;
}

static void record_kernel(const struct utsname *system)
{
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail_text(&details, "release", system->release);
    ft_detail_file(&details, "ptrace_scope", "/proc/sys/kernel/yama", "ptrace_scope");
    ft_detail_file(&details, "max_map_count", "/proc/sys/vm", "max_map_count");
    ft_detail(&details, "iommu", "%d", count_entries("/sys/class/iommu") > 0);
    char range[FT_ATTRIBUTE_SIZE];
    if (ft_read_file(range, sizeof range, "/proc/sys/net/ipv4/ip_local_port_range") > 0 && strchr(range, '\t')) {
        *strchr(range, '\t') = '-';
        ft_detail_text(&details, "port_range", range);
    }
    ft_host_fact("kernel", "linux", &details);
}

/* OFED keeps a folder, named for the release, for each kernel that its modules were built for. */
static bool add_release(const char *name, void *releases)
{
    if (name[0] >= '0' && name[0] <= '9')
        ft_list_add(releases, "%s", name);
    return true;
}

static bool has_ofed_modules(const char *release)
{
    static const char *const places[] = {"extra/mlnx-ofa_kernel",          "weak-updates/mlnx-ofa_kernel",
                                         "updates/dkms/mlx_compat.ko",     "updates/dkms/mlx_compat.ko.xz",
                                         "updates/dkms/mlx_compat.ko.zst", "updates/compat"};
    for (size_t i = 0; i < FT_COUNT(places); i++) {
        char path[FT_SHORT_PATH_SIZE];
        struct stat status;
        snprintf(path, sizeof path, "/lib/modules/%s/%s", release, places[i]);
        if (ft_stat(path, &status) == 0)
            return true;
    }
    return false;
}

static void record_ofed(const struct utsname *system)
{
    char path[FT_SHORT_PATH_SIZE];
    snprintf(path, sizeof path, OFED_SOURCES "/%s", system->machine);
    struct ft_list releases = {""};
    const bool has_sources = ft_list_folder(OFED_SOURCES, add_release, &releases) == 0;
    ft_list_folder(path, add_release, &releases);

    /* ofed_info is a script that echoes the version near its top. */
    char script[FT_DETAILS_SIZE];
    const bool has_script = ft_read_file(script, sizeof script, "/usr/bin/ofed_info") > 0;
    if (!has_sources && !has_script)
        return;
    const char *version = has_script ? strstr(script, "MLNX_OFED_") : NULL;
    if (has_script && !version)
        version = strstr(script, "OFED-");

    struct ft_details details;
    ft_details_clear(&details);
    if (version)
        ft_detail(&details, "version", "%.*s", (int)strcspn(version, " :;\"'\n"), version);
    ft_detail_text(&details, "built_for", releases.text);
    struct stat status;
    snprintf(path, sizeof path, "/lib/modules/%s", system->release);
    if (ft_stat(path, &status) == 0) /* a container has none */
        ft_detail(&details, "modules_for_kernel", "%d", has_ofed_modules(system->release));
    ft_host_fact("ofed", "installed", &details);
}

/* XPMEM is often loaded by hand, and so is gone after a reboot. */
static void record_xpmem_file(const struct utsname *system)
{
    static const char *const places[] = {"extra/xpmem.ko", "extra/xpmem/xpmem.ko", "kernel/extra/xpmem.ko",
                                         "updates/xpmem.ko", "updates/dkms/xpmem.ko"};
    static const char *const prefixes[] = {"", "/usr/local", "/opt/xpmem"};
    for (size_t i = 0; i < FT_COUNT(prefixes) * FT_COUNT(places); i++) {
        char path[FT_SHORT_PATH_SIZE];
        snprintf(path, sizeof path, "%s/lib/modules/%s/%s", prefixes[i / FT_COUNT(places)], system->release,
                 places[i % FT_COUNT(places)]);
        struct stat status;
        if (ft_stat(path, &status) == 0) {
            struct ft_details details;
            ft_details_clear(&details);
            ft_detail_text(&details, "path", path);
            ft_host_fact("module-file", "xpmem", &details);
            return;
        }
    }
}

static bool count_gpu_instance(const char *name, void *count)
{
    *(int *)count += ft_starts_with(name, "gi");
    return true;
}

static bool count_mig_instances(const char *gpu, void *count)
{
    char path[FT_SHORT_PATH_SIZE];
    snprintf(path, sizeof path, NVIDIA "/capabilities/%s/mig", gpu);
    ft_list_folder(path, count_gpu_instance, count);
    return true;
}

static void record_gpus(void)
{
    char driver[FT_ATTRIBUTE_SIZE];
    if (ft_read_file(driver, sizeof driver, "/sys/module/nvidia/version") <= 0)
        return;
    int instances = 0;
    ft_list_folder(NVIDIA "/capabilities", count_mig_instances, &instances);
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail_text(&details, "driver", driver);
    ft_detail(&details, "count", "%d", count_entries(NVIDIA "/gpus"));
    ft_detail(&details, "mig_instances", "%d", instances);
    ft_host_fact("gpu", "nvidia", &details);
}

/* On EC2 the asset tag is the instance's id, which is not recorded. */
static void record_dmi(void)
{
    static const char folder[] = "/sys/devices/virtual/dmi/id";
    char tag[FT_ATTRIBUTE_SIZE];
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail_file(&details, "vendor", folder, "sys_vendor");
    ft_detail_file(&details, "product", folder, "product_name");
    if (ft_read_file(tag, sizeof tag, "%s/board_asset_tag", folder) > 0 && ft_starts_with(tag, "i-"))
        ft_detail_text(&details, "ec2", "1");
    if (details.length > 0)
        ft_host_fact("machine", "dmi", &details);
}

void ft_record_machine(void)
{
    struct utsname system;
    if (uname(&system) == 0) {
        record_kernel(&system);
        record_ofed(&system);
        record_xpmem_file(&system);
    }
    ft_record_cpu_model();
    record_modules();
    record_gpus();
    record_dmi();
}
