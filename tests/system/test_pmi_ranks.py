"""The MPICH family: leaving without finalize, a port for PMI, and starts with no launcher."""

import pytest

from support.libraries import for_libraries
from support.steps import HANG, app, column, spawn

FAMILY = for_libraries("mpich4", "mpich5", "mvapich", "impi")


@FAMILY
def test_leaving_without_finalize_ends_a_job_that_waits_for_the_rank(brood, steps):
    result = brood("run", "-H", "node2:2", *steps("init barrier 1:exit=0 barrier"), status=1)
    assert "rank 1 on node2 exited without calling MPI_Finalize" in result.message


@for_libraries("mpich5", "mvapich")
@pytest.mark.parametrize(("hosts", "netmod"), [("node2:2", "ucx"), ("node1,node2", "ofi")])
def test_a_hard_exit_after_finalize_is_no_failure(brood, mpi, hosts, netmod):
    program = mpi.program("mpi_hard_exit")
    result = brood("run", "-H", hosts, program, env={"MPIR_CVAR_CH4_NETMOD": netmod})
    assert "done" in result.lines and result.messages == []


@for_libraries("mpich5", "mvapich", "impi")
def test_a_port_serves_ranks_whose_wrapper_closes_descriptors(brood, mpi):
    wrapper = ("/usr/bin/python3", "-c", "import subprocess as s, sys; exit(s.call(sys.argv[1:]))")
    result = brood("run", "-pmi-port", "-H", "node1:2,node2", *wrapper, mpi.program("mpi_hello"))
    assert column(result, "size") == [3, 3, 3]


@for_libraries("mpich5")
@pytest.mark.parametrize(("soft", "started"), [("1:8", 3), ("8:0:-2,9", 2), ("5:8", 5)])
def test_a_soft_spawn_takes_the_free_slots(brood, steps, soft, started):
    children = app(8, steps("init talk disconnect finalize"), {"soft": soft})
    parent = steps("init", children, "soft-spawn talk disconnect finalize")
    result = brood("run", "-H", "node1:2,node2:2", "-n", 1, *parent)
    assert result.lines == [f"{started} started, {8 - started} left out"]


@for_libraries("mpich5")
@pytest.mark.parametrize("soft", ["3:", "5:8", "4:1"])
def test_a_wrong_soft_key_fails_the_spawn(brood, steps, soft):
    result = brood("run", "-n", 1, *steps("init", spawn(2, ["true"], {"soft": soft}), "finalize"))
    assert result.lines == ["spawn failed"] and "the spawn key soft" in result.message


@pytest.fixture
def singleton(brood, cluster, steps):
    """A program that spawns two children, with brood's mpiexec in its PATH."""
    cluster.env["PATH"] = f"{brood.path.parents[1]}/libexec/brood/bin:{cluster.env['PATH']}"
    child = steps("init report=child talk disconnect finalize")
    return steps("init", spawn(2, child), "report=parent talk disconnect finalize")


@for_libraries("mpich5", "openmpi5")
def test_a_singleton_spawns_into_the_dvm_that_is_named(start_dvm, cluster, mpi, singleton):
    start_dvm("-H", "node2,node3")
    result = cluster["node1"].run(*singleton, env={"BROOD_DVM": "test"})
    assert column(result, "host", "child") == ["node2", "node3"]
    assert column(result, "universe", "child") == [3, 3]
    assert mpi.name == "openmpi5" or column(result, "universe", "parent") == [3]


@for_libraries("mpich5")
@pytest.mark.parametrize(("nodes", "hosts"), [("node[2-3]", 2), ("node[1-3]", 3)])
def test_a_singleton_spawns_into_the_allocation(slurm, singleton, nodes, hosts):
    result = slurm.run("salloc", "-w", nodes, "-n", hosts, *singleton)
    assert column(result, "host", "child") == ["node2", "node3"]
    assert column(result, "universe", "parent") == [3]


@for_libraries("openmpi5")
def test_a_singleton_of_open_mpi_gets_a_dvm_of_its_own(cluster, steps, singleton):
    child = steps("init report=child talk merge talk=merged disconnect disconnect finalize")
    parent = steps("init", spawn(2, child, {"host": "node2"}), "talk merge talk")
    result = cluster["node1"].run(*parent, "disconnect", "disconnect", "finalize")
    assert column(result, "host", "child") == ["node2"] * 2 and "merged heard 3" in result.lines


@for_libraries("openmpi5")
@pytest.mark.parametrize(("parent", "child"), [("raise=9", ""), ("", "abort=3")])
def test_a_singleton_and_its_children_end_together(
    start_dvm, cluster, steps, singleton, parent, child
):
    dvm = start_dvm("-H", "node1,node2")
    command = steps("init", spawn(1, steps("init talk", child, HANG)), "talk", parent, HANG)
    assert cluster["node1"].run(*command, env={"BROOD_DVM": "test"}, status=None).status
    assert dvm("wait", 1, status=None).status == (3 if child else 1)


@for_libraries("mpich5")
def test_a_singleton_that_gets_no_dvm_fails(cluster, singleton):
    result = cluster["node1"].run(*singleton, env={"BROOD_DVM": "none"}, status=None)
    assert result.status and "no DVM named none" in result.err
