#ifndef FT_LTTNG_LOAD_H
#define FT_LTTNG_LOAD_H

#include "record/lttng/provider/provider.h"

/* Loads the provider, and with it liblttng-ust, if a session daemon's socket exists. NULL otherwise. */
const struct ft_provider *ft_lttng_load(void);

/* How many threads liblttng-ust has in this process, if it was loaded for us. */
long ft_lttng_threads(void);

#endif
