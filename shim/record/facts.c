#include "record/facts.h"

#include "core/recorder.h"
#include "core/text.h"
#include "core/thread.h"
#include "launch_id.h"
#include "record/journal.h"
#include "record/once.h"
#include "record/secrets.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>

enum {
    EVENT_OVERHEAD = sizeof(struct ft_event_header) + 16,
    FACTS_BUDGET = 48 << 10,
    HOST_FACTS_BUDGET = 96 << 10,
    INFORMATION_BUDGET = 12 << 10,
    PROBLEMS_BUDGET = 4 << 10,
    LOG_LINE_SIZE = 512,
    ADDRESS_SIZE = 48,
    MAX_CHANNELS = 255,
    MAX_PEERS = 256,
};

static struct {
    _Atomic uint64_t facts[4096];
    atomic_size_t facts_spent, host_facts_spent;
    atomic_size_t information_spent[FT_LAYER_COUNT], problems_spent[FT_LAYER_COUNT];
} recorded;

/* Kept beside the journal, because a forked child inherits objects that hold their ids. */
static _Atomic uint64_t channel_hashes[MAX_CHANNELS], peer_hashes[MAX_PEERS];
static struct ft_event_channel channels[MAX_CHANNELS];
static struct {
    char address[ADDRESS_SIZE];
    bool local;
} peers[MAX_PEERS];

static uint32_t current_call(void)
{
    const struct ft_thread *thread = ft_own_thread();
    return thread ? thread->call : 0;
}

static void record_fact(const char *topic, const char *subject, const struct ft_details *details, bool host_wide)
{
    const char *text = details ? details->text : "";
    subject = ft_or_empty(subject);
    const uint64_t hash = ft_hash_text(ft_hash_text(ft_hash_text(0, topic), subject), text);
    if (!ft_recording() || !ft_claim(recorded.facts, FT_COUNT(recorded.facts), hash).is_new)
        return;
    const size_t cost = EVENT_OVERHEAD + strlen(topic) + strlen(subject) + strlen(text);
    if (host_wide ? ft_spend(&recorded.host_facts_spent, cost, HOST_FACTS_BUDGET)
                  : ft_spend(&recorded.facts_spent, cost, FACTS_BUDGET))
        FT_APPEND(fact, .call = current_call(), .host_wide = host_wide, .topic = topic, .subject = subject,
                  .details = text);
    else
        ft_count_dropped();
}

void ft_fact(const char *topic, const char *subject, const struct ft_details *details)
{
    record_fact(topic, subject, details, false);
}

void ft_host_fact(const char *topic, const char *subject, const struct ft_details *details)
{
    record_fact(topic, subject, details, true);
}

void ft_fact_value(const char *topic, const char *subject, const char *format, ...)
{
    struct ft_details details;
    ft_details_clear(&details);
    va_list arguments;
    va_start(arguments, format);
    ft_vdetail(&details, "value", format, arguments);
    va_end(arguments);
    ft_fact(topic, subject, &details);
}

static void record_layer_state(enum ft_layer layer, const char *state, const char *reason)
{
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail_text(&details, "state", state);
    ft_detail_text(&details, "reason", reason);
    ft_fact("layer", ft_layer_name(layer), &details);
}

void ft_layer_bypassed(enum ft_layer layer, const char *reason)
{
    record_layer_state(layer, "bypassed", reason);
}

void ft_layer_unsupported(enum ft_layer layer, const char *version)
{
    record_layer_state(layer, "unsupported-version", version);
}

static bool spend_on_log(enum ft_layer layer, enum ft_log_level level, size_t cost)
{
    return ft_spend(&recorded.information_spent[layer], cost, INFORMATION_BUDGET) ||
           (level != FT_LOG_INFO && ft_spend(&recorded.problems_spent[layer], cost, PROBLEMS_BUDGET));
}

void ft_log(enum ft_layer layer, enum ft_log_level level, const char *source, const char *text)
{
    if (!ft_recording())
        return;
    source = ft_or_empty(source);
    char line[LOG_LINE_SIZE];
    ft_copy_redacted(line, sizeof line, text);
    size_t length = strlen(line);
    while (length && (line[length - 1] == '\n' || line[length - 1] == ' '))
        length--;
    line[length] = '\0';
    for (char *at = line; (at = strpbrk(at, "\n\t"));)
        *at = ' ';

    if (spend_on_log(layer, level, EVENT_OVERHEAD + strlen(source) + length))
        FT_APPEND(log, .call = current_call(), .layer = (uint8_t)layer, .level = (uint8_t)level, .source = source,
                  .text = line);
    else
        ft_count_dropped();
}

uint8_t ft_channel(enum ft_layer layer, const char *name, const char *device, const struct ft_details *details)
{
    FT_KEEP_ERRNO;
    struct ft_event_channel channel = {.layer = (uint8_t)layer,
                                       .name = ft_or_empty(name),
                                       .device = ft_or_empty(device),
                                       .details = details ? details->text : ""};
    const uint64_t hash =
        ft_hash_text(ft_hash_text(ft_hash_text(layer, channel.name), channel.device), channel.details);
    const struct ft_claim claim = ft_claim(channel_hashes, MAX_CHANNELS, hash);
    channel.id = (uint8_t)claim.number;
    if (claim.is_new) {
        ft_journal_append(FT_EVENT_channel, &channel);
        channels[claim.number - 1] = (struct ft_event_channel){channel.id, channel.layer, strdup(channel.name),
                                                               strdup(channel.device), strdup(channel.details)};
    }
    return channel.id;
}

static void announce_peer(size_t id)
{
    FT_APPEND(peer, .id = (int32_t)id, .local = peers[id].local, .address = peers[id].address);
}

int32_t ft_peer(const char *address, bool local)
{
    const struct ft_claim claim = ft_claim(peer_hashes, MAX_PEERS, ft_hash_text(local, address));
    if (!claim.number)
        return local ? FT_PEER_THIS_HOST : FT_PEER_OTHER_HOST;
    const size_t id = claim.number - 1;
    if (claim.is_new) {
        memcpy(peers[id].address, address, strnlen(address, ADDRESS_SIZE - 1));
        peers[id].local = local;
        announce_peer(id);
    }
    return (int32_t)id;
}

static void announce_inherited(void)
{
    for (size_t i = 0; i < MAX_CHANNELS; i++) {
        if (channels[i].id)
            ft_journal_append(FT_EVENT_channel, &channels[i]);
    }
    for (size_t id = 0; id < MAX_PEERS; id++) {
        if (peer_hashes[id])
            announce_peer(id);
    }
}
FT_HOOK(FT_AT_START, announce_inherited);

static void forget_recorded(void)
{
    memset(&recorded, 0, sizeof recorded);
}
FT_HOOK(FT_AT_FORK, forget_recorded);
