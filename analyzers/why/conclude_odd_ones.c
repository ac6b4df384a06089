/* Groups the hosts that agree, and points at the odd ones. */
#include "why/conclude.h"
#include "why/symptoms.h"

enum { MOST_FINDINGS_COMPARED = 16, MOST_DIFFERENCES = 3 };

struct trait {
    const char *name;
    const char *(*value_of)(const struct process *process, const char *subject); /* interned; NULL: not known */
    const char *subject;
    bool splits_fabric; /* hosts that differ in it cannot all use the same fabric */
};

static const char *active_ports(const struct process *process, const char *subject)
{
    (void)subject;
    uint64_t count = 0;
    FOR_EACH_OF(rdma_port, port, process)
        count += port_is_active(port);
    return process_fact(process, "kernel", "linux") ? format_count(count) : NULL;
}

static const char *firmware(const struct process *process, const char *subject)
{
    (void)subject;
    const char *lowest = NULL;
    FOR_EACH_OF(rdma_device, device, process)
        if (*device->firmware && (!lowest || g_strcmp0(device->firmware, lowest) < 0))
            lowest = device->firmware;
    return lowest;
}

static const char *kernel_release(const struct process *process, const char *subject)
{
    return process_detail(process, "kernel", subject, "release");
}

static const char *ofed_version(const struct process *process, const char *subject)
{
    const char *version = process_detail(process, "ofed", subject, "version");
    return version || !process_rdma_device(process, NULL) ? version : intern("in-box");
}

static const char *gpu_driver(const struct process *process, const char *subject)
{
    return process_detail(process, "gpu", subject, "driver");
}

static const char *soft_limit(const struct process *process, const char *subject)
{
    const struct limit *limit = process_limit(process, subject);
    if (!limit)
        return NULL;
    return limit->soft == UNLIMITED ? intern("unlimited") : format_bytes(limit->soft);
}

static const char *library_file(const struct process *process, const char *subject)
{
    enum { SHORT_ID = 8 };
    const struct library *library = process_library(process, subject);
    return library ? intern_printf("%s (build %.*s)", library->path, SHORT_ID, library->build_id) : NULL;
}

static const char *variable(const struct process *process, const char *subject)
{
    const struct setting *setting = user_setting(process, subject);
    return setting ? setting->value : intern("unset");
}

static const struct trait traits[] = {
    {"the number of active RDMA ports", active_ports, NULL, true},
    {"FI_PROVIDER", variable, "FI_PROVIDER", true},
    {"UCX_TLS", variable, "UCX_TLS", true},
    {"the locked-memory limit", soft_limit, "memlock", false},
    {"libfabric", library_file, "libfabric", false},
    {"UCX", library_file, "libucp", false},
    {"libibverbs", library_file, "libibverbs", false},
    {"the MPI library", library_file, "libmpi", false},
    {"OFED", ofed_version, "installed", false},
    {"the adapter's firmware", firmware, NULL, false},
    {"the kernel", kernel_release, "linux", false},
    {"the GPU driver", gpu_driver, "nvidia", false},
};

static const char *value_on(const struct trait *trait, const struct process *process)
{
    return trait->value_of(process, trait->subject);
}

/* Of equally common values, the first host's. */
static const char *commonest_value(const struct run *run, const struct trait *trait, guint *hosts)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    const char *commonest = NULL;
    *hosts = 0;
    FOR_EACH_POINTER(const struct host, host, run->hosts) {
        const char *value = value_on(trait, host_process(host));
        const guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, value)) + 1;
        g_hash_table_insert(counts, (void *)value, GUINT_TO_POINTER(count));
        if (value && count > *hosts) {
            commonest = value;
            *hosts = count;
        }
    }
    return commonest;
}

/* In a job, what the differences did shows in the other findings. Before one, they are all there is to go by. */
static void compare_hosts(struct why *why, const struct trait *trait)
{
    guint agreeing;
    const char *usual = commonest_value(why->run, trait, &agreeing);
    FOR_EACH_POINTER(const struct host, host, why->run->hosts) {
        const char *value = value_on(trait, host_process(host));
        if (!value || value == usual)
            continue;
        struct finding *finding = why_add_host_finding(
            why, host,
            &(struct finding){
                .cause = CAUSE_RANKS_DISAGREE,
                .severity = trait->splits_fabric && is_doctor_run(why->run) ? SEVERITY_WARNING : SEVERITY_NOTE,
                .confidence = CONFIRMED,
                .summary = intern_printf("Here %s is %s, but on %s it is %s.", trait->name, value,
                                         format_plural(agreeing, "other host"), usual),
                .fix = "Make these hosts like the others, or leave them out (`--exclude`).",
            });
        finding_add_evidence(finding, "%s on %s: %s", trait->name, host->name, value);
    }
}

static const struct process *first_spared(const struct run *run, const struct ranks *ranks)
{
    FOR_EACH_POINTER(const struct process, process, run->processes)
        if (!ranks_contain(ranks, process->rank))
            return process;
    return NULL;
}

static void add_differences(const struct run *run, struct finding *finding)
{
    const struct process *affected = run_process(run, ranks_first(&finding->ranks));
    const struct process *spared = first_spared(run, &finding->ranks);
    int shown = 0;
    for (size_t i = 0; affected && spared && i < G_N_ELEMENTS(traits) && shown < MOST_DIFFERENCES; i++) {
        const char *own = value_on(&traits[i], affected);
        const char *other = value_on(&traits[i], spared);
        if (own && other && own != other) {
            finding_add_evidence(finding, "%s is %s for rank %d (%s), and %s for rank %d (%s), which is not affected",
                                 traits[i].name, own, affected->rank, affected->host->name, other, spared->rank,
                                 spared->host->name);
            shown++;
        }
    }
}

void why_find_odd_ones(struct why *why)
{
    int compared = 0;
    FOR_EACH_POINTER(struct finding, finding, why->findings)
        if (finding->severity != SEVERITY_NOTE && compared++ < MOST_FINDINGS_COMPARED)
            add_differences(why->run, finding);
    for (size_t i = 0; i < G_N_ELEMENTS(traits) && why->run->hosts->len > 1; i++)
        compare_hosts(why, &traits[i]);
}
