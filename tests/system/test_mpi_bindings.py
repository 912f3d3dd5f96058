"""The Rmpi and mpi4py examples, unmodified, on two hosts: by ssh and in a Slurm allocation."""

import re
from pathlib import Path

import pytest

from support import for_libraries
from support.libraries import OPEN_MPI
from support.steps import spawn


@pytest.fixture(params=["ssh", "salloc"])
def run_manager(request, brood):
    """Runs one rank in a universe of two slots on each of node2 and node3."""
    if request.param == "ssh":
        return lambda *command: brood.over_ssh()("run", "-H", "node[2-3]:2", "-n", 1, *command)
    allocation = ("salloc", "--quiet", "--nodelist=node2,node3", "--ntasks-per-node=2")
    slurm = request.getfixturevalue("slurm")
    return lambda *command: slurm.run(*allocation, brood.path, "run", "-n", 1, *command)


def test_mpi4py_fills_the_universe_with_a_pool(run_manager, mpi, examples):
    mpi.need_pool()
    workers = ["worker on node2", "worker on node3", "worker on node3"]
    assert run_manager(mpi.python, "pool.py").lines == ["9592 primes below 100000", *workers]


@pytest.fixture
def plain_settings(cluster, mpi):
    """Takes back the variables of support/libraries.py."""
    for name in mpi.env:
        del cluster.env[name]


@for_libraries(*OPEN_MPI)
def test_rmpi_spawns_a_worker_for_every_slot(run_manager, mpi, examples, plain_settings):
    result = run_manager(mpi.rscript, "workers.R")
    workers = re.findall(r"^worker (\d) on (\w+)$", result.out, re.MULTILINE)
    assert [number for number, _ in workers] == ["1", "2", "3", "4"]
    assert {host for _, host in workers} == {"node2", "node3"}
    assert not list(Path().glob("*.log"))


@for_libraries(*OPEN_MPI)
def test_the_manager_example_needs_no_setting(brood, examples, plain_settings):
    result = brood.over_ssh()("run", "-H", "node2:2,node3:2", "-n", 1, "./manager")
    assert ("manager: pi is 3.141592654" in result.lines, result.err) == (True, "")


@for_libraries("openmpi5")
def test_rmpi_ends_well_in_a_persistent_dvm(start_dvm, mpi, examples):
    dvm = start_dvm("-H", "node2:2,node3:2")
    assert "worker 4 on" in dvm("run", "-n", 1, mpi.rscript, "workers.R").out


@for_libraries("openmpi5")
@pytest.mark.parametrize(
    ("ranks", "own", "expected"), [(1, None, "0"), (1, 9, "9"), (2, None, "(unset)")]
)
def test_only_a_lone_managers_family_loses_han(brood, steps, ranks, own, expected):
    name = "OMPI_MCA_coll_han_priority"
    child = steps(f"init getenv={name} disconnect finalize")
    family = steps(f"init getenv={name}", spawn(1, child), "disconnect finalize")
    result = brood("run", "-H", "node2:2,node3", "-n", ranks, *family, env={name: own})
    assert result.lines == [f"{name}={expected}"] * (ranks + 1)


@for_libraries("openmpi5")
def test_a_lone_server_shares_collectives_with_a_larger_client(start_dvm, steps):
    dvm = start_dvm("-H", "node1:2,node2:2")
    merged = "merge talk=all disconnect disconnect finalize"
    server = dvm.start("run", "-n", 1, *steps("init publish=s say=up accept", merged))
    server.wait_for("up")
    dvm("run", "-n", 3, *steps("init lookup=s connect", merged))
    assert "all heard 4" in server.wait().out
