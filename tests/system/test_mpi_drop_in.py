"""brood in the place of mpiexec: several programs in one world, CMake's tests and hpcc."""

import shutil
from pathlib import Path

import pytest

from support import REPOSITORY, for_libraries
from support.steps import column, records, spawn

SPELLINGS = {
    "colons": "-n 1 ./first a : -n 3 ./second b",
    "configfile": "-configfile groups",
    "app": "--app groups",
    "multi-prog": "--multi-prog tasks.conf",
}


@pytest.fixture
def two_programs(mpi):
    for name in ("first", "second"):
        Path(name).symlink_to(mpi.program("mpi_hello"))
    Path("groups").write_text("# two groups\n-n 1 ./first a\n-n 3 \\\n  ./second b\n")
    Path("tasks.conf").write_text("0 ./first a\n1-3 ./second b\n")


def seen(result, *fields):
    return [tuple(record[field] for field in fields) for record in records(result)]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_two_programs_make_one_world(brood, two_programs, spelling):
    result = brood("run", "--host", "node2:2,node3:2", *SPELLINGS[spelling].split())
    assert seen(result, "host", "app", "argument", "sum") == [
        ("node2", 0, "a", 6),
        ("node2", 1, "b", 6),
        ("node3", 1, "b", 6),
        ("node3", 1, "b", 6),
    ]


def test_the_ranks_of_one_program_need_not_be_neighbours(brood, two_programs):
    Path("tasks.conf").write_text("1,3 ./second %o\n* ./first %t\n")
    result = brood("run", "--host", "node2:2,node3:2", "--multi-prog", "tasks.conf")
    assert seen(result, "app", "argument") == [(1, 0), (0, 0), (1, 2), (0, 1)]


def test_the_pipeline_example(brood, examples):
    result = brood("run", "--host", "node1,node2:3", "-n", 4, "--multi-prog", "pipeline.conf")
    assert result.out == "rank 1 sent 1\nrank 2 sent 4\nrank 3 sent 9\n"


@for_libraries("openmpi4", "mpich5")
@pytest.mark.parametrize(
    ("key", "value", "count", "expected"),
    [
        ("add-hostfile", "hosts", 2, ["node4", "node4"]),
        ("add-host", "node4:2", 3, ["node4", "node4", "node1"]),
    ],
)
def test_a_spawn_uses_the_hosts_that_it_adds(brood, steps, key, value, count, expected):
    Path("hosts").write_text("node4 slots=2\n")
    child = steps("init report=child disconnect finalize")
    parent = steps("init", spawn(count, child, {key: value}), "disconnect finalize")
    assert column(brood("run", "-H", "node1:4", "-n", 1, *parent), "host", "child") == expected


@for_libraries("openmpi4", "openmpi5", "mpich4", "mpich5")
def test_multi_prog_works_under_a_librarys_own_launcher(cluster, brood, mpi, two_programs):
    result = cluster["node1"].run(*mpi.launcher, "-n", 4, brood.path, "multi-prog", "tasks.conf")
    assert seen(result, "argument", "sum") == [("a", 6), ("b", 6), ("b", 6), ("b", 6)]
    cluster["node1"].crash()  # what other launchers leave behind is not brood's concern


@for_libraries("openmpi4", "mpich4")
def test_ctest_runs_the_tests_of_a_findmpi_project_eight_at_a_time(cluster, brood, mpi):
    Path("mpiexec").symlink_to(brood.path)
    settings = [f"-DMPIEXEC_EXECUTABLE={Path.cwd()}/mpiexec", f"-DMPI_C_COMPILER={mpi.compiler[0]}"]
    cmake, ctest, node1 = shutil.which("cmake"), shutil.which("ctest"), cluster["node1"]
    node1.run(cmake, "-S", REPOSITORY / "tests/system/find_mpi_project", "-B", ".", *settings)
    node1.run(cmake, "--build", ".")
    assert "0 tests failed out of 16" in node1.run(ctest, "-j8", "--output-on-failure").out


@for_libraries("openmpi4")
def test_hpcc_runs_across_hosts(brood, mpi):
    if not shutil.which("hpcc"):
        pytest.skip("hpcc is not installed")
    # One value a line: a matrix of 200 in blocks of 40 on a grid of 1 x 2, then HPL's tuning.
    values = "- - HPL.out 8 1 200 1 40 0 1 1 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 - 0 0 0 0"
    Path("hpccinf.txt").write_text(values.replace(" ", "\n") + "\n")
    assert brood("run", "--host", "node2,node3", "hpcc", timeout=180).err == ""
    summary = Path("hpccoutf.txt").read_text()
    assert "Success=1" in summary and "CommWorldProcs=2" in summary
