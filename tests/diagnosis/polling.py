"""Rank 0 polls, and the others wait beside an idle thread. With an argument, rank 0 sends now and then."""
import ctypes
import sys
import threading
import time

WORLD, BYTE, THREAD_MULTIPLE = ctypes.c_void_p(0x101), ctypes.c_void_p(0x247), 4096
mpi = ctypes.CDLL(sys.argv[1])
rank, answer = ctypes.c_int(), ctypes.c_int()


def poll(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        mpi.MPI_Iprobe(1, 0, WORLD, ctypes.byref(answer), None)  # at: poll


def wait():
    mpi.MPI_Recv(None, 0, BYTE, 0, 7, WORLD, None)  # at: wait


mpi.MPI_Init_thread(None, None, THREAD_MULTIPLE, ctypes.byref(answer))
mpi.MPI_Comm_rank(WORLD, ctypes.byref(rank))
threading.Thread(target=threading.Event().wait, daemon=True).start()
for _ in range(8):
    if rank.value != 0:
        wait()
        continue
    poll(0.4 if sys.argv[2:] else 60)
    for other in (1, 2):
        mpi.MPI_Send(None, 0, BYTE, other, 7, WORLD)
mpi.MPI_Finalize()
