"""A child starts from the environment of its family's launch, never from its parent's own."""

import os

import pytest

from support import for_libraries, libraries
from support.steps import spawn


@pytest.fixture
def variable(brood, steps):
    """variable(NAME, OPTIONS) is what the parents hold after MPI_Init, and what a child gets."""

    def run(name, *options, keys=None, meddle="", env=None):
        child = steps(f"getenv={name} init talk disconnect finalize")
        family = steps(meddle, "init", f"getenv={name}", spawn(1, child, keys), "talk disconnect")
        result = brood("run", "--label", *options, *family, "finalize", env=env)
        lines = [line.partition(f": {name}=") for line in result.lines]
        (childs,) = [value for label, _, value in lines if "." in label]
        return {value for label, _, value in lines if "." not in label}, childs

    return run


TWO_HOSTS = ("--host", "node2,node3", "-n", 1)


def test_a_child_gets_the_launchers_environment(variable):
    assert variable("COLOUR", *TWO_HOSTS, env={"COLOUR": "sea green"})[1] == "sea green"


def test_a_child_gets_what_a_flag_exports(variable):
    assert variable("COLOUR", *TWO_HOSTS, "-genv", "COLOUR", "red")[1] == "red"


@pytest.mark.parametrize("name", ["COLOUR", "PSM2_DEVICES", "OMPI_MCA_btl_tcp_links"])
def test_what_a_parent_sets_for_itself_never_reaches_a_child(variable, name):
    parents, childs = variable(name, *TWO_HOSTS, meddle=f"setenv={name}=1")
    assert parents == {"1"}
    assert childs != "1"


def test_the_env_key_sets_a_childs_variable(variable):
    found = variable("COLOUR", *TWO_HOSTS, keys={"env": "COLOUR=blue"}, env={"COLOUR": "red"})
    assert found == ({"red"}, "blue")


def test_a_child_is_told_its_own_size(variable):
    assert variable("OMPI_COMM_WORLD_SIZE", "--host", "node2:2,node3", "-n", 2) == ({"2"}, "1")


@pytest.mark.parametrize("ranks", [1, 2])
def test_psm2_is_not_confined_to_a_world_on_one_host_of_a_wider_universe(variable, ranks):
    found = variable("PSM2_DEVICES", "--host", f"node2:{ranks},node3", "-n", ranks)
    assert found == ({"self,shm,hfi"}, "self,shm,hfi")


def test_psm2_is_left_to_the_library_in_a_universe_of_one_host(variable):
    assert variable("PSM2_DEVICES", "--host", "node2:3", "-n", 2)[1] == "(unset)"


def test_psm2_keeps_the_users_own_setting(variable):
    found = variable("PSM2_DEVICES", *TWO_HOSTS, env={"PSM2_DEVICES": "self,hfi"})
    assert found == ({"self,hfi"}, "self,hfi")


@for_libraries(*libraries.OPEN_MPI)
def test_one_transport_key_serves_a_whole_dvm(start_dvm, steps):
    show = "init getenv=OMPI_MCA_orte_precondition_transports"
    family = steps(show, spawn(1, steps(show, "disconnect finalize")), "disconnect finalize")

    def keys(dvm):
        return {*dvm("run", "-n", 1, *family).lines, *dvm("run", "-n", 1, *family).lines}

    first, second = (keys(start_dvm("--host", "node1,node2", name=name)) for name in "ab")
    assert len(first) == len(second) == 1
    assert first != second


@pytest.mark.parametrize("ranks", [1, 2])
def test_libraries_are_told_to_yield_only_where_ranks_outnumber_cores(cluster, brood, ranks):
    one_core = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    lines = cluster["node1"].run(*one_core, brood.path, "run", "-n", ranks, "env").lines
    settings = {f"{name}={value}" for name, value in libraries.YIELDING.items()}
    assert settings.intersection(lines) == (settings if ranks == 2 else set())
