/* Calls the IBVERBS_1.0 functions, whose structs differ from today's. */
#include <stdio.h>

struct old_device;

struct old_device **old_get_device_list(int *count);
const char *old_get_device_name(struct old_device *device);
void *old_open_device(struct old_device *device);
void *old_alloc_pd(void *context);
__asm__(".symver old_get_device_list, ibv_get_device_list@IBVERBS_1.0");
__asm__(".symver old_get_device_name, ibv_get_device_name@IBVERBS_1.0");
__asm__(".symver old_open_device, ibv_open_device@IBVERBS_1.0");
__asm__(".symver old_alloc_pd, ibv_alloc_pd@IBVERBS_1.0");

int main(void)
{
    int count;
    struct old_device **devices = old_get_device_list(&count);
    puts(old_get_device_name(devices[0]));
    return !old_alloc_pd(old_open_device(devices[0]));
}
