"""brood in the allocations of a real Slurm."""

import shlex
import signal
import sys
from pathlib import Path

import pytest

from support import for_libraries, libraries, wait_until
from support.process import Result
from support.programs import need_slurm_21
from support.steps import column, spawn

# Slurm gives this four tasks on node2 and one on node3.
UNEVEN = ("--nodelist=node2,node3", "--ntasks=5", "--distribution=plane=4")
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
    need_slurm_21("lets only a step with --overlap share CPUs")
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


def test_every_hosts_daemon_is_in_the_step(allocate, brood):
    report = "squeue --steps --noheader --format=%j,%N | grep ^brood"
    request = ("--nodelist=node[1-3]",)
    assert (
        allocate(request, brood.path, "run", "-n", 1, "sh", "-c", report).out == "brood,node[1-3]\n"
    )


def test_a_rank_of_several_cpus_takes_one_task(allocate, brood):
    request = ("--nodelist=node2,node3", "--ntasks-per-node=2", "--cpus-per-task=2")
    run = (brood.path, "run", "--map-by", "slot:PE=2", "--bind-to", "none", "hostname")
    assert allocate(request, *run).lines == ["node2", "node2", "node3", "node3"]


@pytest.mark.parametrize(
    ("hosts", "name"),
    [
        ("localhost", "USR1"),
        *(("node[2-3]", name) for name in ("USR1", "INT", "HUP", "QUIT", "RTMIN")),
    ],
)
def test_a_signal_from_scancel_reaches_every_rank_once(slurm, brood, hosts, name):
    number = int(signal.Signals[f"SIG{name}"])
    rank = f"""import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [{number}, signal.SIGUSR2])
open("up." + os.environ["BROOD_RANK"], "w").close()
while signal.sigwait([{number}, signal.SIGUSR2]) == {number}:
    print(os.environ["BROOD_RANK"], flush=True)"""
    run = [str(brood.path), "run", "-H", hosts, "-n", "2", sys.executable, "-c", rank]
    script = f"{shlex.join(run)} >out; echo $? >part; mv part status"
    job = slurm.run("sbatch", "--parsable", *UNEVEN, "--wrap", script).out.strip()
    wait_until(lambda: len(list(Path().glob("up.*"))) == 2, "the ranks to start")
    slurm.run("scancel", f"--signal={number}", job)
    wait_until(lambda: len(Path("out").read_text().split()) >= 2, "the signal")
    slurm.run("scancel", "--signal=USR2", job)
    wait_until(Path("status").exists, "the batch job")
    assert sorted(Path("out").read_text().split()) == ["0", "1"]
    assert Path("status").read_text() == "0\n"


def test_ranks_get_what_only_a_step_is_given(allocate, brood):
    assert (
        allocate(UNEVEN, brood.path, "run", "printenv", "TASK_PROLOG_RAN_ON").lines == UNEVEN_HOSTS
    )


def test_the_node_id_is_the_place_in_the_allocation_also_with_only_some_hosts(allocate, brood):
    run = (brood.path, "run", "-H", "node4,node3", "sh", "-c", "echo $(hostname) $SLURM_NODEID")
    assert allocate(("--nodelist=node[2-4]",), *run).lines == ["node3 1", "node4 2"]


@pytest.mark.parametrize("hosts", [None, "node3"])
def test_any_hosts_of_a_heterogeneous_allocation(slurm, brood, hosts):
    request = ("-w", "node1", "-n1", ":", "-w", "node[2-3]", "--ntasks-per-node=2")
    run = (brood.path, "run", *(("-H", hosts) if hosts else ()), "hostname")
    expected = hosts.split(",") if hosts else ["node1", "node2", "node2", "node3", "node3"]
    assert slurm.run("salloc", "--quiet", *request, *run).lines == expected


def test_ranks_see_the_jobs_options_and_not_those_of_the_daemons_step(allocate, brood):
    def options(name):
        kinds = "NTASKS|NPROCS|GPUS=|GPUS_PER|MEM_|CPUS_PER|DISTRIB|EXTERNAL|OVER|JOB_NAME|NNODES"
        return f"env | grep -E '^SLURM_({kinds})' | sort >{name}"

    script = f'{options("job")}; "$0" run -n 1 -H node3 sh -c "$1"'
    request = ("--nodelist=node2,node3", "--gpus=4", "--mem-per-cpu=50")
    allocate(request, "sh", "-ec", script, brood.path, options("rank"))
    assert "SLURM_GPUS=4" in Path("job").read_text()
    assert Path("rank").read_text() == Path("job").read_text()


@pytest.mark.parametrize(
    "setting",
    ["SLURM_LABELIO=1", "SLURM_UNBUFFEREDIO=1", "SLURM_STDOUTMODE=none", "SLURM_GRES=none"],
)
def test_options_for_the_users_own_srun_do_not_reach_the_daemons(slurm, brood, setting):
    request = ("--nodelist=node2", "--gres=gpu:2")
    run = ("env", setting, brood.path, "run", "printenv", "CUDA_VISIBLE_DEVICES")
    assert slurm.run("salloc", "--quiet", *request, *run).out == "0,1\n"


def test_options_for_the_daemons_srun_stay_words(slurm, brood):
    options = ("--mca", "plm_slurm_args", "--job-name='a b;c'")
    run = (brood.path, "run", *options, "squeue", "--steps", "--noheader", "--format=%j")
    assert slurm.run("salloc", "--quiet", *run).out == "a b;c\n"


@pytest.mark.parametrize("allocate", ["sbatch"], indirect=True)
def test_localhost_is_the_batch_host_in_a_persistent_dvm(allocate, brood):
    script = '"$0" start --name a >&2; "$0" run --dvm a -H localhost:1 hostname; "$0" stop'
    assert allocate(UNEVEN, "sh", "-ec", script, brood.path).out == "node2\n"
