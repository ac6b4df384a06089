/* Runs whose text has changed: host facts, settings, log lines, and the details of calls and channels. */
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    analyse_events(data, size);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    const uint32_t with_text = 1U << FT_EVENT_fact | 1U << FT_EVENT_log | 1U << FT_EVENT_channel | 1U << FT_EVENT_peer |
                               1U << FT_EVENT_enter | 1U << FT_EVENT_leave;
    return mutate_events(data, size, max_size, seed, with_text);
}
