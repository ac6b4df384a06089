/* The recorder's own threads, and waiting between them and the program's. */
#ifndef FT_BACKGROUND_H
#define FT_BACKGROUND_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Runs `body` on a new thread that takes no signals and records nothing. */
bool ft_background_start(void (*body)(void));

/* Sleeps until `counter` reaches `value`, for at most `patience_ns`. Returns whether it did. */
bool ft_await(atomic_uint *counter, unsigned value, uint64_t patience_ns);

/* Wakes those who wait on `counter`, after it has changed. */
void ft_wake(atomic_uint *counter);

/* Whether only the recorder's threads are left: the program has ended each of its own with pthread_exit. */
bool ft_background_is_alone(void);

#endif
