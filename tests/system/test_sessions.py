"""MPI sessions and process sets."""

from support.libraries import for_libraries
from support.steps import column

RUN = ("run", "-H", "node1:2,node2:2")
BOTH = for_libraries("openmpi5", "mpich5")


@BOTH
def test_communicators_come_from_the_standard_sets(brood, mpi):
    result = brood(*RUN, mpi.program("mpi_sessions"), "sum", "mpi://WORLD", "mpi://SELF")
    assert column(result, "sum", "mpi://WORLD") == [4] * 4
    assert column(result, "sum", "mpi://SELF") == [1] * 4


@BOTH
def test_an_intercommunicator_comes_from_two_groups(brood, mpi):
    result = brood(*RUN, "-n", 3, mpi.program("mpi_sessions"), "halves")
    assert column(result, "sum", "even") == [1, 1] and column(result, "sum", "odd") == [2]


# MPICH makes such a communicator out of its own world, and crashes on a process of another.
@for_libraries("openmpi5")
def test_a_group_spans_a_parent_and_its_children(brood, mpi):
    result = brood(*RUN, "-n", 1, mpi.program("mpi_sessions"), "family")
    assert column(result, "sum", "family") == [3] * 3


@for_libraries("openmpi5")
def test_named_sets_span_programs_and_hosts(brood, mpi):
    program = ("-n", 1, mpi.program("mpi_sessions"), "sum", "ocean", "air")
    ocean, air = ("--pset", "ocean", *program), ("--pset", "air", *program)
    result = brood(*RUN, *ocean, ":", *air, ":", *program, ":", *ocean)
    assert column(result, "sum", "ocean") == [2, 2] and column(result, "sum", "air") == [1]


@for_libraries("openmpi5")
def test_a_job_sees_only_the_sets_of_its_family(start_dvm, mpi):
    dvm = start_dvm("-H", "node1:2")
    other = dvm.start("run", "-n", 1, "--pset", "other", "sh", "-c", "echo up; cat")
    other.wait_for("up")
    for name in ("first", "second"):
        result = dvm("run", "-n", 1, "--pset", name, mpi.program("mpi_sessions"), "list")
        assert [line for line in result.lines if "://" not in line] == [f"set {name}"]
