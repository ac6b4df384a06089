/* Preloaded after the shim, it makes trouble inside MPI_Init, as a part of the MPI library would. FAULT says which. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int MPI_Init(int *argc, char ***argv)
{
    const char *fault = getenv("FAULT");
    struct addrinfo *found;
    if (strcmp(fault, "die") == 0)
        raise(SIGKILL);
    if (strcmp(fault, "set") == 0)
        setenv("FI_PROVIDER", "shm", 1);
    if (strcmp(fault, "load") == 0 && !dlopen("libpsm2.so.99", RTLD_NOW))
        puts(dlerror());
    if (strcmp(fault, "look up") == 0 && !dlsym(dlopen("libm.so.6", RTLD_NOW), "nothing"))
        puts(dlerror());
    if (strcmp(fault, "resolve") == 0 && getaddrinfo("nowhere.invalid", NULL, NULL, &found) == 0)
        return 1;
    if (strcmp(fault, "resolve twins") == 0 && getaddrinfo("twins", NULL, NULL, &found) != 0)
        return 1;
    if (fault[0] == '/' && open(fault, O_RDWR) < 0)
        puts(strerror(errno));
    return ((int (*)(int *, char ***))dlsym(RTLD_NEXT, "MPI_Init"))(argc, argv);
}
