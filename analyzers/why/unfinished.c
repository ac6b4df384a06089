#include "why/why.h"

void why_find_unfinished(struct why *why)
{
    (void)why;
}
