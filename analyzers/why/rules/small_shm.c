#include "why/symptoms.h"

enum { MIB = 1 << 20, NEARLY_FULL_BYTES = 64 << 10, SMALLEST_ADVICE_MIB = 1024, ADVICE_MARGIN = 2 };

/* What the ranks of one host saw of /dev/shm. */
struct shm_use {
    int64_t size, most_free, least_free;
    uint64_t needed; /* by all their segments */
    guint segments;
    const char *refusal; /* a failed call or a library's complaint */
    bool anyone_crashed;
};

static const char *refusal_of(const struct process *process)
{
    static const char *const calls[] = {"posix_fallocate", "ftruncate", "shm_open"};
    static const char *const complaints[] = {"enough", "No space left", "Space Available"};
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
        const struct call *call = failed_call(process, calls[i], "ENOSPC");
        if (call)
            return call_describe(call);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(complaints); i++) {
        const struct log_line *line = logged_line(process, "/dev/shm", complaints[i]);
        if (line)
            return log_describe(line);
    }
    return NULL;
}

static void add_segments(struct shm_use *use, GHashTable *sizes, const struct process *process)
{
    FOR_EACH_FACT(fact, process, "shm-segment") {
        const uint64_t size = MAX(detail_number(fact->details, "size", 0), 0);
        const uint64_t known = GPOINTER_TO_SIZE(g_hash_table_lookup(sizes, fact->subject));
        if (size > known) {
            use->needed += size - known;
            g_hash_table_insert(sizes, (void *)fact->subject, GSIZE_TO_POINTER(size));
        }
    }
}

static struct shm_use use_of(const struct host *host)
{
    struct shm_use use = {.size = UNKNOWN_NUMBER, .least_free = INT64_MAX};
    g_autoptr(GHashTable) sizes = g_hash_table_new(NULL, NULL);
    FOR_EACH_POINTER(const struct process, process, host->processes) {
        FOR_EACH_FACT(fact, process, "shm") {
            use.size = detail_number(fact->details, "size", use.size);
            use.most_free = MAX(use.most_free, detail_number(fact->details, "free", 0));
            use.least_free = MIN(use.least_free, detail_number(fact->details, "free", INT64_MAX));
        }
        add_segments(&use, sizes, process);
        use.refusal = use.refusal ? use.refusal : refusal_of(process);
        use.anyone_crashed |= process->state == PROCESS_VANISHED;
    }
    use.segments = g_hash_table_size(sizes);
    return use;
}

static void check_host(struct why *why, const struct host *host)
{
    const struct shm_use use = use_of(host);
    const bool is_overcommitted = use.needed > (uint64_t)use.most_free;
    const bool filled_up = use.least_free < NEARLY_FULL_BYTES;
    if (use.size < 0 || !(use.refusal || (use.anyone_crashed && (is_overcommitted || filled_up))))
        return;

    const bool is_certain = use.refusal || filled_up;
    const uint64_t advice_mib = MAX((use.needed / MIB + use.size / MIB) * ADVICE_MARGIN, SMALLEST_ADVICE_MIB);
    const bool is_littered = use.most_free < use.size / 2;
    struct finding *finding = why_add_host_finding(
        why, host,
        &(struct finding){
            .cause = CAUSE_SMALL_SHM,
            .severity = severity_by_outcome(why),
            .confidence = is_certain ? CONFIRMED : SUSPECTED,
            .lost = use.refusal ? FABRIC_SHM : FABRIC_OTHER,
            .summary = intern_printf("/dev/shm (%s) %s", format_bytes(use.size),
                                     is_certain ? "has no room for the ranks' shared memory."
                                                : "is smaller than the ranks' shared segments. A rank that touches a "
                                                  "page beyond it dies of SIGBUS (\"Bus error\")."),
            .fix =
                intern_printf("%sEnlarge it: `docker run --shm-size=%" G_GUINT64_FORMAT "m`, or `mount -o "
                              "remount,size=%" G_GUINT64_FORMAT "m /dev/shm`.",
                              is_littered ? "Remove what earlier jobs left in /dev/shm. " : "", advice_mib, advice_mib),
        });
    if (use.refusal)
        finding_add_evidence(finding, "%s", use.refusal);
    finding_add_evidence(finding, "on %s, %s was free at the start and %s at the least", host->name,
                         format_bytes(use.most_free), format_bytes(use.least_free));
    if (use.segments > 0)
        finding_add_evidence(finding, "%s there asked for %s in %s", format_plural(host->processes->len, "rank"),
                             format_bytes(use.needed), format_plural(use.segments, "segment"));
}

/* With no job to measure, the bar is a container's default size. */
static void check_host_before_job(struct why *why, const struct process *process)
{
    enum { CONTAINER_DEFAULT = 64 * MIB };
    const int64_t free_bytes = process_number(process, "shm", "/dev/shm", "free");
    if (free_bytes < 0 || free_bytes > CONTAINER_DEFAULT)
        return;
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){
            .cause = CAUSE_SMALL_SHM,
            .severity = SEVERITY_WARNING,
            .confidence = SUSPECTED,
            .summary = "/dev/shm has room for only a few ranks; more will die of SIGBUS (\"Bus error\").",
            .fix = "Enlarge it: `docker run --shm-size=1g`, or `mount -o remount,size=1g /dev/shm`.",
        });
    finding_add_evidence(finding, "%s is free on %s", format_bytes(free_bytes), process->host->name);
}

static void unusable_shm(struct why *why, const struct process *process)
{
    const struct call *call = failed_call(process, "shm_open", "ENOENT,EROFS,EACCES");
    if (!call)
        return;
    struct finding *finding =
        why_add_finding(why, process,
                        &(struct finding){
                            .cause = CAUSE_SMALL_SHM,
                            .severity = severity_by_outcome(why),
                            .confidence = same_text(call->error, "EACCES") ? SUSPECTED : CONFIRMED,
                            .summary = "/dev/shm is missing or cannot be written.",
                            .fix = "Mount one: `mount -t tmpfs -o mode=1777 shm /dev/shm`. Or set UCX_TLS=^posix.",
                        });
    finding_add_evidence(finding, "%s", call_describe(call));
}
PROCESS_RULE(unusable_shm);

static void small_shm(struct why *why)
{
    FOR_EACH_POINTER(const struct host, host, why->run->hosts) {
        if (is_doctor_run(why->run))
            check_host_before_job(why, host_process(host));
        else
            check_host(why, host);
    }
}
RUN_RULE(small_shm);
