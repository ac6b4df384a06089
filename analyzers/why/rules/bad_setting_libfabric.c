/* FI_PROVIDER and its kin: misspelt, asking for what the host lacks, or leaving out what would work. */
#include "why/layers/libfabric.h"
#include "why/rules/renamed_device.h"

#include <string.h>

/* Who named providers: FI_PROVIDER, or a program's hints. An MPI's hints come from its own settings. */
struct request {
    const char *value;
    const char *source; /* "FI_PROVIDER=tpc" */
    bool is_setting;
};

static bool find_request(const struct survey *survey, struct request *request)
{
    const struct setting *setting = user_setting(survey->process, "FI_PROVIDER");
    if (setting && *setting->value)
        *request = (struct request){setting->value, setting_describe(setting), true};
    else if (survey->asked_for && !uses_layer(survey->process, FT_LAYER_MPI))
        *request = (struct request){survey->asked_for,
                                    intern_printf("The program's request for \"%s\"", survey->asked_for), false};
    else
        return false;
    return true;
}

static void report(struct why *why, const struct survey *survey, enum fabric lost, const char *summary, const char *fix)
{
    const bool fatal = !survey_used(survey);
    struct finding *finding =
        why_add_finding(why, survey->process,
                        &(struct finding){.cause = CAUSE_BAD_SETTING,
                                          .severity = fatal ? severity_by_exit(survey->process) : SEVERITY_WARNING,
                                          .confidence = CONFIRMED,
                                          .summary = summary,
                                          .fix = fix,
                                          .lost = lost});
    if (!finding)
        return;
    if (survey->refused && fatal)
        finding_add_evidence(finding, "%s", call_describe(survey->refused));
    if (survey_used(survey))
        finding_add_evidence(finding, "libfabric used %s", survey_used(survey)->name);
    if (survey->providers->len)
        finding_add_evidence(finding, "%s has the providers %s", libfabric_title(survey->process),
                             survey_provider_list(survey));
}

static const char *way_out(const struct request *request)
{
    return request->is_setting ? "unset FI_PROVIDER and let libfabric choose, or export FI_PROVIDER=tcp"
                               : "ask for a provider that `fi_info` lists on this host, such as tcp";
}

static bool check_spelling(struct why *why, const struct survey *survey, const struct request *request)
{
    bool found = false;
    g_auto(GStrv) names = provider_names(request->value);
    for (char **word = names; *word; word++) {
        const char *name = *word + (**word == '^');
        if (!*name || g_strv_contains(known_providers, name) ||
            g_strv_contains(known_providers, intern_printf("ofi_%s", name)) || g_str_has_prefix(name, "ofi_hook_") ||
            g_str_has_prefix(name, "off_") || survey_provider(survey, name) || survey_offer(survey, name))
            continue;
        /* A provider that we have never heard of may be real, if the log could not say which there are. */
        const char *meant = did_you_mean(name, known_providers);
        if (!meant && !survey->providers->len)
            continue;
        const char *summary =
            intern_printf("%s names \"%s\", which is not a libfabric provider.", request->source, name);
        const char *fix = way_out(request);
        if (meant) {
            g_autoptr(GString) value = g_string_new(request->value);
            g_string_replace(g_string_ascii_down(value), name, meant, 1);
            summary = intern_printf("%s Did you mean \"%s\"?", summary, meant);
            fix = request->is_setting ? intern_printf("export FI_PROVIDER=%s", shell_word(value->str))
                                      : intern_printf("ask for \"%s\"", value->str);
        }
        report(why, survey, meant ? provider_fabric(meant) : FABRIC_OTHER, summary, fix);
        found = true;
    }
    return found;
}

/* A provider that has its hardware and still drops out has a fault of its own, which other rules name. */
static bool is_mismatch(const struct survey *survey, const struct provider *provider)
{
    /* A program that names a host may be refused for that. */
    if (!provider->refusal || detail(survey->refused->arguments, "node"))
        return false;
    const enum fabric fabric = provider_fabric(provider->name);
    return is_ip_fabric(fabric) || fabric == FABRIC_SHM || strstr(provider->refusal, "apabilit");
}

static void check_allowed(struct why *why, const struct survey *survey, const struct request *request)
{
    if (request->value[0] == '^') {
        if (!survey->offers->len && request->is_setting)
            report(why, survey, FABRIC_OTHER,
                   intern_printf("%s leaves out every provider that could do what was asked.", request->source),
                   way_out(request));
        return;
    }
    g_auto(GStrv) names = provider_names(request->value);
    for (char **name = names; *name; name++) {
        const char *missing = missing_hardware(survey->process, *name);
        const struct provider *provider = survey_provider(survey, *name);
        if (missing)
            report(why, survey, FABRIC_OTHER,
                   intern_printf("%s asks for %s, but there is %s.", request->source, *name, missing),
                   intern_printf("run on hosts that have the device; or %s", way_out(request)));
        else if (provider && request->is_setting && is_mismatch(survey, provider) && !survey_offer(survey, *name))
            report(why, survey, FABRIC_OTHER,
                   intern_printf("%s asks for %s, which cannot do what was asked: %s.", request->source, *name,
                                 survey_reason(survey, *name)),
                   way_out(request));
    }
    /* Each has what it needs, but they do not meet. */
    const char *asked = survey->asked_for ? core_provider(survey->asked_for) : NULL;
    const struct provider *hidden = asked ? survey_provider(survey, asked) : NULL;
    if (request->is_setting && hidden && hidden->filtered)
        report(why, survey, provider_fabric(asked),
               intern_printf("%s hides %s, which the program asks for.", request->source, asked), "unset FI_PROVIDER");
}

static void check_lost_rdma(struct why *why, const struct survey *survey, const struct request *request)
{
    const struct process *process = survey->process;
    const struct offer *used = survey_used(survey);
    const char *rdma = rdma_provider(process, true);
    if (!used || !rdma || !request->is_setting || survey_lacks(survey, rdma) ||
        setting_that_excludes(process, rdma) != user_setting(process, "FI_PROVIDER"))
        return;
    const enum fabric fabric = provider_fabric(used->core), lost = provider_fabric(rdma);
    const struct rdma_port *port = active_port_of_fabric(process, lost);
    if (is_ip_fabric(fabric) && port)
        report(why, survey, lost,
               intern_printf("%s leaves out %s, so %s carried the traffic although %s is up.", request->source, rdma,
                             fabric_title(fabric), port->device),
               intern_printf("unset FI_PROVIDER, or export FI_PROVIDER=%s", rdma));
}

static void check_value(struct why *why, const struct survey *survey, const struct setting *setting,
                        const char *const *choices, const char *what)
{
    if (!choices[0] || !*setting->value || g_strv_contains(choices, setting->value))
        return;
    const char *meant = did_you_mean(setting->value, choices);
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    report(why, survey, FABRIC_OTHER,
           intern_printf("%s is not %s.%s", setting_describe(setting), what,
                         meant ? intern_printf(" Did you mean \"%s\"?", meant) : ""),
           meant ? intern_printf("export %s=%s", setting->name, shell_word(meant))
                 : intern_printf("unset %s, or set it to one of: %s", setting->name, list));
}

static void check_interfaces(struct why *why, const struct survey *survey)
{
    static const char *const variables[][2] = {{"FI_TCP_IFACE", "tcp"},
                                               {"FI_NET_IFACE", "net"},
                                               {"FI_SOCKETS_IFACE", "sockets"},
                                               {"FI_UDP_IFACE", "udp"},
                                               {"FI_VERBS_IFACE", "verbs"}};
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        const struct setting *setting = user_setting(survey->process, variables[i][0]);
        const char *core = variables[i][1];
        const struct offer *used = survey_used(survey);
        const bool matters = !used || same_text(used->core, core) || provider_fabric(core) == FABRIC_VERBS;
        if (!setting || !matters || missing_hardware(survey->process, core) || survey_is_unwanted(survey, core))
            continue;
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        bool is_prefix = false; /* which is enough for verbs */
        FOR_EACH_OF(interface, interface, survey->process) {
            g_ptr_array_add(names, (void *)interface->name);
            is_prefix |= same_text(core, "verbs") && g_str_has_prefix(interface->name, setting->value);
        }
        g_ptr_array_add(names, NULL);
        if (!is_prefix)
            check_value(why, survey, setting, (const char *const *)names->pdata, "an interface of this host");
    }
}

static void check_device(struct why *why, const struct survey *survey)
{
    const struct setting *setting = user_setting(survey->process, "FI_VERBS_DEVICE_NAME");
    if (!setting || survey_offer(survey, "verbs") || renamed_device(survey->process, setting->value))
        return;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOR_EACH_OF(rdma_device, device, survey->process) {
        if (g_str_has_prefix(device->name, setting->value))
            return;
        g_ptr_array_add(names, (void *)device->name);
    }
    g_ptr_array_add(names, NULL);
    check_value(why, survey, setting, (const char *const *)names->pdata, "an RDMA device of this host");
}

static void find_bad_libfabric_setting(struct why *why, const struct process *process)
{
    static const char *const monitors[] = {"memhooks", "userfaultfd", "kdreg2", "disabled", NULL};
    AUTO(survey) survey = survey_new(process);
    if (!survey)
        return;
    struct request request;
    if (find_request(survey, &request) && !check_spelling(why, survey, &request)) {
        if (!survey_opened_any(survey) && survey->refused)
            check_allowed(why, survey, &request);
        check_lost_rdma(why, survey, &request);
    }
    check_interfaces(why, survey);
    check_device(why, survey);
    const struct setting *monitor = user_setting(process, "FI_MR_CACHE_MONITOR");
    if (monitor)
        check_value(why, survey, monitor, monitors, "a memory monitor");
}
PROCESS_RULE(find_bad_libfabric_setting);
