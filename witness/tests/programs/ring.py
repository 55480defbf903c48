"""An ordinary mpi4py script, with buffers and with pickled objects."""
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
right, left = (world.rank + 1) % world.size, (world.rank - 1) % world.size
mine, theirs = array("i", [world.rank] * 4), array("i", [0] * 8)
for step in range(10):
    request = world.Isend(mine, right, tag=step)
    world.Recv(theirs, MPI.ANY_SOURCE, MPI.ANY_TAG, MPI.Status())
    request.Wait()
    world.Allreduce(MPI.IN_PLACE, mine)
assert world.bcast("text") == "text"
assert world.allreduce(1) == world.size
