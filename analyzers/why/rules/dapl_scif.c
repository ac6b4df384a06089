/* The chain from "why DAPL at all" down to the call that failed, and both ways out: mend DAPL, or do without it. */
#include "why/layers/dapl.h"
#include "why/layers/mpi_intel.h"
#include "why/layers/verbs.h"

static const char *nearest_provider(const struct process *process, const char *provider)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    const struct fact *entries = process_fact(process, "dapl", "entries");
    const char *details = entries ? entries->details : NULL;
    for (const char *name; (name = detail_next(&details, "name"));)
        g_ptr_array_add(names, (char *)name);
    g_ptr_array_add(names, NULL);
    return did_you_mean(provider, (const char *const *)names->pdata);
}

static const char *name_a_provider(const struct process *process, const struct dapl_attempt *attempt)
{
    const struct setting *setting = intel_mpi_provider_setting(process, attempt->provider);
    const char *nearest = nearest_provider(process, attempt->provider);
    if (nearest && setting && same_text(setting->value, attempt->provider))
        return intern_printf("did you mean %s=%s?", setting->name, shell_word(nearest));
    if (nearest)
        return intern_printf("did you mean %s?", nearest);
    return intern_printf("name one of the entries in %s.", dapl_registry(process));
}

static const char *name_a_device(const struct process *process)
{
    const struct rdma_port *port = active_port(process, NULL);
    if (!port)
        return "run on a host with an active RDMA device.";
    return intern_printf("use an entry of %s whose device is \"%s %d\".", dapl_registry(process), port->device,
                         (int)port->number);
}

static const char *cure(const struct process *process, const struct dapl_attempt *attempt)
{
    const struct load_failure *missing = dapl_load_failure(process, attempt);
    switch (attempt->outcome) {
    case DAPL_PROXY_NOT_RUNNING:
        return "on the host, start openibd, ofed-mic and mpxyd; then set I_MPI_FABRICS=dapl "
               "I_MPI_DAPL_PROVIDER=ofa-v2-scif0.";
    case DAPL_PROXY_REFUSED:
        return "on the host, check the adapter with ibv_devinfo, and restart openibd, ofed-mic and mpxyd in that "
               "order; between the cards of one host, I_MPI_FABRICS=dapl I_MPI_DAPL_PROVIDER=ofa-v2-scif0 needs no "
               "adapter.";
    case DAPL_SCIF_FAILED:
        return "start the mpss service, and check that /dev/mic/scif opens and that libscif matches its driver.";
    case DAPL_NO_REGISTRY:
        return "install dat.conf, or point DAT_OVERRIDE at one that can be read.";
    case DAPL_NO_SUCH_PROVIDER:
        return name_a_provider(process, attempt);
    case DAPL_WRONG_VARIANT:
        return intern_printf("add an entry for `%s` to %s.", detail(attempt->call->arguments, "wanted"),
                             dapl_registry(process));
    case DAPL_LIBRARY_MISSING:
        return intern_printf("install %s, or use an entry of %s whose library is installed.",
                             missing ? missing->name : attempt->library, dapl_registry(process));
    case DAPL_NO_ADDRESS:
        if (process_interface(process, attempt->device))
            return intern_printf("give %s an address: ip address add ADDRESS/BITS dev %s.", attempt->device,
                                 shell_word(attempt->device));
        return "give an interface an IP address, or name one that has one in DAPL_SCM_NETDEV.";
    case DAPL_DEVICE_ABSENT:
    case DAPL_PORT_DOWN:
        return name_a_device(process);
    default:
        return "check the device with ibv_devinfo, and run again with DAPL_DBG_TYPE=0xffff for DAPL's own account.";
    }
}

static const char *both_ways_out(const struct process *process, const struct dapl_attempt *attempt)
{
    const bool has_proxy = attempt->outcome <= DAPL_SCIF_FAILED;
    if (intel_mpi_of(process) == NOT_INTEL_MPI && !has_proxy && !user_setting(process, "I_MPI_FABRICS"))
        return intern_printf("To use DAPL: %s", cure(process, attempt));
    return intern_printf("To keep DAPL: %s Or do without it: I_MPI_FABRICS=tcp.", cure(process, attempt));
}

static const struct dapl_attempt *most_telling(const GArray *attempts)
{
    const struct dapl_attempt *best = NULL;
    FOR_EACH(const struct dapl_attempt, attempt, attempts)
        if (!best || attempt->outcome < best->outcome)
            best = attempt;
    return best;
}

/* Among many entries of a stock dat.conf, a library that is missing for a device that is absent too says nothing. */
static const struct dapl_attempt *worth_reporting(const struct process *process, const GArray *attempts)
{
    const struct dapl_attempt *best = most_telling(attempts);
    if (best->outcome != DAPL_LIBRARY_MISSING)
        return best;
    const struct dapl_attempt *absent = NULL;
    FOR_EACH(const struct dapl_attempt, attempt, attempts) {
        if (attempt->outcome == DAPL_LIBRARY_MISSING && attempt->device &&
            (process_rdma_device(process, attempt->device) || process_interface(process, attempt->device)))
            return attempt;
        if (!absent && attempt->outcome == DAPL_DEVICE_ABSENT)
            absent = attempt;
    }
    return absent ? absent : best;
}

/* A rule about the device itself names the root cause; DAPL's failure to open it is then only an effect. */
static bool device_is_explained(const struct why *why, const struct process *process, enum dapl_outcome outcome)
{
    static const enum cause causes[] = {CAUSE_PORT_DRIVER, CAUSE_NO_DEVNODE, CAUSE_MISSING_USERLIB, CAUSE_MEMLOCK,
                                        CAUSE_RENAMED_DEVICE};
    if (outcome != DAPL_NO_ADDRESS && outcome != DAPL_DEVICE_FAILED && outcome != DAPL_PORT_DOWN &&
        outcome != DAPL_DEVICE_ABSENT)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++) {
        const struct finding *finding = why_finding_of(why, process, causes[i]);
        if (finding && finding->severity != SEVERITY_NOTE)
            return true;
    }
    return false;
}

static void add_chain(struct finding *finding, const struct process *process, const struct dapl_attempt *attempt,
                      guint tried)
{
    const struct setting *naming = intel_mpi_provider_setting(process, attempt->provider);
    finding_add_evidence(finding, "DAPL was tried because %s", dapl_why_tried(process));
    if (naming)
        finding_add_evidence(finding, "%s names the provider", setting_describe(naming));
    if (attempt->library)
        finding_add_evidence(finding, "%s:%d gives it %s on %s", dapl_registry(process),
                             (int)detail_number(attempt->call->arguments, "line", 0), attempt->library,
                             attempt->device ? attempt->device : "no device");
    if (attempt->underneath)
        finding_add_evidence(finding, "%s", call_describe(attempt->underneath));
    finding_add_evidence(finding, "dat_ia_openv(%s) then gave %s%s", attempt->provider, attempt->call->error,
                         tried > 1 ? intern_printf("; %u entries were tried", tried) : "");
    if (intel_mpi_of(process) == INTEL_MPI_WITH_DAPL && !intel_mpi_may_fall_back(process))
        finding_add_evidence(finding, "No other fabric was tried: %s",
                             user_setting(process, "I_MPI_FALLBACK")
                                 ? setting_describe(user_setting(process, "I_MPI_FALLBACK"))
                                 : "setting I_MPI_FABRICS turns I_MPI_FALLBACK off");
}

static void check_process(struct why *why, const struct process *process)
{
    g_autoptr(GArray) attempts = dapl_attempts(process);
    if (!attempts->len)
        return;
    const struct dapl_attempt *attempt = worth_reporting(process, attempts);
    bool opened = false;
    FOR_EACH(const struct dapl_attempt, other, attempts)
        opened = opened || other->outcome == DAPL_OPENED;
    const bool last_failed = g_array_index(attempts, struct dapl_attempt, attempts->len - 1).outcome != DAPL_OPENED;
    const bool fatal = process_ended_badly(process) && last_failed && !why_path_of(why, process, SCOPE_BETWEEN_HOSTS) &&
                       !why_path_of(why, process, SCOPE_WITHIN_HOST);
    const bool proxy = attempt->outcome <= DAPL_SCIF_FAILED;
    const bool named = intel_mpi_provider_setting(process, attempt->provider);
    if (attempt->outcome == DAPL_OPENED || (opened && !fatal && !named) ||
        device_is_explained(why, process, attempt->outcome))
        return;

    /* Trying dat.conf on a host with nothing to open, and going on over TCP, is healthy. */
    const bool loses = proxy || named || active_port(process, NULL) ||
                       same_text(intel_mpi_fabric(process, SCOPE_BETWEEN_HOSTS), "dapl");
    if (!fatal && !loses)
        return;
    const char *summary = intern_printf("DAPL provider %s cannot open: %s.", attempt->provider, attempt->reason);
    if (attempt->outcome == DAPL_DEVICE_ABSENT && attempts->len > 1 && !opened && !named)
        summary = intern_printf("None of the %u DAPL providers tried opened. The first, %s: %s.", attempts->len,
                                attempt->provider, attempt->reason);
    struct finding *finding = why_add_finding(why, process,
                                              &(struct finding){.cause = CAUSE_DAPL_SCIF,
                                                                .severity = fatal ? SEVERITY_ERROR : SEVERITY_WARNING,
                                                                .confidence = CONFIRMED,
                                                                .summary = summary,
                                                                .fix = both_ways_out(process, attempt),
                                                                .lost = opened ? FABRIC_OTHER : FABRIC_DAPL});
    if (finding)
        add_chain(finding, process, attempt, attempts->len);
}

static void find_dapl_scif(struct why *why)
{
    FOR_EACH_POINTER(const struct process, process, why->run->processes)
        if (uses_layer(process, FT_LAYER_DAPL))
            check_process(why, process);
}
LEFTOVER_RULE(CAUSE_DAPL_SCIF, find_dapl_scif);
