"""mpi4py moves and reduces the GPU arrays of a library: mpirun -n 2 python3 arrays.py cupy|torch"""
import importlib
import sys

from mpi4py import MPI

library = importlib.import_module(sys.argv[1])
world = MPI.COMM_WORLD
left, right = (world.rank - 1) % world.size, (world.rank + 1) % world.size


def ready_array(count, first):
    """MPI does not wait for the program's streams, so the array is finished here."""
    if sys.argv[1] == "torch":
        array = library.arange(first, first + count, dtype=library.float64, device="cuda")
        library.cuda.synchronize()
    else:
        array = library.arange(first, first + count, dtype=library.float64)
        library.cuda.Device().synchronize()
    return array


for count in (1, 1000, 1 << 22):
    mine, got = ready_array(count, world.rank), ready_array(count, -count)
    world.Sendrecv(mine, right, recvbuf=got, source=left)
    assert bool((got == ready_array(count, left)).all())
    world.Allreduce(mine, got)
    assert bool((got == ready_array(count, 0) * world.size + sum(range(world.size))).all())
    world.Bcast(mine, root=world.size - 1)
    assert bool((mine == ready_array(count, world.size - 1)).all())
