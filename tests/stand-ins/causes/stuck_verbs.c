/* Preloaded after the shim, it stands for a driver that never answers. */
#include <infiniband/verbs.h>
#include <unistd.h>

struct ibv_device **ibv_get_device_list(int *count)
{
    *count = 0;
    pause();
    return NULL;
}
