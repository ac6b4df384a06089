/* What libfabric's efa provider does about fork(): it aborts unless the user has asked for protection. */
#include <pthread.h>
#include <stdlib.h>

static void refuse_unsafe_fork(void)
{
    if (!getenv("RDMAV_FORK_SAFE"))
        abort();
}

__attribute__((constructor)) static void guard(void)
{
    pthread_atfork(refuse_unsafe_fork, NULL, NULL);
}
