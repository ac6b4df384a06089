#ifndef SYMBOLS_H
#define SYMBOLS_H

#include "trace/sites.h"

/* What the module's file says of the call that returns to `offset`; nothing unless it has the recorded build id. */
struct location symbols_look_up(const struct module *module, uint64_t offset);

#endif
