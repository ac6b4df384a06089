/* costs facts | costs open: prints the nanoseconds that recording all facts takes, or that an open() does. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { OPENS = 20000 };

static double now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

int main(int argc, char **argv)
{
    void (*start_and_refresh)(const char *, const char *) = dlsym(RTLD_DEFAULT, "fabtrace_doctor_note");
    const double began = now_ns();
    if (argc > 1 && strcmp(argv[1], "facts") == 0) {
        start_and_refresh("probe", "started");
        printf("%f\n", now_ns() - began);
        return 0;
    }
    for (int i = 0; i < OPENS; i++)
        close(open("/dev/null", O_RDONLY));
    printf("%f\n", (now_ns() - began) / OPENS);
    return 0;
}
