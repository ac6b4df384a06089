/* Runs whose numbers have changed: ranks, ids, counts and times. Now and then the bytes themselves are damaged. */
#include "support.h"

enum { DAMAGE_ONE_IN = 20 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    analyse_events(data, size);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    if (seed % DAMAGE_ONE_IN == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    return mutate_events(data, size, max_size, seed, ~(1U << FT_EVENT_fact | 1U << FT_EVENT_log));
}
