"""The exchanges of ring.F90, through mpi4py."""
import sys
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
total = array("i", [world.rank])
world.Allreduce(MPI.IN_PLACE, total)
for tag in range(1, 11):
    request = world.Isend(array("d", [0] * 3), (world.rank + 1) % world.size, tag)
    world.Recv(array("d", [0] * 3), MPI.ANY_SOURCE, tag)
    request.Wait()
sys.stdout.write(f"{total[0]}\n")
