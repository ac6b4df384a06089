/* An MPI program whose function and source file have names that would be markup, a formula or an escape code. */
#include <mpi.h>

void hostile(void) __asm__("\"=1+1<img src=x onerror=alert(1)>\"");

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    hostile();
    MPI_Finalize();
    return 0;
}

#line 1 "@'\"<!--<script>,\033[31m{{data}}.c"
__attribute__((noinline)) void hostile(void)
{
    for (int round = 0; round < 100; round++)
        MPI_Barrier(MPI_COMM_WORLD);
}
