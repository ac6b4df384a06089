/*
 * Reaches the library in argv[1], a libscif, at run time, and prints what the loader tells it. The output must be the
 * same with and without the shim. It calls scif_get_nodeIDs five times, once in a fork.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAME "scif_get_nodeIDs"

typedef int get_nodes(uint16_t *nodes, int length, uint16_t *self);

static void *call(void *function)
{
    uint16_t nodes[4], self;
    printf("nodes: %d\n", function ? ((get_nodes *)function)(nodes, 4, &self) : -1);
    return NULL;
}

static void report(const char *question, const void *answer)
{
    printf("%s: %s, %s\n", question, answer ? "found" : "not found", dlerror() ? "with an error" : "no error");
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    report("before loading", dlsym(RTLD_DEFAULT, NAME));
    report("the next puts", dlsym(RTLD_NEXT, "puts"));

    void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    report("a missing name", dlsym(library, "scif_missing"));
    report("a missing version", dlvsym(library, NAME, "SCIF_9.9"));
    void *function = dlsym(library, NAME);
    report("by name", function);
    call(function);
    call(dlvsym(library, NAME, "SCIF_0.0"));

    fflush(stdout);
#ifdef EMULATED /* qemu-user aborts when the child of a process with threads starts one */
    call(function);
#else
    if (fork() == 0) {
        call(function);
        exit(0);
    }
    wait(NULL);
#endif

    dlclose(library);
    report("after closing", dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD));
    /* Filling the gaps makes it land elsewhere the next time. */
    for (int i = 0; i < 256; i++)
        (void)mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
    call(dlsym(library, NAME));

    pthread_t thread;
    pthread_create(&thread, NULL, call, dlsym(RTLD_DEFAULT, NAME));
    pthread_join(thread, NULL);

    void *missing = dlopen("libmissing.so", RTLD_NOW);
    close(dup(STDOUT_FILENO));
    report("an error, after a wrapped call", missing);
    return 0;
}
