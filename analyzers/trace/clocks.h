#ifndef CLOCKS_H
#define CLOCKS_H

#include "trace/model.h"

/* Sets each host's clock_* members, once ranks are numbered. */
void run_align_clocks(struct run *run);

#endif
