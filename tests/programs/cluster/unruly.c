/*
 * unruly fork|close|close_range|closefrom|pthread_exit: does what liblttng-ust cannot survive alone, between calls
 * into libfabric. It also opens files, and checks that nobody else writes to them or closes them.
 */
#include <fcntl.h>
#include <pthread.h>
#include <rdma/fabric.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FIRST_OWN = 3, LAST_OWN = 1023, FILES = 32, CHILDREN = 2, HEARTBEAT_US = 600000 };

static void use_fabric(void)
{
    struct fi_info *found = NULL;
    if (fi_getinfo(FI_VERSION(1, 9), NULL, NULL, 0, NULL, &found) != 0)
        exit(EXIT_FAILURE);
    fi_freeinfo(found);
}

static void fork_children(void)
{
    for (int i = 0; i < CHILDREN; i++) {
        int status;
        if (fork() == 0) {
            use_fabric();
            exit(EXIT_SUCCESS);
        }
        if (wait(&status) < 0 || status != 0)
            exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "";
    use_fabric();
    if (strcmp(way, "fork") == 0)
        fork_children();
    for (int descriptor = FIRST_OWN; strcmp(way, "close") == 0 && descriptor <= LAST_OWN; descriptor++)
        close(descriptor);
    if (strcmp(way, "close_range") == 0)
        close_range(FIRST_OWN, ~0U, 0);
    if (strcmp(way, "closefrom") == 0)
        closefrom(FIRST_OWN);

    int files[FILES];
    for (int i = 0; i < FILES; i++)
        files[i] = memfd_create("own", 0);
    use_fabric();
    usleep(HEARTBEAT_US);
    for (int i = 0; i < FILES; i++)
        if (lseek(files[i], 0, SEEK_END) != 0)
            return EXIT_FAILURE;
    printf("unharmed, timeout %s\n", getenv("LTTNG_UST_REGISTER_TIMEOUT") ? "set" : "unset");
    if (strcmp(way, "pthread_exit") == 0)
        pthread_exit(NULL);
    return EXIT_SUCCESS;
}
