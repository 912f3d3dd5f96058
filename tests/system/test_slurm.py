"""brood in the allocations of a real Slurm."""

import shlex
from pathlib import Path

import pytest

from support import for_libraries, libraries, wait_until
from support.process import Result
from support.steps import column, spawn

# Slurm gives this four tasks on node2 and one on node3.
UNEVEN = ("--nodelist=node2,node3", "--ntasks=5")
UNEVEN_HOSTS = ["node2"] * 4 + ["node3"]


@pytest.fixture(params=["salloc", "sbatch"])
def allocate(request, slurm):
    """allocate(REQUEST, COMMAND...) runs the command in an allocation, and returns its Result."""

    def salloc(options, *command, status=0):
        return slurm.run("salloc", "--quiet", *options, *command, status=status)

    def sbatch(options, *command, status=0):
        # `sbatch --wait` would look at the queue only every two seconds.
        script = f"{shlex.join(map(str, command))} >out 2>err; echo $? >part; mv part status"
        slurm.run("sbatch", *options, "--wrap", script)
        wait_until(Path("status").exists, "the batch job")
        outputs = Path("out").read_bytes(), Path("err").read_bytes()
        result = Result([script], int(Path("status").read_text()), *outputs)
        assert result.status == status, result
        return result

    return salloc if request.param == "salloc" else sbatch


def test_ranks_fill_an_uneven_allocation(allocate, brood):
    result = allocate(UNEVEN, brood.path, "run", "hostname")
    assert (result.lines, result.err) == (UNEVEN_HOSTS, "")


def test_slots_are_tasks_and_not_cpus(allocate, brood):
    request = ("--nodelist=node2,node4", "--ntasks=3", "--cpus-per-task=2")
    assert allocate(request, brood.path, "run", "hostname").lines == ["node2", "node2", "node4"]


def test_daemons_start_through_one_srun(allocate, brood):
    report = "squeue --steps --noheader --format=%i | grep -c ^$SLURM_JOB_ID.[0-9]"
    result = allocate(("--nodes=4",), brood.path, "run", "sh", "-c", report)
    assert result.lines == ["1"] * 4


def test_ranks_see_what_slurm_sets_for_their_own_host(allocate, brood):
    result = allocate(UNEVEN, brood.path, "run", "printenv", "SLURMD_NODENAME")
    assert result.lines == UNEVEN_HOSTS


def test_a_failure_sets_the_status(allocate, brood):
    result = allocate(UNEVEN, brood.path, "run", "sh", "-c", "exit $((BROOD_RANK / 4))", status=1)
    assert len(result.messages) == 1 and "node3" in result.messages[0]


def test_a_persistent_dvm_leaves_room_for_srun(allocate, brood):
    script = '"$0" start --name a >&2; srun hostname; "$0" run --dvm a hostname; "$0" stop'
    assert allocate(UNEVEN, "sh", "-ec", script, brood.path).lines == sorted(UNEVEN_HOSTS * 2)


def test_cancelling_the_allocation_leaves_nothing(slurm, cluster, brood):
    script = f"{brood.path} run sh -c 'setsid sleep 1000 & touch up.$BROOD_RANK; wait'"
    job = slurm.run("sbatch", "--parsable", *UNEVEN, "--wrap", script).out.strip()
    wait_until(lambda: len(list(Path().glob("up.*"))) == 5, "the ranks to start")
    slurm.run("scancel", job)
    cluster.assert_clean(timeout=20)


@for_libraries(*libraries.SPAWNING)
def test_a_manager_spawns_over_the_allocation(allocate, brood, steps):
    child = steps("init report=child talk disconnect finalize")
    family = steps("init", spawn(4, child), "talk disconnect finalize")
    result = allocate(UNEVEN, brood.path, "run", "-n", 1, *family)
    assert column(result, "host", "child") == UNEVEN_HOSTS[1:]
    assert column(result, "universe", "child") == [5] * 4


@for_libraries(*libraries.SPAWNING)
def test_a_world_that_is_not_laid_out_as_slurm_would(allocate, brood, mpi):
    result = allocate(UNEVEN, brood.path, "run", "-n", 2, "--nodes", 2, mpi.program("mpi_hello"))
    assert column(result, "host") == ["node2", "node3"]
    assert column(result, "shared") == [1, 1]


def test_multi_prog_works_under_srun(allocate, brood):
    Path("tasks.conf").write_text("0 echo first\n* sh -c 'echo $0 $(hostname)' %t\n")
    result = allocate(UNEVEN, "srun", brood.path, "multi-prog", "tasks.conf")
    assert result.lines == ["1 node2", "2 node2", "3 node2", "4 node3", "first"]
