/* Stands for a user's own preload. It shows that it was loaded through the variable that where.c prints. */
#include <stdlib.h>

__attribute__((constructor)) static void mark(void)
{
    setenv("USERS_OWN", "preloaded", 1);
}
