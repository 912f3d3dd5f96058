"""Whether rate, memory and descriptors stay flat over a long life."""

import subprocess
from pathlib import Path

from bed import (
    BROOD,
    ENVIRONMENT,
    MPICH_5,
    OPEN_MPI_4,
    OPEN_MPI_5,
    Library,
    daemons,
    dvm,
    pmix_helpers,
    usage,
)
from race import time_once


def bench_jobs() -> None:
    step = 10_000
    Path("jobs").write_text("echo done\n" * step)
    with dvm("--host node1:2,node2:2"):
        head, other = daemons()
        for jobs in range(step, 10 * step + 1, step):
            rate = step * 1000 / time_once(f"{BROOD} batch --dvm default jobs")
            print(
                f"After {jobs:,} jobs: {rate:.0f} a second; "
                f"the head {usage([head])}; the other daemon {usage([other])}",
                flush=True,
            )


def spawn_rounds(library: Library, rounds: int) -> None:
    limit = "ulimit -n 128;"
    job = f"{BROOD} run --dvm default -n 1 {library.program('spawner')} {rounds} 1"
    command = ["bash", "-c", f"{limit} {library.no_probing} {job}"]
    with (
        dvm("--host node1:1,node2:1", prefix=limit),
        subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as manager,
    ):
        assert manager.stdout
        for line in manager.stdout:
            helpers = f"; PMIx helpers {usage(pmix_helpers())}" if pmix_helpers() else ""
            print(
                f"{library.title}, {line.strip()}; daemons {usage(daemons())}{helpers}", flush=True
            )
        if manager.wait():
            raise RuntimeError(f"the manager failed with {manager.returncode}")


def bench_spawns_open_mpi_4() -> None:
    spawn_rounds(OPEN_MPI_4, 1000)


def bench_spawns_open_mpi_5() -> None:
    spawn_rounds(OPEN_MPI_5, 1000)


def bench_spawns_mpich_5() -> None:
    spawn_rounds(MPICH_5, 1000)
