#include "layers/libfabric/log.h"

#include "core/map.h"
#include "core/recorder.h"
#include "host/parts.h"
#include "record/facts.h"
#include "record/secrets.h"

#include <errno.h>
#include <rdma/providers/fi_log.h>
#include <rdma/providers/fi_prov.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_SIZE = 1024 }; /* libfabric's own limit */

FT_THREAD_LOCAL struct ofi_discovery *ofi_discovery;

static void note_provider(const char *name, const char *state)
{
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail_text(&details, "state", state);
    ft_fact("provider", name, &details);
}

/* The provider's last lines before it turned a request down hold its reason. */
static void note_refusal(struct ofi_discovery *discovery, const char *name, const char *code)
{
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail_text(&details, "code", code);
    if (discovery->layered)
        ft_detail_text(&details, "layered", "1");
    if (strcmp(discovery->provider, name) == 0) {
        const unsigned count = discovery->line_count;
        for (unsigned i = count > OFI_KEPT_LINES ? count - OFI_KEPT_LINES : 0; i < count; i++)
            ft_detail_text(&details, "line", discovery->lines[i % OFI_KEPT_LINES]);
    }
    discovery->line_count = 0;
    ft_fact("provider-refusal", name, &details);
}

/* Turns the core's lines about providers into facts. False for any other line. */
static bool digest_core_line(const char *text)
{
    char name[OFI_NAME_SIZE], word[OFI_NAME_SIZE];
    if (sscanf(text, "registering provider: %63s", name) == 1) {
        note_provider(name, "registered");
        return true;
    }
    if (sscanf(text, "\"%63[^\"]\" %63s", name, word) == 2 && strcmp(word, "filtered") == 0) {
        note_provider(name, "filtered");
        return true;
    }
    if (sscanf(text, "fi_getinfo: provider %63s returned %63s", name, word) == 2) {
        if (ofi_discovery)
            note_refusal(ofi_discovery, name, word);
        return true;
    }
    return false;
}

static void remember_line(struct ofi_discovery *discovery, const char *provider, char *text)
{
    if (strcmp(discovery->provider, provider) != 0) {
        snprintf(discovery->provider, sizeof discovery->provider, "%s", provider);
        discovery->line_count = 0;
    }
    ft_copy_redacted(discovery->lines[discovery->line_count++ % OFI_KEPT_LINES], OFI_LINE_SIZE, text);
}

/* Hundreds of lines in every start-up, which say nothing that settings and refusals do not. */
static bool is_routine(const char *function)
{
    static const char *const starts[] = {"ofi_layering_ok",      "ofi_hmem_",        "ofi_check_",
                                         "ofi_get_list_of_",     "ofi_insert_loopb", "ofi_default_cache_size",
                                         "ofi_register_provider"};
    for (size_t i = 0; i < FT_COUNT(starts); i++)
        if (ft_starts_with(function, starts[i]))
            return true;
    return false;
}

/* Providers say the same in every fi_getinfo, and for every failed operation. */
static void log_once(enum ft_log_level level, const char *provider, const char *text)
{
    enum { REMEMBERED = 1024 };
    static _Atomic uint64_t hashes[REMEMBERED];
    const uint64_t hash = ft_hash_text(0, text);
    if (atomic_exchange(&hashes[hash % REMEMBERED], hash) != hash)
        ft_log(FT_LAYER_LIBFABRIC, level, provider, text);
}

static void capture(const struct fi_provider *provider, enum fi_log_level level, const char *function, char *text)
{
    static FT_THREAD_LOCAL const struct fi_provider *last_speaker;
    const bool is_core = strcmp(provider->name, "core") == 0;

    size_t length = strlen(text);
    while (length && (text[length - 1] == '\n' || text[length - 1] == ' '))
        text[--length] = '\0';

    /* A provider that finds no hardware may never register, but it reads its parameters. */
    if (!is_core && provider != last_speaker) {
        note_provider(provider->name, "built");
        last_speaker = provider;
    }
    if (!length || ft_starts_with(function, "fi_param_") || (is_core && digest_core_line(text)))
        return;
    if (ofi_discovery && !is_core)
        remember_line(ofi_discovery, provider->name, text);
    if (level == FI_LOG_WARN)
        log_once(FT_LOG_WARNING, provider->name, text);
    else if (!is_routine(function) && !(ofi_discovery && ofi_discovery->layered))
        log_once(FT_LOG_INFO, provider->name, text);
}

/* Warnings from anywhere, and information from where it costs no data call any time. */
static bool is_wanted(const struct fi_provider *provider, enum fi_log_level level)
{
    if ((level != FI_LOG_WARN && level != FI_LOG_INFO) || !provider->name)
        return false;
    if (level == FI_LOG_INFO && !(ft_enclosing() & FT_IN_CONTROL_CALL))
        return false;
    return ft_recording() && ft_layer_enabled(FT_LAYER_LIBFABRIC);
}

static int log_enabled(const struct fi_provider *provider, enum fi_log_level level, enum fi_log_subsys subsystem);
FT_INTERPOSE_VERSION(ft_libfabric, log_enabled, "fi_log_enabled", "FABRIC_1.0");

static int log_enabled(const struct fi_provider *provider, enum fi_log_level level, enum fi_log_subsys subsystem)
{
    const int enabled = FT_NEXT(log_enabled)(provider, level, subsystem);
    return enabled ? enabled : is_wanted(provider, level);
}

FT_PRINTF(6, 7)
static void log_line(const struct fi_provider *provider, enum fi_log_level level, enum fi_log_subsys subsystem,
                     const char *function, int line, const char *format, ...);
FT_INTERPOSE_VERSION(ft_libfabric, log_line, "fi_log", "FABRIC_1.0");

static void log_line(const struct fi_provider *provider, enum fi_log_level level, enum fi_log_subsys subsystem,
                     const char *function, int line, const char *format, ...)
{
    char text[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    const bool wanted = is_wanted(provider, level);
    if (!wanted || FT_NEXT(log_enabled)(provider, level, subsystem))
        FT_NEXT(log_line)(provider, level, subsystem, function, line, "%s", text);
    if (wanted) {
        FT_KEEP_ERRNO;
        capture(provider, level, function ? function : "", text);
    }
}
