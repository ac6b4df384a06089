#include "trace/clocks.h"

void run_align_clocks(struct run *run)
{
    FOR_EACH_POINTER(struct host, host, run->hosts) {
        const struct process *first = host->processes->pdata[0];
        host->clock_offset_ns = first->identity.epoch_offset_ns;
        host->clock_uncertainty_ns = run->hosts->len > 1 ? UINT64_MAX : 0;
    }
}

int64_t host_time(const struct host *host, uint64_t time_ns)
{
    const double drift_ns = host->clock_drift * (double)(int64_t)(time_ns - host->clock_origin_ns);
    return (int64_t)(time_ns + (uint64_t)host->clock_offset_ns + (uint64_t)(int64_t)drift_ns);
}
