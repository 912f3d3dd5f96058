"""See mpi_lines.c."""

import signal
import sys
import time

task = sys.argv[1]
print("before")

from mpi4py.MPI import COMM_WORLD  # noqa: E402 (this calls MPI_Init)

rank = COMM_WORLD.rank
print("after")
COMM_WORLD.Barrier()
if rank == 1 and task == "abort":
    COMM_WORLD.Abort(3)
if rank == 1 and task != "rows":
    signal.raise_signal(signal.SIGKILL if task == "kill" else signal.SIGSEGV)
for row in range(20 if task == "rows" else 0):
    print(rank, row, "0" * 900, sep=",")
    if row == 9:
        time.sleep(1.2)
COMM_WORLD.Barrier()
