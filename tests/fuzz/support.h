/* What the libFuzzer targets share. They work in TMPDIR. */
#ifndef FUZZ_SUPPORT_H
#define FUZZ_SUPPORT_H

#include "codec.h"
#include "trace/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* The same folder every time, emptied. */
const char *empty_folder(void);

/* An input is the events of a run's profile streams, one after another, and then perhaps an operations stream. */
size_t events_size(const uint8_t *data, size_t size);

/* Puts the run through every analysis. */
void analyse_events(const uint8_t *data, size_t size);

/* Changes, repeats or drops a few events of the kinds in `events`, a bit for each id, and keeps the rest decodable. */
size_t mutate_events(uint8_t *data, size_t size, size_t max_size, unsigned seed, uint32_t events);

#endif
