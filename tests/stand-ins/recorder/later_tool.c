/* Another tool, preloaded after the shim, that finds the real function through the library's handle. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

int scif_get_nodeIDs(uint16_t *nodes, int length, uint16_t *self)
{
    __typeof__(scif_get_nodeIDs) *real = dlsym(dlopen("libscif.so.0", RTLD_NOW), "scif_get_nodeIDs");
    puts("the later tool ran");
    return real(nodes, length, self);
}
