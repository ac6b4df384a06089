/* Runs whose numbers have changed: ranks, ids, counts and times. Now and then the bytes themselves are damaged. */
#include "support.h"

enum { DAMAGE_ONE_IN = 20, OPERATIONS_ONE_IN = 3 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    analyse_events(data, size);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    const size_t events = events_size(data, size);
    if (events < size && seed % OPERATIONS_ONE_IN == 0)
        return events + LLVMFuzzerMutate(data + events, size - events, max_size - events);
    if (seed % DAMAGE_ONE_IN == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    return mutate_events(data, size, max_size, seed, ~(1U << FT_EVENT_fact | 1U << FT_EVENT_log));
}
