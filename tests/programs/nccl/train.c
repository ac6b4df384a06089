/* Loads a collective library at run time, as a Python program does, and prints the network that it used. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    const char *(*all_reduce)(void) = library ? dlsym(library, "stand_in_all_reduce") : NULL;
    const char *network = all_reduce ? all_reduce() : NULL;
    puts(network ? network : "failed");
    return network == NULL;
}
