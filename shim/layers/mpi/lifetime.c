/* Starting and ending MPI, in the world model and with sessions. */
#include "core/recorder.h"
#include "host/host.h"
#include "layers/mpi/communicators.h"
#include "layers/mpi/errors.h"
#include "layers/mpi/functions.h"
#include "layers/mpi/identity.h"
#include "record/call.h"
#include "record/facts.h"

#include <errno.h>

/* MPI_THREAD_SERIALIZED in Open MPI and MPICH, and in the standard ABI. */
enum { SERIALIZED = 2, STANDARD_SERIALIZED = 2048 };
enum { SESSION_ARGUMENT = 2, ABORT_CODE_ARGUMENT = 1 };

/* MPI_Init and each session count as one. */
static atomic_int instances;

/* The session that gave us the world's group, or 0. */
static mpi_word world_session;

/* Stub libraries for serial builds have MPI_Init but no profiling interface, and are no fabric. */
static bool should_record(const struct mpi_call *call)
{
    FT_KEEP_ERRNO;
    return !ft_inside(FT_LAYER_MPI) && ft_layer_enabled(FT_LAYER_MPI) && mpi_lookup("PMPI_Init", call->site);
}

static int leave(struct ft_call *record, int result)
{
    FT_KEEP_ERRNO;
    int error_class;
    char message[MPI_ERROR_TEXT_SIZE];
    if (result != 0) {
        const char *name = mpi_describe_error(result, &error_class, message);
        ft_call_fail(record, error_class, name, message);
    }
    ft_call_leave(record);
    return result;
}

static void adopt_world(const struct mpi_call *call)
{
    (void)call;
    int level = 0;
    int rank = 0;
    int size = 1;
    mpi_word group = 0;
    mpi_abi.Query_thread(&level);
    mpi_threaded |= level > (mpi_abi.family == MPI_FAMILY_STANDARD ? STANDARD_SERIALIZED : SERIALIZED);
    mpi_abi.Comm_group(mpi_abi.comm_world, &group);
    mpi_abi.Comm_rank(mpi_abi.comm_world, &rank);
    mpi_abi.Comm_size(mpi_abi.comm_world, &size);
    mpi_world_adopt(group, rank, size);
    world_session = 0;
}

static void adopt_session(const struct mpi_call *call)
{
    int (*group_from_set)(mpi_word, const char *, mpi_word *) =
        (int (*)(mpi_word, const char *, mpi_word *))mpi_lookup("PMPI_Group_from_session_pset", call->site);
    const mpi_word session = mpi_handle_at(call->arguments[SESSION_ARGUMENT], 0);
    mpi_word group = 0;
    mpi_threaded = true;
    if (!mpi_world_is_known() && group_from_set && group_from_set(session, "mpi://WORLD", &group) == 0) {
        int rank = 0;
        int size = 1;
        mpi_abi.Group_rank(group, &rank);
        mpi_abi.Group_size(group, &size);
        mpi_world_adopt(group, rank, size);
        world_session = session;
    }
}

static int start_instance(const struct mpi_call *call, void (*adopt)(const struct mpi_call *call))
{
    struct ft_call record;
    mpi_clear_weak_references();
    if (!should_record(call) || !ft_call_open(&record, &call->function->op, mpi_site(call)))
        return mpi_forward(call);
    if (!mpi_is_traced()) {
        FT_KEEP_ERRNO;
        mpi_abi_detect(call->site);
        mpi_record_library();
        mpi_watch_launcher(true);
    }
    ft_call_enter(&record);
    ft_span_waits_for(&record.span, FT_PEER_NONE, 0, 0);
    open_mpi_listen(true);
    const int result = mpi_forward(call);
    open_mpi_listen(false);

    FT_KEEP_ERRNO;
    if (result == 0 && mpi_abi.family != MPI_FAMILY_UNKNOWN) {
        adopt(call);
        ft_detail(&record.details, "rank", "%d", mpi_world.rank);
        ft_detail(&record.details, "size", "%d", mpi_world.size);
        ft_detail_text(&record.details, "threads", mpi_threaded ? "multiple" : "one at a time");
        open_mpi_record_selection(call->site);
        instances++;
        mpi_traced = true;
    }
    if (!mpi_is_traced())
        mpi_watch_launcher(false);
    ft_host_refresh();
    return leave(&record, result);
}

int mpi_init(struct mpi_call *call)
{
    return start_instance(call, adopt_world);
}

int mpi_session_init(struct mpi_call *call)
{
    return start_instance(call, adopt_session);
}

/* `session` is 0 for MPI_Finalize. */
static int end_instance(const struct mpi_call *call, mpi_word session)
{
    struct ft_call record;
    if (ft_inside(FT_LAYER_MPI) || !ft_recording() || !ft_call_open(&record, &call->function->op, mpi_site(call)))
        return mpi_forward(call);
    ft_call_enter(&record);
    ft_span_waits_for(&record.span, FT_PEER_NONE, 0, 0);
    ft_host_refresh();
    const bool was_traced = mpi_is_traced();
    if (was_traced && world_session == session)
        mpi_world_release();
    const int result = mpi_forward(call);
    if (was_traced && result == 0 && --instances == 0)
        mpi_traced = false;
    if (!mpi_is_traced()) {
        mpi_forget_slots();
        mpi_watch_launcher(false);
    }
    return leave(&record, result);
}

int mpi_finalize(struct mpi_call *call)
{
    return end_instance(call, 0);
}

int mpi_session_finalize(struct mpi_call *call)
{
    if (!mpi_is_traced() || !call->arguments[0])
        return mpi_forward(call);
    return end_instance(call, mpi_handle_at(call->arguments[0], 0));
}

int mpi_abort(struct mpi_call *call)
{
    struct ft_call record;
    if (!ft_recording() || !ft_call_open(&record, &call->function->op, mpi_site(call)))
        return mpi_forward(call);
    /* Unlike others it counts inside another call, as error handlers make it; but only once. */
    static FT_THREAD_LOCAL bool aborting;
    if (aborting)
        return mpi_forward(call);
    aborting = true;
    const int code = (int)call->arguments[ABORT_CODE_ARGUMENT];
    ft_report_failure(&call->function->op, mpi_site(call), code, "MPI_Abort", "the program aborted the job", NULL);
    ft_detail(&record.details, "code", "%d", code);
    ft_call_enter(&record);
    ft_aborting(code);
    const int result = mpi_forward(call);
    aborting = false;
    return leave(&record, result);
}

/* The level is the call's tag, so that a `full` trace shows which of its operations were made while paused. */
int mpi_pcontrol(struct mpi_call *call)
{
    struct ft_span span;
    if (!mpi_begin(call, &span, FT_TIME_ALWAYS))
        return mpi_forward(call);
    const int level = (int)call->arguments[0];
    ft_pause(level == 0);
    return mpi_end(call, &span, &(struct ft_transfer){.peer = FT_PEER_NONE, .tag = level}, 0, mpi_forward(call));
}

/* A forked child is no rank, and the rows that we know are its parent's. */
static void stop_in_child(void)
{
    mpi_traced = false;
    mpi_watch_launcher(false);
}
FT_HOOK(FT_AT_FORK, stop_in_child);
