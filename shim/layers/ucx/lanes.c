/* Only ucp_ep_print_info() tells what each lane is for, so this reads its text. */
#include "layers/ucx/lanes.h"

#include "core/recorder.h"
#include "record/facts.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { NAME_SIZE = 64, MAX_LANES = 64, KIBI = 1024 };

struct reading {
    struct ft_ucx_lanes *lanes;
    struct ft_details details;
    char messages[NAME_SIZE], bulk[NAME_SIZE]; /* "tcp/eth0" */
    enum ft_ucx_protocol table;                /* the one being read, or FT_UCX_PROTOCOLS */
};

/* How UCX heads each protocol's sizes: on one line up to 1.15, and as a table since. */
static const struct {
    const char *line, *table;
} headings[] = {
    [FT_UCX_TAG] = {" tag_send: ", "ucp_tag_send* from host"},
    [FT_UCX_TAG_FAST] = {" tag_send_nbr: ", "ucp_tag_send*(fast-completion) from host"},
    [FT_UCX_AM] = {" am_send: ", "ucp_am_send* from host"},
};

static bool has_word(const char *line, const char *word)
{
    const size_t length = strlen(word);
    for (const char *found = line; (found = strstr(found, word)); found += length)
        if (found > line && found[-1] == ' ' && (found[length] == ' ' || !found[length]))
            return true;
    return false;
}

/* "lane[0]:  3:sysv/memory.0 md[2] -> md[2]/sysv/sysdev[255] am am_bw#0", or "lane[0]: cm tcp" */
static void read_lane(struct reading *reading, const char *line)
{
    char name[NAME_SIZE];
    if (sscanf(line, "lane[%*[0-9]]: %*[0-9]:%63s", name) != 1)
        return;
    char *path_number = strrchr(name, '.');
    if (path_number)
        *path_number = '\0';
    ft_detail_text(&reading->details, "lane", name);
    if (has_word(line, "am") || !reading->messages[0])
        memcpy(reading->messages, name, sizeof name);
    if (has_word(line, "rma_bw#0"))
        memcpy(reading->bulk, name, sizeof name);
}

/* "5029" or "256K" */
static uint64_t read_size(const char *text)
{
    static const char units[] = "KMGT";
    char *end;
    uint64_t size = strtoull(text, &end, 10);
    const char *unit = *end ? strchr(units, *end) : NULL;
    for (const char *step = units; unit && step <= unit; step++)
        size *= KIBI;
    return size;
}

/* "tag_send: 0..<egr/short>..93..<egr/bcopy>..8256..<rndv>..(inf)" */
static void read_size_line(uint64_t *bulk_from, const char *line)
{
    const char *digits = strstr(line, "..<rndv>");
    if (!digits)
        return;
    while (digits > line && digits[-1] >= '0' && digits[-1] <= '9')
        digits--;
    *bulk_from = read_size(digits);
}

/* "# | 5029..inf | (?) rendezvous zero-copy read from remote | cma/memory |" */
static void read_table_row(struct reading *reading, const char *line)
{
    uint64_t *bulk_from = &reading->lanes->bulk_from[reading->table];
    if (!strstr(line, "rendezvous"))
        return;
    if (!reading->bulk[0] || !strstr(line, reading->bulk))
        *bulk_from = UINT64_MAX;
    else if (*bulk_from == UINT64_MAX)
        *bulk_from = read_size(line + strspn(line, "#| "));
}

static void read_line(char *line, void *data)
{
    struct reading *reading = data;
    const char *lane = strstr(line, "lane[");
    if (lane) {
        read_lane(reading, lane);
        return;
    }
    if (strstr(line, " by ucp_"))
        reading->table = FT_UCX_PROTOCOLS;
    for (enum ft_ucx_protocol protocol = 0; protocol < FT_COUNT(headings); protocol++) {
        if (strstr(line, headings[protocol].line))
            read_size_line(&reading->lanes->bulk_from[protocol], line);
        if (strstr(line, headings[protocol].table))
            reading->table = protocol;
    }
    if (reading->table != FT_UCX_PROTOCOLS)
        read_table_row(reading, line);
}

static void print_endpoint(void *ep, FILE *stream)
{
    __typeof__(ucp_ep_print_info) *print = FT_UCP_FUNCTION(ucp_ep_print_info);
    if (print)
        print(ep, stream);
}

static uint8_t channel_of(char *lane, const struct ft_details *details)
{
    const char *transport = strsep(&lane, "/");
    return ft_channel(FT_LAYER_UCX, transport[0] ? transport : "unknown", lane ? lane : "", details);
}

static void read_lanes(ucp_ep_h ep, struct ft_ucx_lanes *lanes)
{
    *lanes = (struct ft_ucx_lanes){0};
    for (size_t i = 0; i < FT_UCX_PROTOCOLS; i++)
        lanes->bulk_from[i] = UINT64_MAX;
    struct reading reading = {.lanes = lanes, .table = FT_UCX_PROTOCOLS};
    ft_ucx_each_line(print_endpoint, ep, read_line, &reading);
    ft_detail_text(&reading.details, "messages", reading.messages);
    ft_detail_text(&reading.details, "bulk", reading.bulk[0] ? reading.bulk : NULL);
    lanes->channel = channel_of(reading.messages, &reading.details);
    lanes->bulk_channel = reading.bulk[0] ? channel_of(reading.bulk, &reading.details) : lanes->channel;
}

/* A hash of the endpoint's transports and devices, or 0 before UCX 1.14, which added this part of ucp_ep_attr_t. */
static uint64_t signature_of(ucp_ep_h ep)
{
    enum { FIELD_TRANSPORTS = 1 << 3 };
    struct {
        const char *transport, *device;
    } entries[MAX_LANES] = {0};
    struct {
        uint64_t field_mask;
        char name[UCP_ENTITY_NAME_MAX];
        struct sockaddr_storage local, remote;
        void *entries;
        unsigned count;
        size_t entry_size;
    } attributes = {
        .field_mask = FIELD_TRANSPORTS, .entries = entries, .count = MAX_LANES, .entry_size = sizeof *entries};

    __typeof__(ucp_ep_query) *query = FT_UCP_FUNCTION(ucp_ep_query);
    if (!query || query(ep, (ucp_ep_attr_t *)&attributes) != UCS_OK)
        return 0;
    uint64_t hash = 0;
    for (size_t i = 0; i < MAX_LANES && entries[i].transport && entries[i].device; i++)
        hash = ft_hash_text(ft_hash_text(hash, entries[i].transport), entries[i].device);
    return hash;
}

static struct ft_map known_lanes;

/* Printing an endpoint takes newer releases a millisecond, so endpoints that look alike share one reading. */
void ft_ucx_read_lanes(ucp_ep_h ep, int32_t peer, struct ft_ucx_lanes *lanes)
{
    FT_KEEP_ERRNO;
    const uint64_t signature = signature_of(ep);
    const uint64_t key = ft_hash_bytes(signature, &peer, sizeof peer);
    const struct ft_ucx_lanes *known = signature ? ft_map_get(&known_lanes, key) : NULL;
    if (known) {
        *lanes = *known;
        return;
    }
    read_lanes(ep, lanes);
    struct ft_ucx_lanes *copy = signature ? malloc(sizeof *copy) : NULL;
    if (!copy)
        return;
    *copy = *lanes;
    if (!ft_map_put(&known_lanes, key, copy))
        free(copy);
}

static void forget_parents_channels(void)
{
    known_lanes = (struct ft_map){0};
}
FT_HOOK(FT_AT_FORK, forget_parents_channels);
