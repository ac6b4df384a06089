/*
 * Clocks that go wrong when the program raises SIGUSR1. The wall clock then steps by WALL_STEP_S. The CPU's counter,
 * whose reads trap to a handler here, steps by COUNTER_STEP_TICKS (not below 0) and runs at COUNTER_RATE times its
 * speed. CLOCK_MONOTONIC stays right, as it does when a kernel gives the counter up. For x86-64.
 */
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

static double wall_step_s, counter_step, counter_rate;
static _Atomic uint64_t fault_ticks;

static uint64_t true_ticks(void)
{
    prctl(PR_SET_TSC, PR_TSC_ENABLE);
    const uint64_t ticks = __builtin_ia32_rdtsc();
    prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
    return ticks;
}

static uint64_t faulty_ticks(void)
{
    const uint64_t since = fault_ticks, ticks = true_ticks();
    const double stepped = (double)since + counter_step;
    return since ? (uint64_t)((stepped > 0 ? stepped : 0) + (double)(ticks - since) * counter_rate) : ticks;
}

static void on_trap(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const unsigned char *code = (const unsigned char *)registers[REG_RIP];
    const bool is_trap = info->si_code == SI_KERNEL && code[0] == 0x0F;
    const bool is_rdtsc = is_trap && code[1] == 0x31;
    const bool is_rdtscp = is_trap && code[1] == 0x01 && code[2] == 0xF9; /* the kernel's own clock functions use it */
    if (!is_rdtsc && !is_rdtscp) {
        signal(number, SIG_DFL);
        return;
    }
    const uint64_t ticks = is_rdtsc ? faulty_ticks() : true_ticks();
    registers[REG_RAX] = (uint32_t)ticks;
    registers[REG_RDX] = (greg_t)(ticks >> 32);
    registers[REG_RIP] += is_rdtsc ? 2 : 3;
}

static void go_wrong(int number)
{
    (void)number;
    fault_ticks = true_ticks();
}

/* The C library's own would read the counter. */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    const int result = (int)syscall(SYS_clock_gettime, clock, now);
    if (result == 0 && clock == CLOCK_REALTIME && fault_ticks)
        now->tv_sec += (time_t)wall_step_s;
    return result;
}

int gettimeofday(struct timeval *now, void *zone)
{
    return (int)syscall(SYS_gettimeofday, now, zone);
}

/* A trap in a thread that blocks every signal would be fatal. */
int sigfillset(sigset_t *set)
{
    sigemptyset(set);
    for (int number = 1; number < SIGSYS; number++) {
        if (number != SIGSEGV)
            sigaddset(set, number);
    }
    return 0;
}

static double setting(const char *name, double otherwise)
{
    const char *text = getenv(name);
    return text ? atof(text) : otherwise;
}

__attribute__((constructor)) static void trap_the_counter(void)
{
    wall_step_s = setting("WALL_STEP_S", 0);
    counter_step = setting("COUNTER_STEP_TICKS", 0);
    counter_rate = setting("COUNTER_RATE", 1);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = go_wrong}, NULL);
    struct sigaction trap = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO};
    sigfillset(&trap.sa_mask);
    sigaction(SIGSEGV, &trap, NULL);
    prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
}
