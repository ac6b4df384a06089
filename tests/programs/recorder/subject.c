/* An MPI program that takes the steps named by its arguments, in order: `subject init barriers=100 finalize`. */
#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static void require(int condition, const char *what)
{
    if (!condition) {
        printf("failed: %s\n", what);
        exit(3);
    }
}

static void init(const char *unused)
{
    (void)unused;
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
}

static void finalize(const char *unused)
{
    (void)unused;
    MPI_Finalize();
}

/* Counts its calls in the file that `tally` named, where they can be read after a kill. */
static atomic_long own_tally, *tally = &own_tally;

static void open_tally(const char *path)
{
    const int file = open(path, O_RDWR | O_CREAT, 0600);
    require(file >= 0 && ftruncate(file, sizeof *tally) == 0, "tally");
    tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
}

static void barriers(const char *count)
{
    for (long i = atol(count); i > 0; i--) {
        MPI_Barrier(MPI_COMM_SELF);
        ++*tally;
    }
}

/* A send to nobody touches nothing in the library, so errno must come through it. */
static void sends(const char *count)
{
    static char message[1 << 16] = "SECRET-IN-A-MESSAGE";
    for (long i = atol(count); i > 0; i--) {
        errno = EDOM;
        MPI_Send(message, (int)(i * 7919 % (1 << i % 17)), MPI_BYTE, MPI_PROC_NULL, (int)(i % 1000), MPI_COMM_SELF);
        require(errno == EDOM, "errno");
    }
}

#define TWICE(statement) statement statement
#define TIMES_32(statement) TWICE(TWICE(TWICE(TWICE(TWICE(statement)))))

/* 1,024 call sites, each with 16 sizes and a spread of times. */
static void many_sites(const char *rounds)
{
    static char from[1 << 15], to[1 << 15];
    for (int round = 0; round < atoi(rounds); round++) {
        const int size = 1 << round % 16;
        TIMES_32(TIMES_32(MPI_Allreduce(from, to, size, MPI_BYTE, MPI_BOR, MPI_COMM_SELF);))
    }
}

static void *call_and_end(void *count)
{
    sends(count);
    return NULL;
}

static void start_threads(int at_once, const char *calls)
{
    pthread_t threads[64];
    for (int i = 0; i < at_once; i++)
        require(pthread_create(&threads[i], NULL, call_and_end, (void *)calls) == 0, "pthread_create");
    for (int i = 0; i < at_once; i++)
        pthread_join(threads[i], NULL);
}

static void many_threads(const char *calls)
{
    start_threads(64, calls);
}

static void short_threads(const char *count)
{
    for (int i = 0; i < atoi(count); i += 4)
        start_threads(4, "1");
}

static void leave_thread_running(const char *unused)
{
    (void)unused;
    pthread_t thread;
    pthread_create(&thread, NULL, call_and_end, "1000000000");
    usleep(20000);
}

static void wait_for(pid_t child)
{
    int status;
    require(child > 0 && waitpid(child, &status, 0) == child && status == 0, "child");
}

static void fork_and_exit(const char *calls)
{
    fflush(stdout);
    const pid_t child = fork();
    if (!child) {
        sends(calls);
        exit(0);
    }
    wait_for(child);
}

static void vfork_and_exit(const char *unused)
{
    (void)unused;
    const pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork): it is what is tested */
    if (!child)
        _exit(0);
    wait_for(child);
}

static void shell(const char *command)
{
    fflush(stdout);
    require(system(command) == 0, command);
}

static void exec(const char *program)
{
    fflush(stdout);
    execlp(program, program, NULL);
}

static void close_descriptors(const char *unused)
{
    (void)unused;
    for (int descriptor = STDERR_FILENO + 1; descriptor < 1024; descriptor++)
        close(descriptor);
}

static void use_up_descriptors(const char *unused)
{
    (void)unused;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64});
    while (open("/dev/null", O_RDONLY) >= 0)
        continue;
}

static void limit_file_size(const char *bytes)
{
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)atol(bytes), (rlim_t)atol(bytes)});
}

static void change_folder(const char *path)
{
    require(chdir(path) == 0, path);
}

static void on_timer(int number)
{
    (void)number;
    const int kept = errno;
    close(open("/nonexistent", O_RDONLY));
    errno = kept;
}

static void interrupt_often(const char *microseconds)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_timer, .sa_flags = SA_RESTART}, NULL);
    const struct timeval interval = {0, atol(microseconds)};
    setitimer(ITIMER_REAL, &(struct itimerval){interval, interval}, NULL);
}

static int planned_signal;

static void on_deadline(int number)
{
    (void)number;
    if (planned_signal == SIGABRT)
        abort();
    kill(getpid(), planned_signal);
}

/* SIGNAL:MICROSECONDS */
static void signal_later(const char *how)
{
    planned_signal = atoi(how);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_deadline}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, atol(strchr(how, ':') + 1)}}, NULL);
}

static void die_later(const char *how)
{
    signal(atoi(how), SIG_DFL);
    signal_later(how);
}

static void finalize_now(void)
{
    barriers("5");
    MPI_Finalize();
}

static void finalize_at_exit(const char *unused)
{
    (void)unused;
    atexit(finalize_now);
}

static void exit_at_once(const char *status)
{
    fflush(stdout);
    _exit(atoi(status));
}

static void end_main_thread(const char *unused)
{
    (void)unused;
    pthread_exit(NULL);
}

static void say(const char *text)
{
    puts(text);
    fflush(stdout);
}

static void nap(const char *milliseconds)
{
    usleep(1000 * (useconds_t)atoi(milliseconds));
}

static void await_file(const char *path)
{
    while (access(path, F_OK) != 0)
        usleep(10000);
}

static void print_memory(const char *unused)
{
    (void)unused;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss * 1024);
}

int main(int argc, char **argv)
{
#define STEP(name)  \
    {               \
#name, name \
    }
    /* clang-format off */
    static const struct {
        const char *name;
        void (*take)(const char *argument);
    } steps[] = {
        STEP(init), STEP(finalize), STEP(open_tally), STEP(barriers), STEP(sends), STEP(many_sites), STEP(many_threads),
        STEP(short_threads), STEP(leave_thread_running), STEP(fork_and_exit), STEP(vfork_and_exit), STEP(shell),
        STEP(exec), STEP(close_descriptors), STEP(use_up_descriptors), STEP(limit_file_size), STEP(change_folder),
        STEP(interrupt_often), STEP(die_later), STEP(finalize_at_exit), STEP(exit_at_once), STEP(end_main_thread),
        STEP(signal_later), STEP(say), STEP(nap), STEP(await_file), STEP(print_memory),
    };
    /* clang-format on */
    for (int i = 1; i < argc; i++) {
        const size_t length = strcspn(argv[i], "=");
        size_t step = 0;
        while (strlen(steps[step].name) != length || strncmp(steps[step].name, argv[i], length) != 0)
            require(++step < sizeof steps / sizeof *steps, argv[i]);
        steps[step].take(argv[i] + length + (argv[i][length] == '='));
    }
    return 0;
}
