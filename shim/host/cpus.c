/* The CPUs that the process may use, and how much of them it got. */
#include "core/clock.h"
#include "core/files.h"
#include "host/parts.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

enum { MAX_CPUS = 8192, CGROUPS_SIZE = 4096, PERCENT = 100 };

static void add_affinity(struct ft_details *details)
{
    cpu_set_t set[MAX_CPUS / CPU_SETSIZE];
    if (sched_getaffinity(getpid(), sizeof set, set) != 0)
        return;
    struct ft_list ranges = {""};
    for (int first = 0; first < MAX_CPUS; first++) {
        if (!CPU_ISSET_S(first, sizeof set, set))
            continue;
        int last = first;
        while (CPU_ISSET_S(last + 1, sizeof set, set))
            last++;
        if (last > first)
            ft_list_add(&ranges, "%d-%d", first, last);
        else
            ft_list_add(&ranges, "%d", first);
        first = last;
    }
    ft_detail_text(details, "cpus", ranges.text);
    ft_detail(details, "count", "%d", CPU_COUNT_S(sizeof set, set));
}

/* The share of one CPU that a cgroup allows, in percent; 0 if it sets no cap. */
static int64_t quota_of(const char *group, bool is_version_2)
{
    char quota[FT_ATTRIBUTE_SIZE];
    char period[FT_ATTRIBUTE_SIZE];
    int64_t period_us = 0;
    if (is_version_2 && ft_read_file(quota, sizeof quota, "/sys/fs/cgroup%s/cpu.max", group) > 0)
        period_us = ft_number_after(quota, " ", 10);
    else if (!is_version_2 && ft_read_file(quota, sizeof quota, "/sys/fs/cgroup/cpu%s/cpu.cfs_quota_us", group) > 0 &&
             ft_read_file(period, sizeof period, "/sys/fs/cgroup/cpu%s/cpu.cfs_period_us", group) > 0)
        period_us = strtoll(period, NULL, 10);
    const int64_t quota_us = period_us > 0 ? strtoll(quota, NULL, 10) : 0;
    return quota_us > 0 ? quota_us * PERCENT / period_us : 0;
}

/* The nearest cgroup, from the process's own upwards, that has a cap. */
static void add_quota(struct ft_details *details)
{
    static const char *const marks[] = {":cpu:", ":cpu,cpuacct:", ":cpuacct,cpu:", "0::"};
    char groups[CGROUPS_SIZE];
    if (ft_read_file(groups, sizeof groups, "/proc/self/cgroup") <= 0)
        return;
    size_t mark = 0;
    while (mark < FT_COUNT(marks) && !strstr(groups, marks[mark]))
        mark++;
    if (mark == FT_COUNT(marks))
        return;
    char *group = strstr(groups, marks[mark]) + strlen(marks[mark]);
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        *end = '\0';
        const int64_t percent = quota_of(group, mark == FT_COUNT(marks) - 1);
        if (percent > 0) {
            ft_detail(details, "quota_percent", "%" PRId64, percent);
            ft_detail_text(details, "cgroup", *group ? group : "/");
            return;
        }
    }
}

void ft_record_cpus(void)
{
    struct ft_details details;
    ft_details_clear(&details);
    add_affinity(&details);
    ft_detail(&details, "online", "%ld", sysconf(_SC_NPROCESSORS_ONLN));
    add_quota(&details);
    ft_fact("cpu", "affinity", &details);
}

void ft_record_cpu_time(const char *when)
{
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail(&details, "run_ns", "%" PRIu64, ft_system_clock(CLOCK_THREAD_CPUTIME_ID));
    ft_detail(&details, "process_ns", "%" PRIu64, ft_system_clock(CLOCK_PROCESS_CPUTIME_ID));
    char times[FT_ATTRIBUTE_SIZE];
    if (ft_read_file(times, sizeof times, "/proc/self/schedstat") > 0)
        ft_detail(&details, "runqueue_ns", "%" PRId64, ft_number_after(times, " ", 10));
    struct rusage usage;
    if (getrusage(RUSAGE_THREAD, &usage) == 0)
        ft_detail(&details, "preempted", "%ld", usage.ru_nivcsw);
    if (getrusage(RUSAGE_SELF, &usage) == 0)
        ft_detail(&details, "process_preempted", "%ld", usage.ru_nivcsw);
    ft_fact("cpu-time", when, &details);
}

/* From the CPU itself: /proc/cpuinfo can take many milliseconds, since the kernel asks every core for its frequency. */
void ft_record_cpu_model(void)
{
    char model[FT_ATTRIBUTE_SIZE] = "";
#if defined(__x86_64__)
    enum { NAME_LEAVES = 3, REGISTERS = 4 };
    const unsigned first_name_leaf = 0x80000002;
    unsigned words[NAME_LEAVES][REGISTERS] = {{0}};
    for (unsigned i = 0; i < NAME_LEAVES; i++)
        __get_cpuid(first_name_leaf + i, &words[i][0], &words[i][1], &words[i][2], &words[i][3]);
    memcpy(model, words, sizeof words);
    for (size_t length = strlen(model); length > 0 && model[length - 1] == ' '; length--)
        model[length - 1] = '\0';
#else
    enum { IMPLEMENTER_SHIFT = 24, PART_SHIFT = 4, PART_BITS = 0xfff };
    if (ft_read_file(model, sizeof model, "/sys/devices/system/cpu/cpu0/regs/identification/midr_el1") > 0) {
        const unsigned id = (unsigned)strtoull(model, NULL, 16);
        snprintf(model, sizeof model, "implementer %#x part %#x", id >> IMPLEMENTER_SHIFT,
                 id >> PART_SHIFT & PART_BITS);
    }
#endif
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail_text(&details, "value", model + strspn(model, " "));
    if (model[0])
        ft_host_fact("cpu", "model", &details);
}
