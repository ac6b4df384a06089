/*
 * glibc 2.34 moved these functions into libc and gave them a new version, which older systems lack. Private
 * definitions keep the shim from asking for that version. Before 2.34, every fabric library brings libpthread and
 * libdl.
 */
#include "core/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

#define FORWARD(type, name, parameters, arguments, if_absent)  \
    __attribute__((visibility("hidden"))) type name parameters \
    {                                                          \
        static __typeof__(name) *_Atomic real;                 \
        if (!real)                                             \
            real = ft_find_first(#name);                       \
        return real ? real arguments : (if_absent);            \
    }

/* clang-format off */
FORWARD(void *, dlopen, (const char *file, int mode), (file, mode), NULL)
FORWARD(int, pthread_create, (pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *), void *data),
        (thread, attributes, body, data), ENOSYS)
FORWARD(int, pthread_detach, (pthread_t thread), (thread), ENOSYS)
FORWARD(int, pthread_key_create, (pthread_key_t *key, void (*destructor)(void *)), (key, destructor), ENOSYS)
FORWARD(int, pthread_setspecific, (pthread_key_t key, const void *value), (key, value), ENOSYS)
/* clang-format on */
