"""Passes objects round a ring, and sums what came through a window and a reduction."""
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
got = world.sendrecv({"r": world.rank}, (world.rank + 1) % world.size)["r"]
window = MPI.Win.Allocate(8, 8, comm=world)
memory = memoryview(window.tomemory()).cast("q")
memory[0] = 0
addend = array("q", [got + 1])  # It must last until the fence.
window.Fence()
window.Accumulate(addend, 0)
window.Fence()
total = world.allreduce(got)
if world.rank == 0:
    print(world.size, total, memory[0], MPI.Query_thread())
window.Free()
