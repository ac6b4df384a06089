/* A library of the program's that has default options for ASan. */
const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
    return "exitcode=77";
}
