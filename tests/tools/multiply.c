/*
 * multiply TRACE RANKS FOLDER [--runs=N]: makes runs of RANKS ranks in FOLDER from the ranks of a real one, taken in
 * turn. Each rank talks to every other, as far as the recorder's budget of peers goes. For benchmarks and tests.
 */
#include "commands/command.h"
#include "launch_id.h"
#include "trace/load.h"
#include "trace/streams.h"

#include <stdlib.h>

enum { RECORDED_PEERS = 256, RANKS_A_HOST = 64 };

struct target {
    int rank, ranks, source_ranks;
    const char *launch, *folder, *host; /* the folder is the run's */
    bool first_on_host;
};

static void add_peers(GByteArray *out, struct ft_record record, const struct target *target)
{
    const int peers = target->ranks - 1, recorded = MIN(peers, RECORDED_PEERS);
    struct ft_event_traffic *row = &record.event.traffic;
    for (int i = 1; i <= recorded; i++) {
        row->peer = (target->rank + i) % target->ranks;
        profile_stream_append(out, &record);
    }
    const uint64_t rest = (uint64_t)(peers - recorded);
    *row = (struct ft_event_traffic){row->sent * rest,     row->sent_bytes * rest,     row->send_ns * rest,
                                     row->received * rest, row->received_bytes * rest, row->receive_ns * rest,
                                     .peer = FT_PEER_OTHER};
    if (rest)
        profile_stream_append(out, &record);
}

/* Shares a real peer's row among all the new ones. */
static void spread(struct ft_event_traffic *row, const struct target *target)
{
    const uint64_t peers = (uint64_t)MAX(target->ranks - 1, 1);
    uint64_t *const totals[] = {&row->sent,     &row->sent_bytes,     &row->send_ns,
                                &row->received, &row->received_bytes, &row->receive_ns};
    for (size_t i = 0; i < G_N_ELEMENTS(totals); i++)
        *totals[i] = (*totals[i] + peers - 1) / peers;
}

static GByteArray *rewrite(const struct process *source, const struct target *target)
{
    struct profile_stream stream;
    if (!profile_stream_read(&stream, source->path, MAX_PROFILE_BYTES, NULL))
        abort();
    GByteArray *out = profile_stream_new((uint64_t)target->rank + 1);
    bool has_peers = false;
    for (struct ft_record record; profile_stream_next(&stream, &record) == FT_DECODED;) {
        union ft_event *event = &record.event;
        if (record.header.id == FT_EVENT_process) {
            event->process.run = target->launch;
            event->process.host = target->host;
            event->process.pid += (uint32_t)target->rank;
        } else if (record.header.id == FT_EVENT_status) {
            event->status.rank = target->rank;
            event->status.size = target->ranks;
        } else if (record.header.id == FT_EVENT_communicator && event->communicator.size == target->source_ranks) {
            event->communicator.size = target->ranks;
            event->communicator.rank = target->rank;
        } else if (record.header.id == FT_EVENT_fact && event->fact.host_wide && !target->first_on_host) {
            continue;
        } else if (record.header.id == FT_EVENT_traffic && !event->traffic.channel) {
            if (!has_peers && event->traffic.sent) {
                has_peers = true;
                spread(&event->traffic, target);
                add_peers(out, record, target);
            }
            continue;
        }
        profile_stream_append(out, &record);
    }
    profile_stream_clear(&stream);
    return out;
}

static bool write_rank(const struct run *run, const struct target *target, GError **error)
{
    const struct process *source = run->processes->pdata[(guint)target->rank % run->processes->len];
    g_autofree char *host_folder = g_build_filename(target->folder, target->host, NULL);
    if (target->first_on_host) {
        g_mkdir_with_parents(host_folder, 0700);
        g_autofree char *metadata = g_build_filename(host_folder, FT_METADATA_FILE, NULL);
        g_autofree char *text = metadata_text(target->host, source->identity.epoch_offset_ns);
        if (!g_file_set_contents_full(metadata, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, error))
            return false;
    }
    g_autofree char *path = g_strdup_printf("%s/%d-0" FT_PROFILE_SUFFIX, host_folder, target->rank);
    g_autoptr(GByteArray) stream = rewrite(source, target);
    return g_file_set_contents_full(path, (const char *)stream->data, stream->len, G_FILE_SET_CONTENTS_NONE, 0600,
                                    error);
}

static bool write_run(const struct run *run, const char *parent, int ranks, int number, GError **error)
{
    char launch[FT_LAUNCH_ID_LENGTH + 1];
    ft_launch_id(launch, ft_hash_text((uint64_t)number, run->id));
    g_autofree char *folder = g_strdup_printf("%s/%s-%s", parent, run->id, launch);
    for (int rank = 0; rank < ranks; rank++) {
        const char *host = intern_printf("node%d", rank / RANKS_A_HOST + 1);
        const struct target target = {rank, ranks, run->ranks, launch, folder, host, rank % RANKS_A_HOST == 0};
        if (!write_rank(run, &target, error))
            return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    int runs = 1;
    GError *error = NULL;
    g_autoptr(GOptionContext) options = g_option_context_new(NULL);
    g_option_context_add_main_entries(options, (GOptionEntry[]){{"runs", 0, 0, G_OPTION_ARG_INT, &runs}, {NULL}}, NULL);
    const int ranks = g_option_context_parse(options, &argc, &argv, NULL) && argc == 4 ? atoi(argv[2]) : 0;
    if (ranks < 1)
        return command_refuse("usage: multiply TRACE RANKS FOLDER [--runs=N]");
    AUTO(run) run = run_open(argv[1], &error);
    for (int number = 0; !error && number < runs; number++)
        write_run(run, argv[3], ranks, number, &error);
    return error ? command_error(error) : EXIT_DONE;
}
