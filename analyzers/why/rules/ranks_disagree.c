/* Ranks of one MPI job that cannot talk to each other because they chose differently. */
#include "why/layers/mpi.h"
#include "why/symptoms.h"

static const char *pml_of(const struct process *process)
{
    struct selection selection;
    open_mpi_selection(process, &selection);
    return selection.mtl ? intern_printf("%s/%s", selection.pml, selection.mtl) : selection.pml;
}

static const char *netmod_of(const struct process *process)
{
    return is_open_mpi(process) ? NULL : intern(mpich_netmod(process));
}

/* The provider that MPI_Init opened last: a library may try others first. Under ob1, peers need not share it. */
static const char *provider_of(const struct process *process)
{
    const struct call *init = process_call_with_role(process, FT_ROLE_INIT);
    const char *provider = NULL;
    if (!init || !uses_layer(process, FT_LAYER_LIBFABRIC) ||
        (is_open_mpi(process) && !same_text(pml_of(process), "cm/ofi")))
        return NULL;
    FOR_EACH_CALL(call, process, "fi_fabric")
        if (call->parent == init && !call->failed && detail(call->arguments, "provider"))
            provider = detail(call->arguments, "provider");
    return provider;
}

static const struct choice {
    const char *name;
    const char *(*value_of)(const struct process *process); /* interned; NULL or "" if there is none */
    const char *fix;
} choices[] = {
    {"MPI library", mpi_library, "Give every host the same PATH and LD_LIBRARY_PATH, or the same module."},
    {"pml", pml_of, "Repair the odd ranks' hosts or settings, or force one choice on all: `--mca pml ob1`."},
    {"netmod", netmod_of, "Give every rank the same MPIR_CVAR_CH4_NETMOD."},
    {"libfabric provider", provider_of, "Repair the odd ranks' hosts or settings, or give all the same FI_PROVIDER."},
};

static const char *const steering[] = {"OMPI_MCA_pml",
                                       "OMPI_MCA_mtl",
                                       "FI_PROVIDER",
                                       "I_MPI_OFI_PROVIDER",
                                       "MPIR_CVAR_CH4_NETMOD",
                                       "MPIR_CVAR_OFI_USE_PROVIDER",
                                       "UCX_TLS",
                                       "OMPI_MCA_mtl_ofi_provider_include"};

static void add_differences(struct finding *finding, const struct process *odd, const struct process *usual)
{
    for (size_t i = 0; finding && i < G_N_ELEMENTS(steering); i++) {
        const struct setting *own = user_setting(odd, steering[i]);
        const struct setting *other = user_setting(usual, steering[i]);
        if (!same_text(own ? own->value : NULL, other ? other->value : NULL))
            finding_add_evidence(finding, "rank %d has %s, and rank %d has %s", odd->rank,
                                 own ? setting_describe(own) : intern_printf("no %s", steering[i]), usual->rank,
                                 other ? setting_describe(other) : "none");
    }
    const struct log_line *line = finding ? logged_line(odd, "selected pml", "but peer") : NULL;
    if (line)
        finding_add_evidence(finding, "%s", log_describe(line));
}

/* Of equally large camps, the one that got there first is taken for the usual one. Returns whether any differ. */
static bool compare_job(struct why *why, const struct choice *choice, struct process *const *ranks, guint count)
{
    g_autofree const char **values = g_new(const char *, count);
    g_autoptr(GHashTable) votes = g_hash_table_new(NULL, NULL);
    guint usual = 0;
    guint most = 0;
    for (guint i = 0; i < count; i++) {
        values[i] = choice->value_of(ranks[i]);
        if (!values[i] || !*values[i])
            continue;
        const guint tally = GPOINTER_TO_UINT(g_hash_table_lookup(votes, values[i])) + 1;
        g_hash_table_insert(votes, (void *)values[i], GUINT_TO_POINTER(tally));
        usual = tally > most ? i : usual;
        most = MAX(most, tally);
    }
    for (guint i = 0; i < count; i++) {
        if (!values[i] || !*values[i] || values[i] == values[usual])
            continue;
        struct finding *finding = why_add_finding(
            why, ranks[i],
            &(struct finding){.cause = CAUSE_RANKS_DISAGREE,
                              .severity = severity_by_outcome(why),
                              .confidence = CONFIRMED,
                              .summary = intern_printf("Here the %s is %s, but on %s it is %s.", choice->name,
                                                       values[i], format_plural(most, "other rank"), values[usual]),
                              .fix = choice->fix});
        finding_add_evidence(finding, "rank %d (%s) has %s, and rank %d (%s) has %s", ranks[i]->rank,
                             ranks[i]->host->name, values[i], ranks[usual]->rank, ranks[usual]->host->name,
                             values[usual]);
        add_differences(finding, ranks[i], ranks[usual]);
    }
    return g_hash_table_size(votes) > 1;
}

/* Each choice follows from those before it, so only the first that differs is reported. */
static void find_disagreement(struct why *why)
{
    struct process *const *processes = (struct process *const *)why->run->processes->pdata;
    for (guint start = 0, end = 0; start < why->run->processes->len; start = end) {
        while (end < why->run->processes->len && processes[end]->rank_base == processes[start]->rank_base)
            end++;
        for (size_t i = 0; i < G_N_ELEMENTS(choices) && end - start > 1; i++)
            if (compare_job(why, &choices[i], processes + start, end - start))
                break;
    }
}
RUN_RULE(find_disagreement);
