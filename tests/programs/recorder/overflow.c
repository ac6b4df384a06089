/* Writes past the end of a block, for ASan to find. */
#include <stdlib.h>

int main(int argc, char **argv)
{
    (void)argv;
    char *volatile block = malloc(1);
    ((volatile char *)block)[argc] = 0;
    free(block);
    return 0;
}
