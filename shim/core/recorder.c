#include "core/recorder.h"

#include "core/background.h"
#include "core/biased_lock.h"
#include "core/identity.h"
#include "core/settings.h"
#include "record/journal.h"
#include "record/lttng/load.h"
#include "record/lttng/sink.h"
#include "record/operations.h"
#include "record/profile.h"
#include "record/secrets.h"
#include "record/writer.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum state { IDLE, STARTING, RECORDING, UNABLE };
enum { HEARTBEAT_MS = 500, BEAT_PATIENCE_MS = 200 };

static atomic_uint state;
static atomic_flag finished;
static atomic_uint beats_begun, beats_done;
static atomic_bool skips_next_beat;

FT_SHARED const struct ft_hook *const __start_ft_hooks[];
FT_SHARED const struct ft_hook *const __stop_ft_hooks[];

static void run_hooks(enum ft_moment moment)
{
    ft_quiet_begin();
    for (const struct ft_hook *const *hook = __start_ft_hooks; hook < __stop_ft_hooks; hook++) {
        if ((*hook)->moment == moment)
            (*hook)->run();
    }
    ft_quiet_end();
}

bool ft_layer_enabled(enum ft_layer layer)
{
    return ft_settings()->layers & FT_LAYER_BIT(layer);
}

bool ft_recording(void)
{
    return state == RECORDING;
}

static void note_alive(void)
{
    /* Checked, since a counter that stands still would never seem due for it. */
    FT_PUBLISH(ft_status()->alive_ns, ft_clock_check());
    FT_PUBLISH(ft_status()->alive_epoch_ns, ft_system_clock(CLOCK_REALTIME));
}

static void beat(void)
{
    beats_begun++;
    if (!atomic_exchange(&skips_next_beat, false)) {
        note_alive();
        run_hooks(FT_AT_HEARTBEAT);
    }
    beats_done++;
    ft_wake(&beats_done);
}

/*
 * A beat while the process ends would change rows that LTTng has had for the last time, or be cut off in a tracepoint.
 * One that is still there a whole interval later, having caught its SIGABRT or hung in a destructor, beats on.
 */
static void rest_heartbeat(void)
{
    skips_next_beat = true;
    ft_await(&beats_done, beats_begun, BEAT_PATIENCE_MS * FT_MILLISECOND);
}

/* Without it a trace could not tell a process that waits from one that was stopped or killed, nor for how long. */
static void heartbeat(void)
{
    static atomic_uint never;
    ft_allow_bias();
    while (!ft_background_is_alone()) {
        ft_await(&never, 1, HEARTBEAT_MS * FT_MILLISECOND);
        beat();
    }
    /* The program's last thread has ended, which ends a process, but liblttng-ust's threads never do. */
    if (ft_lttng_threads() > 0)
        exit(EXIT_SUCCESS);
}

static void record_identity(void)
{
    const struct ft_identity *identity = ft_identity();
    const uint64_t now = ft_now();
    FT_APPEND(process, .started_ns = now, .epoch_offset_ns = (int64_t)(ft_system_clock(CLOCK_REALTIME) - now),
              .arguments_hash = identity->arguments_hash, .world = identity->launch.world,
              .pid = (uint32_t)identity->pid, .parent_pid = (uint32_t)getppid(),
              .disabled_layers = ~ft_settings()->layers & (FT_LAYER_BIT(FT_LAYER_COUNT) - 1),
              .full = ft_settings()->full, .run = identity->run, .job = identity->launch.job, .host = identity->host,
              .user = identity->user, .program = identity->program, .executable = identity->executable);
    ft_journal_add_status(&(struct ft_event_status){.alive_ns = now,
                                                    .alive_epoch_ns = ft_system_clock(CLOCK_REALTIME),
                                                    .rank = identity->launch.rank,
                                                    .size = identity->launch.size,
                                                    .heartbeat_ms = HEARTBEAT_MS,
                                                    .buffered = !ft_journal_is_mapped()});
}

/* A child made with vfork or a bare clone shares our state without our knowing. */
static bool is_recording_process(void)
{
    return ft_recording() && getpid() == ft_identity()->pid;
}

static void note_ending(enum ft_ending ending, int status)
{
    if (is_recording_process() && ft_status()->ending <= FT_ENDING_EXIT) {
        FT_PUBLISH(ft_status()->exit_status, status);
        FT_PUBLISH(ft_status()->ending, ending);
    }
}

static void note_exit(int status, void *unused)
{
    (void)unused;
    note_ending(FT_ENDING_EXIT, status & 0xFF);
}

static void forget_parent(void)
{
    FT_KEEP_ERRNO;
    ft_threads_forget();
    ft_journal_forget();
    ft_operations_forget();
    ft_writer_forget();
    state = IDLE;
    atomic_flag_clear(&finished);
    beats_begun = beats_done = 0;
    skips_next_beat = false;
    run_hooks(FT_AT_FORK);
}

static bool start(void)
{
    static bool inherited;
    if (!inherited) {
        inherited = true;
        pthread_atfork(NULL, NULL, forget_parent);
        on_exit(note_exit, NULL);
    }
    ft_identity_gather();
    ft_learn_secrets();
    if (!ft_writer_start())
        return false;
    record_identity();
    ft_threads_start();
    return true;
}

bool ft_start(void)
{
    if (FT_LIKELY(state == RECORDING))
        return true;
    if (!ft_settings()->layers)
        return false;
    FT_KEEP_ERRNO;
    ft_quiet_begin();
    if (atomic_compare_exchange_strong(&state, &(unsigned){IDLE}, STARTING)) {
        state = start() ? RECORDING : UNABLE;
        ft_wake(&state);
        if (state == RECORDING) {
            run_hooks(FT_AT_START);
            ft_background_start(heartbeat);
            ft_writer_save_soon();
        }
    } else {
        ft_await(&state, RECORDING, 2 * FT_FOLDER_PATIENCE);
    }
    ft_quiet_end();
    return state == RECORDING;
}

void ft_set_rank(int rank, int size)
{
    FT_PUBLISH(ft_status()->rank, rank);
    FT_PUBLISH(ft_status()->size, size);
}

void ft_pause(bool paused)
{
    const uint64_t tag = paused ? (uint64_t)FT_SERIES_PAUSED << FT_TAG_FLAGS : 0;
    if (!ft_recording() || atomic_exchange(&ft_paused_tag, tag) == tag)
        return;
    struct ft_event_status *status = ft_status();
    const uint64_t now = ft_now();
    if (!paused && status->paused_since_ns)
        status->paused_ns += ft_elapsed(status->paused_since_ns, now);
    status->paused_since_ns = paused ? now : 0;
}

/* The trace stays open: whatever is called later still, say from another library's destructor, is added to it. */
static void finish(bool at_once)
{
    if (!is_recording_process())
        return;
    FT_KEEP_ERRNO;
    ft_quiet_begin();
    rest_heartbeat();
    note_alive();
    if (!at_once && !atomic_flag_test_and_set(&finished))
        run_hooks(FT_AT_END);
    ft_threads_finish();
    ft_lttng_finish(at_once);
    ft_journal_trim();
    ft_writer_save_now();
    ft_quiet_end();
}

void ft_aborting(int status)
{
    note_ending(FT_ENDING_ABORT, status);
    finish(false);
}

void ft_dying(enum ft_ending ending, int status)
{
    note_ending(ending, status);
    finish(true);
}

__attribute__((constructor)) static void load(int argc, char **argv)
{
    FT_KEEP_ERRNO;
    if (ft_settings()->layers)
        ft_launch_load(argc, argv);
}

__attribute__((destructor)) static void unload(void)
{
    /* If the recorder started in a constructor, this runs before note_exit. */
    if (ft_status()->ending == FT_ENDING_NONE)
        note_ending(FT_ENDING_EXIT, 0);
    finish(false);
}
