"""Each rank writes a column of one HDF5 file, collectively."""
import h5py
import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
with h5py.File("t.h5", "w", driver="mpio", comm=world) as file:
    table = file.create_dataset("d", (1000, world.size), "i8")
    with table.collective:
        table[:, world.rank] = numpy.arange(1000) * (world.rank + 1)
if world.rank == 0:
    print(h5py.File("t.h5")["d"][:].sum(0))
