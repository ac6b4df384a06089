/* Giving threads their state and operations their ids. */
#include "core/thread.h"

#include "core/files.h"
#include "core/recorder.h"
#include "record/journal.h"
#include "record/operations.h"
#include "record/profile.h"

#include <pthread.h>
#include <sys/mman.h>

FT_THREAD_LOCAL struct ft_thread *ft_current_thread;
static FT_THREAD_LOCAL struct ft_thread *own_thread;
static FT_THREAD_LOCAL unsigned quiet_depth;

static struct ft_op *_Atomic ops[FT_MAX_OPS];
static atomic_uint op_count;

static struct {
    struct ft_lock lock;
    struct ft_thread *idle; /* left by ended threads */
    unsigned count;
    atomic_uint alive;
} pool;

static pthread_key_t ending_key;
static bool have_ending_key;

void ft_quiet_begin(void)
{
    quiet_depth++;
    ft_current_thread = NULL;
    atomic_signal_fence(memory_order_seq_cst);
}

void ft_quiet_end(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (!--quiet_depth)
        ft_current_thread = own_thread;
}

struct ft_thread *ft_own_thread(void)
{
    return own_thread;
}

struct ft_op *ft_op_with_id(uint16_t id)
{
    return ops[id];
}

static void announce(const struct ft_op *op, unsigned id)
{
    FT_APPEND(op, .id = (uint16_t)id, .layer = op->layer, .role = op->role, .name = op->name);
}

static bool give_id(struct ft_op *op)
{
    const unsigned id = op_count < FT_MAX_OPS ? ++op_count : FT_MAX_OPS;
    if (id >= FT_MAX_OPS)
        return false;
    ops[id] = op;
    announce(op, id);
    /* If another thread was quicker, this id goes unused. */
    ft_nesting unnamed = FT_LAYER_BIT(op->layer) << FT_NESTING_LAYER_SHIFT;
    atomic_compare_exchange_strong(&op->nesting, &unnamed, unnamed | id);
    return true;
}

static struct ft_thread *new_thread(unsigned index)
{
    struct ft_thread *thread = mmap(NULL, sizeof *thread, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (thread == MAP_FAILED)
        return NULL;
    thread->index = (uint16_t)index;
    own_thread = thread; /* the journal stamps events with its index */
    if (ft_profile_open(thread))
        return thread;
    own_thread = NULL;
    munmap(thread, sizeof *thread);
    return NULL;
}

static void acquire_state(void)
{
    ft_lock(&pool.lock);
    struct ft_thread *thread = pool.idle;
    if (thread)
        pool.idle = thread->next_idle;
    const unsigned index = !thread && pool.count < FT_MAX_THREADS ? ++pool.count : 0;
    ft_unlock(&pool.lock);
    if (index)
        thread = new_thread(index);
    if (!thread)
        return;
    own_thread = thread;
    *thread->row = (struct ft_event_thread){.tid = (uint32_t)FT_SYSCALL(gettid, 0), .peer = FT_PEER_NONE};
    thread->nesting = 0;
    thread->call = 0;
    pool.alive++;
    if (have_ending_key)
        pthread_setspecific(ending_key, thread);
}

static void hand_on_state(void *unused)
{
    (void)unused;
    struct ft_thread *thread = own_thread;
    if (!thread)
        return;
    ft_quiet_begin();
    own_thread = NULL;
    thread->row->state = FT_THREAD_ENDED;
    ft_lock(&pool.lock);
    thread->next_idle = pool.idle;
    pool.idle = thread;
    ft_unlock(&pool.lock);
    pool.alive--;
    ft_quiet_end();
}

struct ft_thread *ft_prepare(struct ft_op *op)
{
    if (quiet_depth || !ft_layer_enabled(op->layer))
        return NULL;
    const bool passive = op->layer == FT_LAYER_SOCKETS || op->layer == FT_LAYER_SYSTEM;
    if (!(passive ? ft_recording() : ft_start()))
        return NULL;
    FT_KEEP_ERRNO;
    ft_quiet_begin();
    if (!own_thread)
        acquire_state();
    const bool ready = own_thread && (ft_op_id(op) || give_id(op));
    ft_quiet_end();
    if (!ready)
        ft_count_lost(1);
    return ready ? own_thread : NULL;
}

bool ft_threads_alive(void)
{
    return pool.alive;
}

void ft_threads_start(void)
{
    if (!have_ending_key)
        have_ending_key = pthread_key_create(&ending_key, hand_on_state) == 0;
    /* A forked child inherits ids, and needs them in its own trace. */
    for (unsigned id = 1; id <= op_count && id < FT_MAX_OPS; id++) {
        if (ops[id])
            announce(ops[id], id);
    }
}

/* Threads that still run keep their streams as they are: a file cut under a thread that is writing would kill it. */
void ft_threads_finish(void)
{
    if (own_thread)
        ft_profile_finish(own_thread);
    if (!ft_try_lock(&pool.lock))
        return;
    for (struct ft_thread *thread = pool.idle; thread; thread = thread->next_idle)
        ft_profile_finish(thread);
    ft_unlock(&pool.lock);
}

void ft_threads_forget(void)
{
    /* The fork may have been inside a traced call, which will still end its span in this state. */
    if (own_thread)
        ft_profile_abandon(own_thread);
    own_thread = NULL;
    ft_current_thread = NULL;
    pool = (__typeof__(pool)){0};
}
