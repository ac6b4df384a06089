#include "commands/run_child.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { SHELL_CANNOT_EXECUTE = 126, SHELL_NOT_FOUND = 127, SHELL_SIGNAL_BASE = 128 };

static const int passed_on[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

static sigset_t held, original_mask;
static int interruption;

void child_hold_signals(void)
{
    sigemptyset(&held);
    for (size_t i = 0; i < G_N_ELEMENTS(passed_on); i++) {
        struct sigaction action;
        sigaction(passed_on[i], NULL, &action);
        if (action.sa_handler != SIG_IGN) /* as under nohup */
            sigaddset(&held, passed_on[i]);
    }
    signal(SIGCHLD, SIG_DFL);
    sigaddset(&held, SIGCHLD);
    sigprocmask(SIG_BLOCK, &held, &original_mask);
}

void child_release_signals(void)
{
    sigprocmask(SIG_SETMASK, &original_mask, NULL);
}

int child_interruption(void)
{
    return interruption;
}

static void restore_signals(void *unused)
{
    (void)unused;
    child_release_signals();
}

static void pass_on(pid_t child, const siginfo_t *signal)
{
    const int number = signal->si_signo;
    if (number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM)
        interruption = number;
    /* The terminal has sent its Ctrl-C to the child too, and mpirun takes a second one as "skip the clean-up". */
    const bool from_keyboard = signal->si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
    if (!from_keyboard && signal->si_pid != child)
        kill(child, number);
}

bool child_run(char *const *words, char *const *environment, int *wait_status, GError **error)
{
    const GSpawnFlags flags =
        G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_LEAVE_DESCRIPTORS_OPEN | G_SPAWN_CHILD_INHERITS_STDIN;
    g_autoptr(GError) refusal = NULL;
    pid_t child;
    if (!g_spawn_async(NULL, (char **)words, (char **)environment, flags, restore_signals, NULL, &child, &refusal)) {
        const bool missing = g_error_matches(refusal, G_SPAWN_ERROR, G_SPAWN_ERROR_NOENT);
        *wait_status = W_EXITCODE(missing ? SHELL_NOT_FOUND : SHELL_CANNOT_EXECUTE, 0);
        return missing ? fail(error, "%s: command not found", words[0]) : fail(error, "%s", refusal->message);
    }
    while (waitpid(child, wait_status, WNOHANG) == 0) {
        siginfo_t signal;
        if (sigwaitinfo(&held, &signal) > 0 && signal.si_signo != SIGCHLD)
            pass_on(child, &signal);
    }
    return true;
}

int child_exit_alike(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    const int number = WTERMSIG(wait_status);
    fflush(NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* our core file would overwrite the command's */
    signal(number, SIG_DFL);
    raise(number);
    return SHELL_SIGNAL_BASE + number;
}
