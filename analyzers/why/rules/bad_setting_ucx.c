/* UCX settings that are misspelt, name what the host lacks, or leave out what would work. */
#include "why/layers/ucx.h"
#include "why/rules/renamed_device.h"
#include "why/symptoms.h"

#include <string.h>

struct check {
    struct why *why;
    const struct process *process;
    GArray *offered;
    const struct call *failure; /* of ucp_init or ucp_ep_create, for want of a transport; or NULL */
};

static const struct call *failure_for_want_of_transport(const struct process *process)
{
    FOR_EACH_POINTER(const struct call, call, process->calls)
        if (call->failed && list_has("ucp_init,ucp_worker_create,ucp_ep_create", call->op->name) &&
            list_has("UCS_ERR_NO_DEVICE,UCS_ERR_UNREACHABLE", call->error))
            return call;
    return NULL;
}

static const char *offered_names(const struct check *check, bool devices)
{
    g_autoptr(GString) names = g_string_new("");
    FOR_EACH(const struct ucx_resource, resource, check->offered) {
        const char *name = devices ? resource->device : resource->transport;
        if (!list_has(names->str, name) && (!devices || same_text(resource->device_option, "UCX_NET_DEVICES")))
            g_string_append_printf(names, "%s%s", names->len ? "," : "", name);
    }
    return intern(names->str);
}

static void report(const struct check *check, const char *option, const char *problem, const char *fix,
                   enum fabric lost)
{
    const bool fatal = check->failure && check->why->run->outcome != OUTCOME_FINISHED;
    struct finding *finding = why_add_finding(
        check->why, check->process,
        &(struct finding){.cause = CAUSE_BAD_SETTING,
                          .severity = fatal ? SEVERITY_ERROR : SEVERITY_WARNING,
                          .confidence = CONFIRMED,
                          .summary = intern_printf("%s %s.", ucx_option_describe(check->process, option), problem),
                          .fix = fix,
                          .lost = lost});
    const bool devices = !same_text(option, "UCX_TLS");
    finding_add_evidence(finding, "UCX found these %s: %s", devices ? "network devices" : "transports",
                         offered_names(check, devices));
    if (check->failure)
        finding_add_evidence(finding, "%s", call_describe(check->failure));
}

/* "UCX_TLS=tcp,sm" for "tpc,sm". */
static const char *corrected(const char *option, const char *value, const char *wrong, const char *right)
{
    const bool negated = value[0] == '^';
    g_auto(GStrv) items = g_strsplit(value + negated, ",", 0);
    for (char **item = items; *item; item++)
        if (same_text(*item, wrong)) {
            g_free(*item);
            *item = g_strdup(right);
        }
    g_autofree char *joined = g_strjoinv(",", items);
    return intern_printf("Did you mean %s=%s%s?", option, negated ? "^" : "", shell_word(joined));
}

static const struct ucx_resource *excluded_rdma(const struct check *check)
{
    const struct ucx_resource *excluded = NULL;
    FOR_EACH(const struct ucx_resource, resource, check->offered) {
        if (!ucx_is_rdma(resource->fabric))
            continue;
        /* Azure's MANA is offered but cannot serve UCX, so leaving it out is the cure and no mistake. */
        const struct rdma_device *device =
            process_rdma_device(check->process, ucx_device_without_port(resource->device));
        if (device && g_str_has_prefix(device->driver, "mana"))
            continue;
        if (!ucx_excluding_option(check->process, resource))
            return NULL;
        excluded = excluded ? excluded : resource;
    }
    return excluded;
}

static enum fabric lost_fabric(const struct check *check)
{
    const struct ucx_resource *excluded = excluded_rdma(check);
    return excluded ? excluded->fabric : FABRIC_OTHER;
}

/* Names from other libraries, which people carry over. */
static const char *nearest_transport(const char *word)
{
    static const char *const borrowed[][2] = {{"verbs", "ib"}, {"openib", "ib"},   {"roce", "ib"}, {"rdma", "ib"},
                                              {"vader", "sm"}, {"sockets", "tcp"}, {"efa", "srd"}};
    for (size_t i = 0; i < G_N_ELEMENTS(borrowed); i++)
        if (!g_ascii_strcasecmp(word, borrowed[i][0]))
            return borrowed[i][1];
    g_autofree char *tidy = g_strstrip(g_ascii_strdown(word, -1));
    return g_strv_contains(ucx_known_words(), tidy) ? intern(tidy) : did_you_mean(tidy, ucx_known_words());
}

static bool check_transport_names(const struct check *check)
{
    const char *value = ucx_option(check->process, "UCX_TLS");
    g_auto(GStrv) words = value ? ucx_option_items(value) : NULL;
    for (char **word = words; word && *word; word++) {
        if (!**word || g_strv_contains(ucx_known_words(), *word) || list_has(offered_names(check, false), *word))
            continue;
        const char *nearest = nearest_transport(*word);
        /* A word far from all that we know may be a later release's transport, which this host lacks. */
        if (!nearest && !check->failure && !excluded_rdma(check))
            continue;
        report(check, "UCX_TLS", intern_printf("names no transport of UCX's: `%s`", *word),
               nearest ? corrected("UCX_TLS", value, *word, nearest)
                       : intern_printf("Unset UCX_TLS, or choose among %s.", offered_names(check, false)),
               lost_fabric(check));
        return true;
    }
    return false;
}

static bool is_offered_and_kept(const struct check *check, const char *word)
{
    FOR_EACH(const struct ucx_resource, resource, check->offered)
        if (same_text(word, resource->device) ||
            (same_text(word, ucx_device_without_port(resource->device)) &&
             !same_text(ucx_excluding_option(check->process, resource), "UCX_NET_DEVICES")))
            return true;
    return false;
}

static const char *nearest_device(const struct check *check, const char *word)
{
    g_auto(GStrv) devices = g_strsplit(offered_names(check, true), ",", 0);
    for (char **device = devices; *device; device++)
        if (same_text(ucx_device_without_port(*device), ucx_device_without_port(word)))
            return intern(*device);
    const char *nearest = did_you_mean(word, (const char *const *)devices);
    return nearest ? intern(nearest) : NULL;
}

static bool check_device_names(const struct check *check)
{
    const struct process *process = check->process;
    const char *value = ucx_option(process, "UCX_NET_DEVICES");
    g_auto(GStrv) words = value && value[0] != '^' ? ucx_option_items(value) : NULL;
    for (char **word = words; word && *word; word++) {
        if (!**word || is_offered_and_kept(check, *word))
            continue;
        /* The name is right, or once was: the trouble is the device's, and has a rule of its own. */
        const struct rdma_port *port = process_rdma_port(process, *word);
        if (renamed_device(process, *word) || (port && (port_is_active(port) || !active_port(process, NULL))))
            return true;
        const struct interface *interface = process_interface(process, *word);
        const char *problem = port        ? intern_printf("names %s, which is %s", *word, port->state)
                              : interface ? intern_printf("names %s, which is down or has no IP address", *word)
                                          : intern_printf("names no device that UCX found here: `%s`", *word);
        const char *nearest = nearest_device(check, *word);
        report(check, "UCX_NET_DEVICES", problem,
               nearest ? corrected("UCX_NET_DEVICES", value, *word, nearest)
                       : intern_printf("Unset UCX_NET_DEVICES, or choose among %s.", offered_names(check, true)),
               lost_fabric(check));
        return true;
    }
    return false;
}

static const char *allow_instead(const struct process *process, const char *option, const struct ucx_resource *resource)
{
    const char *value = ucx_option(process, option);
    const bool is_transport = same_text(option, "UCX_TLS");
    const char *addition = !is_transport                   ? resource->device
                           : ucx_is_rdma(resource->fabric) ? "ib"
                                                           : resource->transport;
    if (!value || value[0] == '^')
        return intern_printf("Unset %s.", option);
    return intern_printf("Unset %s, or set %s=%s,%s.", option, option, shell_word(value), shell_word(addition));
}

/* When nothing reached a peer: of what was left out, the transport most likely to. RC needs UD to connect. */
static const struct ucx_resource *best_excluded(const struct check *check)
{
    const struct ucx_resource *best = NULL;
    FOR_EACH(const struct ucx_resource, resource, check->offered) {
        const bool is_network = ucx_is_rdma(resource->fabric) || resource->fabric == FABRIC_TCP;
        if (!is_network || same_text(resource->device, "lo") || !ucx_excluding_option(check->process, resource))
            continue;
        if (!best || (ucx_is_rdma(resource->fabric) && !ucx_is_rdma(best->fabric)))
            best = resource;
    }
    return best;
}

static void check_exclusions(const struct check *check)
{
    const struct process *process = check->process;
    if (check->failure) {
        const struct ucx_resource *resource = best_excluded(check);
        /* Asking for an RDMA device that is there but broken is no mistake. */
        if (!resource || (process_rdma_device(process, NULL) && ucx_fallback_cause(process)))
            return;
        const char *option = ucx_excluding_option(process, resource);
        const bool none_left = same_text(check->failure->op->name, "ucp_init");
        report(check, option,
               none_left ? "leaves none of the transports that this host has"
                         : "leaves no transport that reaches a peer",
               allow_instead(process, option, resource), lost_fabric(check));
        return;
    }
    const struct ucx_resource *resource = excluded_rdma(check);
    if (resource && process_sent_on(process, FT_LAYER_UCX, "tcp")) {
        const char *option = ucx_excluding_option(process, resource);
        report(check, option, intern_printf("leaves out %s, so TCP carried the traffic", resource->name),
               allow_instead(process, option, resource), resource->fabric);
    }
}

static const struct setting *setting_ending_in(const struct process *process, const char *field, const char *value)
{
    FOR_EACH_OF(setting, setting, process)
        if (g_str_has_prefix(setting->name, "UCX_") && g_str_has_suffix(setting->name, field) &&
            same_text(setting->value, value))
            return setting;
    return NULL;
}

/* UCX logs "Invalid value for RNDV_SCHEME: 'get'. Expected: [auto|get_zcopy|put_zcopy]". */
static void check_invalid_value(struct why *why, const struct process *process, const struct log_line *line)
{
    g_auto(GStrv) parts =
        g_regex_split_simple("^Invalid value for (\\w+): '(.*)'\\. Expected: (.*)$", line->text, 0, 0);
    enum { FIELD = 1, VALUE, EXPECTED };
    if (g_strv_length(parts) <= EXPECTED)
        return;
    const struct setting *setting = setting_ending_in(process, parts[FIELD], parts[VALUE]);
    const char *name = setting ? setting->name : intern_printf("UCX_%s", parts[FIELD]);
    g_auto(GStrv) choices = g_strsplit_set(parts[EXPECTED], "[]<>|", 0);
    const char *nearest =
        strchr(parts[EXPECTED], '|') ? did_you_mean(parts[VALUE], (const char *const *)choices) : NULL;
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){
            .cause = CAUSE_BAD_SETTING,
            .severity = severity_by_outcome(why),
            .confidence = CONFIRMED,
            .summary = intern_printf("%s is not a value that UCX takes.",
                                     setting ? setting_describe(setting) : intern_printf("%s=%s", name, parts[VALUE])),
            .fix = nearest && *nearest ? intern_printf("Did you mean %s=%s?", name, shell_word(nearest))
                                       : intern_printf("Unset %s, or give it: %s", name, parts[EXPECTED])});
    finding_add_evidence(finding, "UCX logged: %s", line->text);
}

static void find_bad_ucx_setting(struct why *why, const struct process *process)
{
    if (!uses_layer(process, FT_LAYER_UCX))
        return;
    FOR_EACH(const struct log_line, line, process->logs)
        if (line->layer == FT_LAYER_UCX && g_str_has_prefix(line->text, "Invalid value for "))
            check_invalid_value(why, process, line);

    g_autoptr(GArray) offered = ucx_offered(process);
    const struct check check = {why, process, offered, failure_for_want_of_transport(process)};
    if (!offered->len)
        return;
    const bool misspelt_transport = check_transport_names(&check);
    if (!check_device_names(&check) && !misspelt_transport)
        check_exclusions(&check);
}
PROCESS_RULE(find_bad_ucx_setting);
