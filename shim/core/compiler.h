#ifndef FT_COMPILER_H
#define FT_COMPILER_H

#include <stdint.h>

#define FT_EXPORT __attribute__((visibility("default")))
#define FT_INLINE static inline __attribute__((always_inline))
#define FT_OUT_OF_LINE __attribute__((noinline))
#define FT_COLD __attribute__((cold, noinline))
#define FT_PRINTF(string, first) __attribute__((format(printf, string, first)))
#define FT_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define FT_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define FT_UNPACK(...) __VA_ARGS__
#define FT_COUNT(array) (sizeof(array) / sizeof *(array))

enum { FT_CACHE_LINE = 64 };

/* One load from the thread pointer, which a preloaded library is entitled to. */
#define FT_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* Declares a variable that another file of the shim defines, so that it is reached without the GOT. */
#define FT_SHARED extern __attribute__((visibility("hidden")))

/* Where the enclosing wrapper was called from. */
#define FT_CALLER ((uintptr_t)__builtin_return_address(0))

/* Sets a number in a row that several threads write. */
#define FT_PUBLISH(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)

/* Puts errno back when the enclosing block ends. Needs <errno.h>. */
#define FT_KEEP_ERRNO const int kept_errno __attribute__((cleanup(ft_restore_errno), unused)) = errno
void ft_restore_errno(const int *kept);

#endif
