/* When each kind of fact is recorded. */
#include "host/host.h"

#include "core/lock.h"
#include "core/recorder.h"
#include "host/parts.h"

#include <errno.h>
#include <limits.h>

/* Counters are slow to read, so those of further devices are left to the recorder's own thread. */
enum { DEVICES_READ_AT_START = 1 };
static atomic_bool counters_are_due;

static struct ft_lock refreshing;

void ft_host_refresh(void)
{
    FT_KEEP_ERRNO;
    /* Never wait: the other thread may be waiting for the loader, and this one may be inside it. */
    if (!ft_recording() || !ft_try_lock(&refreshing))
        return;
    ft_quiet_begin();
    ft_host_note_libraries();
    ft_record_environment();
    ft_record_parameter_files();
    ft_record_shm_segments();
    ft_record_cpus();
    ft_quiet_end();
    ft_unlock(&refreshing);
}

/* Everything is recorded before the first fabric call runs, since the process may not survive it. */
static void record_at_start(void)
{
    ft_record_process();
    ft_record_shm();
    ft_record_device_nodes();
    ft_record_early_load_failures();
    ft_host_refresh();
    if (ft_first_on_host()) {
        ft_record_rdma_devices();
        ft_record_port_counters("start", 0, DEVICES_READ_AT_START - 1);
        counters_are_due = true;
        ft_record_interfaces();
        ft_record_machine();
    }
    ft_record_cpu_time("start");
}
FT_HOOK(FT_AT_START, record_at_start);

static void record_other_counters(void)
{
    if (atomic_exchange(&counters_are_due, false))
        ft_record_port_counters("start", DEVICES_READ_AT_START, INT_MAX);
}
FT_HOOK(FT_AT_HEARTBEAT, record_other_counters);

static void record_at_end(void)
{
    ft_record_cpu_time("end");
    ft_record_shm();
    ft_host_refresh();
    if (ft_first_on_host())
        ft_record_port_counters("end", 0, INT_MAX);
}
FT_HOOK(FT_AT_END, record_at_end);

static void release_in_child(void)
{
    counters_are_due = false;
    ft_unlock(&refreshing);
}
FT_HOOK(FT_AT_FORK, release_in_child);
