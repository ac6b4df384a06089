/* The steps of why_conclude(), which read the findings of all rules. */
#ifndef CONCLUDE_H
#define CONCLUDE_H

#include "why/why.h"

/* Compares hosts, and shows how the ranks of each finding differ from those that it spared. */
void why_find_odd_ones(struct why *why);

void why_explain_unused_fabrics(struct why *why);

#endif
