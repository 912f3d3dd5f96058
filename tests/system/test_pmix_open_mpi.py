"""What brood sets for Open MPI, and the machines on which that decides whether a job runs."""

import pytest

from support import for_libraries
from support.libraries import OPEN_MPI
from support.steps import column

TRANSPORTS = ("OMPI_MCA_btl", "OMPI_MCA_mtl", "OMPI_MCA_pml", "OMPI_MCA_osc")
A_CARD = "ip link add card type veth peer name other; ip address add 10.9.9.1/24 dev card"
NETWORKS = {
    "a-card-that-is-down": A_CARD,
    "ipv6": f"{A_CARD}; ip address add fd00::9/64 dev card nodad; "
    "ip link set card up; ip link set other up",
}


def transports(result):
    variables = dict(line.split("=", 1) for line in result.lines if "=" in line)
    return {name: variables[name] for name in TRANSPORTS if name in variables}


def test_transports_are_left_to_the_library_unless_asked(brood):
    assert transports(brood("run", "-n", 1, "env")) == {}


def test_no_fabric_never_overrides_the_user(brood):
    found = transports(brood("run", "--no-fabric", "-n", 1, "env", env={"OMPI_MCA_pml": "ucx"}))
    assert found.pop("OMPI_MCA_pml") == "ucx"
    assert len(found) == 3
    assert all(value.startswith("^") for value in found.values())


@for_libraries(*OPEN_MPI)
def test_no_fabric_runs_a_job_across_hosts(brood, mpi):
    unset = dict.fromkeys(mpi.env)
    result = brood("run", "--no-fabric", "-H", "node1:2,node2", mpi.program("mpi_hello"), env=unset)
    assert column(result, "sum") == [3] * 3


@for_libraries(*OPEN_MPI)
@pytest.mark.parametrize("network", NETWORKS)
def test_simulated_hosts_reach_each_other(cluster, brood, mpi, network):
    alone = ["unshare", "--net", "sh", "-ec", f'ip link set lo up; {NETWORKS[network]}; exec "$@"']
    run = [brood.path, "run", "--simulate-hosts", 2, "--map-by", "node", "-n", 2]
    result = cluster["node1"].run(*alone, "sh", *run, mpi.program("mpi_hello"))
    assert column(result, "sum") == [1, 1]
    assert result.err == ""
