"""The calls of bindings.cpp, through mpi4py."""

from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
mine = array("i", [world.rank + 1] * 4)
theirs = array("i", [0] * 4)
for _ in range(3):
    request = world.Irecv(theirs, 1 - world.rank)
    world.Send(mine, 1 - world.rank)
    request.Wait()
world.Allreduce(MPI.IN_PLACE, mine)
world.Barrier()
print(f"sum {mine[0]}\n", end="")
