/* What fails underneath the fabric libraries. Memory mapping is left alone, since they hook it themselves. */
#ifndef FT_SYSTEM_H
#define FT_SYSTEM_H

#include "record/call.h"

/* Whether a C library call from `site` was a fabric's: made inside a traced call, or by one of its own threads. */
bool ft_is_fabric_caller(uintptr_t site);

/* Reports the failure of `op` with error `number` and one detail, if the caller was a fabric's. Keeps errno. */
FT_COLD FT_PRINTF(5, 6) void ft_system_failure(struct ft_op *op, uintptr_t site, int number, const char *key,
                                               const char *format, ...);

#endif
