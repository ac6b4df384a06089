/* As much of the CUDA driver as tells GPU memory from host memory. */
#include <stdint.h>

enum { CUDA_SUCCESS, CUDA_ERROR_INVALID_VALUE, CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2, CU_MEMORYTYPE_DEVICE = 2 };

char stand_in_gpu_memory[4096];

int cuPointerGetAttribute(void *value, int attribute, uintptr_t address)
{
    if (attribute != CU_POINTER_ATTRIBUTE_MEMORY_TYPE ||
        address - (uintptr_t)stand_in_gpu_memory >= sizeof stand_in_gpu_memory)
        return CUDA_ERROR_INVALID_VALUE;
    *(unsigned *)value = CU_MEMORYTYPE_DEVICE;
    return CUDA_SUCCESS;
}
