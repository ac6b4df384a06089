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
