#include "why/why.h"

void why_conclude(struct why *why)
{
    (void)why;
}
