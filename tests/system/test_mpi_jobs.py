"""One command line runs the programs of every MPI library, on one host and across hosts."""

import pytest

from support import for_libraries, libraries
from support.steps import column, records

UNEVEN = "node2:3,node3:1,node4:2"


def assert_world(result, hosts, universe):
    """The ranks of mpi_hello stand on `hosts`, and agree about that."""
    size = len(hosts)
    same = {"size": size, "sum": sum(range(size)), "universe": universe, "app": 0, "argument": ""}
    assert records(result) == [
        {"rank": rank, "host": host, "shared": hosts.count(host), **same}
        for rank, host in enumerate(hosts)
    ]


@for_libraries(*libraries.ALL)
def test_a_world_on_one_host(brood, mpi):
    result = brood("run", "-H", "node1:4", "-n", 3, mpi.program("mpi_hello"))
    assert_world(result, ["node1"] * 3, universe=4)


@for_libraries(*libraries.SPAWNING)
@pytest.mark.parametrize("shell", ["on-node", "ssh"])
def test_a_world_on_uneven_hosts_from_a_host_outside_the_list(brood, mpi, shell):
    launcher = brood.over_ssh() if shell == "ssh" else brood
    result = launcher("run", "--host", UNEVEN, mpi.program("mpi_hello"))
    assert_world(result, ["node2"] * 3 + ["node3"] + ["node4"] * 2, universe=6)


@for_libraries(*libraries.SPAWNING)
def test_ranks_dealt_round_the_hosts_know_their_neighbours(brood, mpi):
    result = brood("run", "-H", "node1:3,node2:2", "--map-by", "node", mpi.program("mpi_hello"))
    assert_world(result, ["node1", "node2", "node1", "node2", "node1"], universe=5)


def test_the_universe_counts_hosts_without_a_rank(brood, mpi):
    assert_world(brood("run", "-H", UNEVEN, "-n", 1, mpi.program("mpi_hello")), ["node2"], 6)


def test_usize_sets_the_universe(brood, mpi):
    result = brood("run", "--usize", 17, "-n", 2, mpi.program("mpi_hello"))
    assert column(result, "universe") == [17, 17]


def test_a_world_on_simulated_hosts(brood, mpi):
    result = brood("run", "--simulate-hosts", 3, "-n", 3, "-ppn", 1, mpi.program("mpi_hello"))
    assert column(result, "sum") == [3, 3, 3]


def test_the_mpi_process_may_be_a_grandchild(brood, mpi):
    wrapped = ["sh", "-c", '"$0"; echo done', mpi.program("mpi_hello")]
    result = brood("run", "-H", "node1,node2", *wrapped)
    assert_world(result, ["node1", "node2"], universe=2)
    assert result.lines.count("done") == 2


def test_jobs_that_share_a_dvm_do_not_meet(start_dvm, mpi):
    dvm = start_dvm("--host", "node1:6,node2:6")
    command = ["run", "-n", 4, "--nodes", 2, mpi.program("mpi_hello")]
    for job in [dvm.on(host).start(*command) for host in ("node1", "node2", "node1")]:
        assert_world(job.wait(), ["node1", "node1", "node2", "node2"], universe=12)


def test_a_rank_can_run_an_mpi_job_of_its_own(brood, mpi):
    inner = [brood.path, "run", "-H", "node2,node3", mpi.program("mpi_hello")]
    assert_world(brood("run", "-H", "node2", *inner), ["node2", "node3"], universe=2)


@for_libraries(*libraries.ALL)
def test_a_library_runs_with_its_default_settings(brood, mpi):
    defaults = dict.fromkeys(mpi.env)
    result = brood("run", "-H", "node1:2", mpi.program("mpi_hello"), env=defaults)
    assert_world(result, ["node1"] * 2, universe=2)
