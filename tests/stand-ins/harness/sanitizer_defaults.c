/* Gives the sanitizers their options even where the environment was cleared. harness/sanitizers.py makes the files. */
const char *__asan_default_options(void);
const char *__ubsan_default_options(void);

const char *__asan_default_options(void)
{
    return "include=/etc/ASAN_OPTIONS";
}

const char *__ubsan_default_options(void)
{
    return "include=/etc/UBSAN_OPTIONS";
}

void __asan_init(void);

/* Linked to run first. Left to start inside a malloc, ASan may find glibc's locale lock held, and corrupts it. */
__attribute__((constructor)) static void start_early(void)
{
    __asan_init();
}
