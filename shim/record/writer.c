#include "record/writer.h"

#include "core/background.h"
#include "core/files.h"
#include "core/identity.h"
#include "core/recorder.h"
#include "core/settings.h"
#include "record/folder.h"
#include "record/journal.h"
#include "record/operations.h"
#include "record/packet.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <poll.h>
#include <signal.h>

#define SAVE_INTERVAL (3 * FT_SECOND)
#define LEAST_SAVE_INTERVAL (20 * FT_MILLISECOND)
#define SAVE_PATIENCE (5 * FT_SECOND)

enum stage { MAKING_FOLDER, FOLDER_SETTLED };

static struct {
    atomic_uint stage, journal_open;
    atomic_int error; /* an errno: of making the folder, or of the latest save */
    atomic_bool saving;
    atomic_uint requested, urgent, served;
    bool first_on_host;
    atomic_bool gave_up;
} writer;

/* Not forgotten at a fork: a child has nothing to add. */
static atomic_flag has_spoken;

/* Neither a closed pipe, a full one nor a file-size limit may affect the program. */
static void say(char *line)
{
    if (ft_identity()->launch.local_rank > 0 || atomic_flag_test_and_set(&has_spoken))
        return;
    const size_t length = strlen(line);
    for (size_t i = 0; i + 1 < length; i++) {
        if ((unsigned char)line[i] < ' ')
            line[i] = '?';
    }
    sigset_t raised, before;
    sigemptyset(&raised);
    sigaddset(&raised, SIGPIPE);
    sigaddset(&raised, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &raised, &before);
    if (poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, 0) == 1) {
        const long result = FT_SYSCALL(write, STDERR_FILENO, line, length);
        if (result == -EPIPE || result == -EFBIG)
            sigtimedwait(&raised, NULL, &(struct timespec){0});
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
}

void ft_writer_complain(int error)
{
    FT_KEEP_ERRNO;
    char line[512], reason[128];
    const bool settled = writer.stage == FOLDER_SETTLED;
    snprintf(line, sizeof line, "fabtrace: cannot write the trace of %s to %.300s: %s; the job goes on\n",
             ft_identity()->host, settled ? ft_folder()->base : ft_settings()->folder,
             error == ETIMEDOUT ? "the file system does not answer" : strerror_r(error, reason, sizeof reason));
    say(line);
}

/* Through a hidden draft, so that a reader, or a kill, finds the old trace or the new one. */
static int save_journal(void)
{
    char draft[1 + FT_FILE_NAME_SIZE] = ".";
    const char *name = draft + 1;
    ft_stream_name(draft + 1, 0);
    const int folder = ft_folder_open();
    const int file = folder < 0 ? folder : ft_open(folder, draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);
    size_t size;
    long result = file < 0 ? file : ft_packet_save(ft_journal_content(&size), file, 0);
    if (file >= 0) {
        const long closed = FT_SYSCALL(close, file); /* where NFS reports a full disk */
        result = result < 0 ? result : closed < 0 ? closed : FT_SYSCALL(renameat, folder, draft, folder, name);
        if (result < 0)
            FT_SYSCALL(unlinkat, folder, draft, 0);
    }
    ft_close(folder);
    return (int)result;
}

static void keep_saving(void)
{
    while (!ft_background_is_alone()) {
        ft_await(&writer.requested, writer.served + 1, SAVE_INTERVAL);
        const unsigned request = writer.requested, urgent = writer.urgent;
        const int operations = ft_operations_save();
        const int profile = save_journal();
        writer.error = -(profile < 0 ? profile : operations);
        writer.served = request;
        ft_wake(&writer.served);
        ft_await(&writer.urgent, urgent + 1, LEAST_SAVE_INTERVAL);
    }
    writer.saving = false;
}

static void make_folder(void)
{
    writer.error = -ft_folder_make();
    writer.stage = FOLDER_SETTLED;
    ft_wake(&writer.stage);
}

static void run_writer(void)
{
    /* With a descriptor table of its own (Linux 5.9), the program can neither close its files nor starve it. */
    FT_SYSCALL(close_range, 0, ~0U, CLOSE_RANGE_UNSHARE);
    make_folder();
    if (!writer.error && ft_await(&writer.journal_open, 1, SAVE_PATIENCE) && writer.saving)
        keep_saving();
    writer.saving = false;
}

bool ft_writer_start(void)
{
    const bool has_thread = ft_background_start(run_writer);
    if (!has_thread)
        make_folder();
    const bool settled = ft_await(&writer.stage, FOLDER_SETTLED, FT_FOLDER_PATIENCE);
    const bool usable = settled && !writer.error;
    ft_clock_set(usable ? ft_folder()->clock : ft_clock_calibrate());
    writer.first_on_host = usable ? ft_folder()->first : ft_identity()->launch.local_rank <= 0;
    if (settled && !usable)
        ft_writer_complain(writer.error);

    const bool mapped = usable && ft_folder()->local && ft_journal_open(true);
    const bool open = mapped || ft_journal_open(false);
    writer.saving = open && !mapped && has_thread && (usable || !settled);
    if (usable && !mapped && !has_thread)
        ft_writer_complain(EAGAIN);

    if (ft_settings()->complaint[0] && (writer.first_on_host || ft_identity()->launch.local_rank == 0)) {
        char line[sizeof ft_settings()->complaint + 16];
        snprintf(line, sizeof line, "fabtrace: %s\n", ft_settings()->complaint);
        say(line);
    }
    writer.journal_open = 1;
    ft_wake(&writer.journal_open);
    return open;
}

bool ft_first_on_host(void)
{
    return writer.first_on_host;
}

bool ft_writer_is_saving(void)
{
    return writer.saving;
}

void ft_writer_save_soon(void)
{
    if (writer.saving) {
        writer.requested++;
        ft_wake(&writer.requested);
    }
}

void ft_writer_save_now(void)
{
    if (writer.saving && !writer.gave_up) {
        ft_operations_include_open_packets();
        const unsigned request = ++writer.requested;
        writer.urgent++;
        ft_wake(&writer.requested);
        ft_wake(&writer.urgent);
        writer.gave_up = !ft_await(&writer.served, request, SAVE_PATIENCE);
    }
    if (writer.error || writer.gave_up)
        ft_writer_complain(writer.error ? writer.error : ETIMEDOUT);
}

void ft_writer_forget(void)
{
    writer = (__typeof__(writer)){0};
}
