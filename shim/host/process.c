/* What the process is allowed to do. */
#include "core/files.h"
#include "host/host.h"
#include "host/parts.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum { STATUS_SIZE = 4096, PERMISSION_BITS = 07777 };

static void add_limit(struct ft_details *details, const char *key, rlim_t value)
{
    if (value == RLIM_INFINITY)
        ft_detail_text(details, key, "unlimited");
    else
        ft_detail(details, key, "%" PRIu64, (uint64_t)value);
}

static void record_limit(const char *name, int resource)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0)
        return;
    struct ft_details details;
    ft_details_clear(&details);
    add_limit(&details, "soft", limit.rlim_cur);
    add_limit(&details, "hard", limit.rlim_max);
    ft_fact("limit", name, &details);
}

static void record_security(void)
{
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail(&details, "uid", "%u", (unsigned)geteuid());
    ft_detail(&details, "dumpable", "%d", prctl(PR_GET_DUMPABLE));
    char status[STATUS_SIZE];
    if (ft_read_file(status, sizeof status, "/proc/self/status") > 0) {
        const int64_t capabilities = ft_number_after(status, "\nCapEff:", 16);
        ft_detail(&details, "ipc_lock", "%d", (int)(capabilities >> CAP_IPC_LOCK & 1));
        ft_detail(&details, "sys_ptrace", "%d", (int)(capabilities >> CAP_SYS_PTRACE & 1));
        ft_detail(&details, "seccomp", "%" PRId64, ft_number_after(status, "\nSeccomp:", 10));
    }
    ft_fact("process", "security", &details);
}

int64_t ft_pinned_kib(void)
{
    char status[STATUS_SIZE];
    ft_read_file(status, sizeof status, "/proc/self/status");
    return ft_number_after(status, "\nVmPin:", 10);
}

static void record_namespaces(void)
{
    static const char *const names[] = {"pid", "user", "ipc", "mnt", "net"};
    struct ft_details details;
    ft_details_clear(&details);
    for (size_t i = 0; i < FT_COUNT(names); i++) {
        char target[FT_ATTRIBUTE_SIZE];
        const int64_t id = ft_number_after(ft_link_target(target, "/proc/self/ns", names[i]), "[", 10);
        if (id >= 0)
            ft_detail(&details, names[i], "%" PRId64, id);
    }
    ft_fact("process", "namespaces", &details);
}

static void record_parent(void)
{
    char folder[FT_SHORT_PATH_SIZE];
    snprintf(folder, sizeof folder, "/proc/%d", (int)getppid());
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail_file(&details, "program", folder, "comm");
    ft_fact("process", "parent", &details);
}

void ft_record_process(void)
{
    record_limit("memlock", RLIMIT_MEMLOCK);
    record_limit("nofile", RLIMIT_NOFILE);
    record_limit("nproc", RLIMIT_NPROC);
    record_limit("as", RLIMIT_AS);
    record_security();
    record_namespaces();
    record_parent();
}

/* The node is not opened: that can have effects, and the libraries' own failures to open it are recorded. */
static void record_node(const char *path, bool is_expected)
{
    struct stat status;
    const int missing = ft_stat(path, &status);
    if (missing && !is_expected)
        return;
    struct ft_details details;
    ft_details_clear(&details);
    if (missing) {
        ft_detail_text(&details, "error", ft_errno_name(-missing));
    } else {
        ft_detail_text(&details, "error", access(path, R_OK | W_OK) == 0 ? NULL : ft_errno_name(errno));
        ft_detail(&details, "mode", "%04o", (unsigned)(status.st_mode & PERMISSION_BITS));
        ft_detail(&details, "uid", "%u", (unsigned)status.st_uid);
        ft_detail(&details, "gid", "%u", (unsigned)status.st_gid);
    }
    ft_fact("device-node", path, &details);
}

static bool record_uverbs_node(const char *name, void *data)
{
    (void)data;
    char path[FT_SHORT_PATH_SIZE];
    snprintf(path, sizeof path, "/dev/infiniband/%s", name);
    if (ft_starts_with(name, "uverbs"))
        record_node(path, true);
    return true;
}

static bool record_other_node(const char *name, void *data)
{
    static const char *const prefixes[] = {"nvidia", "xpmem", "knem", "hfi1", "cxi", "gdrdrv", "kfd"};
    (void)data;
    for (size_t i = 0; i < FT_COUNT(prefixes); i++)
        if (ft_starts_with(name, prefixes[i])) {
            char path[FT_SHORT_PATH_SIZE];
            snprintf(path, sizeof path, "/dev/%s", name);
            record_node(path, false);
        }
    return true;
}

void ft_record_device_nodes(void)
{
    const bool has_verbs = ft_list_folder("/sys/class/infiniband_verbs", record_uverbs_node, NULL) == 0;
    record_node("/dev/infiniband/rdma_cm", has_verbs);
    record_node("/dev/mic/scif", false);
    ft_list_folder("/dev", record_other_node, NULL);
}
