#include "commands/run_lttng.h"

#include <errno.h>
#include <gio/gio.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* Limits in seconds. A daemon that does not answer the first question is given up on quickly. */
enum { PROBE_LIMIT = 3, COMMAND_LIMIT = 30, FLUSH_PAUSE_LIMIT = 10, DAEMON_STOP_LIMIT = 10 };
enum { POLLS_PER_SECOND = 50, PRIVATE_FOLDER = 0700 };

struct lttng_session {
    char *name, *folder;
    bool created;
    pid_t daemon; /* 0: it was running before */
};

/* Out of reach of the Ctrl-C that ends the job, and ended by the alarm if the daemon is stuck. */
static void detach_with_limit(void *seconds)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    alarm(GPOINTER_TO_UINT(seconds));
}

enum answer { ANSWER_YES, ANSWER_NO, ANSWER_NONE };

static bool fail_with_complaint(GError **error, const char *const *words, char *complaint)
{
    g_autofree char *line = g_strjoinv(" ", (char **)words);
    return fail(error, "`%s` failed: %s", line, complaint ? g_strdelimit(g_strstrip(complaint), "\n", ' ') : "");
}

static enum answer ask(const char *const *words, unsigned limit, char **output, GError **error)
{
    g_autofree char *ignored = NULL;
    g_autofree char *complaint = NULL;
    int status;
    if (!g_spawn_sync(NULL, (char **)words, NULL, G_SPAWN_SEARCH_PATH, detach_with_limit, GUINT_TO_POINTER(limit),
                      output ? output : &ignored, &complaint, &status, NULL)) {
        fail(error, "cannot run %s (Debian's package is lttng-tools)", words[0]);
        return ANSWER_NONE;
    }
    if (WIFSIGNALED(status)) {
        g_autofree char *line = g_strjoinv(" ", (char **)words);
        fail(error, "`%s` got no answer from the session daemon in %u s", line, limit);
        return ANSWER_NONE;
    }
    if (WEXITSTATUS(status) != 0)
        fail_with_complaint(error, words, complaint);
    return WEXITSTATUS(status) == 0 ? ANSWER_YES : ANSWER_NO;
}

#define LTTNG_WORDS(...) ((const char *const[]){"lttng", "--no-sessiond", __VA_ARGS__, NULL})
#define LTTNG(error, ...) (ask(LTTNG_WORDS(__VA_ARGS__), COMMAND_LIMIT, NULL, error) == ANSWER_YES)

static bool start_daemon(struct lttng_session *session, GError **error)
{
    g_autofree char *pid_file = g_build_filename(session->folder, "daemon.pid", NULL);
    const char *const words[] = {"lttng-sessiond", "--daemonize", "--no-kernel", "--pidfile", pid_file, NULL};
    /* It fails when another `fabtrace run` has just started one, which then serves both. */
    if (ask(words, COMMAND_LIMIT, NULL, NULL) != ANSWER_YES)
        return LTTNG(error, "list");
    g_autofree char *pid = NULL;
    if (g_file_get_contents(pid_file, &pid, NULL, NULL))
        session->daemon = (pid_t)g_ascii_strtoll(pid, NULL, 10);
    g_unlink(pid_file);
    return true;
}

/* Unless somebody else has begun to use it. */
static void stop_daemon(pid_t daemon)
{
    g_autofree char *sessions = NULL;
    if (ask(LTTNG_WORDS("--mi", "xml", "list"), PROBE_LIMIT, &sessions, NULL) == ANSWER_YES &&
        strstr(sessions, "<session>"))
        return;
    kill(daemon, SIGTERM);
    /* Its folder in /proc lasts until it is reaped, which a container's first process may never do; this does not. */
    g_autofree char *executable = g_strdup_printf("/proc/%d/exe", daemon);
    for (int i = 0; i < DAEMON_STOP_LIMIT * POLLS_PER_SECOND && g_file_test(executable, G_FILE_TEST_EXISTS); i++)
        g_usleep(G_USEC_PER_SEC / POLLS_PER_SECOND);
    /* It and its consumer never leave an event that is half written. They have a process group of their own. */
    const pid_t group = g_file_test(executable, G_FILE_TEST_EXISTS) ? getpgid(daemon) : -1;
    if (group > 1 && group != getpgrp())
        kill(-group, SIGKILL);
}

/* `lttng create` makes the new session the user's current one, which their own next `lttng stop` would then hit. */
static bool create_session(struct lttng_session *session, GError **error)
{
    const char *home = g_getenv("LTTNG_HOME") ? g_getenv("LTTNG_HOME") : g_get_home_dir();
    g_autofree char *current_file = g_build_filename(home, ".lttngrc", NULL);
    g_autofree char *current = NULL;
    g_file_get_contents(current_file, &current, NULL, NULL);
    session->created = LTTNG(error, "create", session->name, "--output", session->folder);
    if (current)
        g_file_set_contents(current_file, current, -1, NULL);
    return session->created;
}

/* Operations have a channel of their own, so that a flood of them cannot crowd out the profile. */
static bool enable_events(const struct lttng_session *session, GError **error)
{
    const char *name = session->name;
    return LTTNG(error, "enable-channel", "-s", name, "-u", "profile") &&
           LTTNG(error, "enable-event", "-s", name, "-u", "-c", "profile", "fabtrace:*", "-x", "fabtrace:operation") &&
           LTTNG(error, "enable-channel", "-s", name, "-u", "--subbuf-size", "1M", "--num-subbuf", "8", "operations") &&
           LTTNG(error, "enable-event", "-s", name, "-u", "-c", "operations", "fabtrace:operation") &&
           LTTNG(error, "start", name);
}

static bool find_daemon(struct lttng_session *session, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    const enum answer answer = ask(LTTNG_WORDS("list"), PROBE_LIMIT, NULL, &refusal);
    if (answer == ANSWER_NONE)
        return fail(error, "%s", refusal->message);
    return answer == ANSWER_YES || start_daemon(session, error);
}

struct lttng_session *lttng_session_start(const char *traces, GError **error)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *date = g_date_time_format(now, "%Y%m%d-%H%M%S");
    g_autofree char *parent = g_canonicalize_filename(traces, NULL);
    struct lttng_session *session = g_new0(struct lttng_session, 1);
    session->name = g_strdup_printf("lttng-%s-%08x", date, g_random_int());
    session->folder = g_build_filename(parent, session->name, NULL);

    if (g_mkdir_with_parents(parent, 0777) != 0 || g_mkdir(session->folder, PRIVATE_FOLDER) != 0)
        fail(error, "cannot create %s: %s", session->folder, g_strerror(errno));
    else if (find_daemon(session, error) && create_session(session, error) && enable_events(session, error)) {
        /* The daemon has just answered, so the job can afford LTTng's own patience, and loses nothing under load. */
        g_setenv("LTTNG_UST_REGISTER_TIMEOUT", "3000", false);
        return session;
    }
    g_rmdir(session->folder);
    lttng_session_end(session, NULL);
    return NULL;
}

const char *lttng_session_folder(const struct lttng_session *session)
{
    return session->folder;
}

static uint64_t bytes_written(const struct lttng_session *session)
{
    g_autoptr(GFile) folder = g_file_new_for_path(session->folder);
    guint64 bytes = 0;
    g_file_measure_disk_usage(folder, G_FILE_MEASURE_APPARENT_SIZE, NULL, NULL, NULL, &bytes, NULL, NULL, NULL);
    return bytes;
}

/* False if the trace stops growing first. */
static bool reap_while_growing(const struct lttng_session *session, pid_t child, int *status)
{
    uint64_t bytes = 0;
    for (unsigned idle_polls = 0; waitpid(child, status, WNOHANG) == 0; g_usleep(G_USEC_PER_SEC / POLLS_PER_SECOND)) {
        if (++idle_polls % POLLS_PER_SECOND)
            continue;
        const uint64_t before = bytes;
        if ((bytes = bytes_written(session)) > before)
            idle_polls = 0;
        if (idle_polls == FLUSH_PAUSE_LIMIT * POLLS_PER_SECOND) {
            kill(child, SIGKILL);
            waitpid(child, status, 0);
            return false;
        }
    }
    return true;
}

/* Flushing takes as long as the disk needs, and for ever if a process was killed while it wrote an event. */
static bool destroy_session(const struct lttng_session *session, GError **error)
{
    const GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL;
    const char *const *words = LTTNG_WORDS("destroy", session->name);
    GPid child;
    int status = 0, errors;
    if (!g_spawn_async_with_pipes(NULL, (char **)words, NULL, flags, detach_with_limit, NULL, &child, NULL, NULL,
                                  &errors, error))
        return false;
    g_autoptr(GIOChannel) channel = g_io_channel_unix_new(errors);
    g_io_channel_set_close_on_unref(channel, true);
    if (reap_while_growing(session, child, &status)) {
        g_autofree char *complaint = NULL;
        g_io_channel_read_to_end(channel, &complaint, NULL, NULL);
        return status == 0 || fail_with_complaint(error, words, complaint);
    }
    ask(LTTNG_WORDS("destroy", "--no-wait", session->name), PROBE_LIMIT, NULL, NULL);
    return fail(error, "LTTng's trace lacks its last events, as happens when a process is killed while it writes one; "
                       "fabtrace's own is whole");
}

bool lttng_session_end(struct lttng_session *session, GError **error)
{
    const bool destroyed = !session->created || destroy_session(session, error);
    if (session->daemon > 0)
        stop_daemon(session->daemon);
    g_free(session->name);
    g_free(session->folder);
    g_free(session);
    return destroyed;
}
