/* Counting how often the same buffer is registered again. */
#ifndef FT_REGISTRATIONS_H
#define FT_REGISTRATIONS_H

#include "record/call.h"

/*
 * Notes that `call` registered `call->bytes` bytes at `address`: after the real call succeeded, before ft_call_leave.
 * The newest fact `registrations` / layer name has the totals `count`, `repeated` and `repeated_ns`. Keeps errno.
 */
void ft_note_registration(const struct ft_call *call, const void *address);

#endif
