"""The Rmpi and mpi4py examples, unmodified, on two hosts: by ssh and in a Slurm allocation."""

import re
from pathlib import Path

import pytest

from support import for_libraries


@pytest.fixture(params=["ssh", "salloc"])
def run_manager(request, brood):
    """Runs one rank in a universe of three slots on node2 and one on node3."""
    if request.param == "ssh":
        return lambda *command: brood.over_ssh()("run", "-H", "node2:3,node3", "-n", 1, *command)
    allocation = ("salloc", "--quiet", "--nodelist=node2,node3", "--ntasks=4")
    slurm = request.getfixturevalue("slurm")
    return lambda *command: slurm.run(*allocation, brood.path, "run", "-n", 1, *command)


def test_mpi4py_fills_the_universe_with_a_pool(run_manager, mpi, examples):
    workers = ["worker on node2", "worker on node2", "worker on node3"]
    assert run_manager(mpi.python, "pool.py").lines == ["9592 primes below 100000", *workers]


@for_libraries("openmpi4")
def test_rmpi_spawns_a_worker_for_every_slot(run_manager, examples):
    result = run_manager("Rscript", "workers.R")
    workers = re.findall(r"^worker (\d) on (\w+)$", result.out, re.MULTILINE)
    assert [number for number, _ in workers] == ["1", "2", "3", "4"]
    assert {host for _, host in workers} == {"node2", "node3"}
    assert not list(Path().glob("*.log"))
