"""Nothing outlives its job, whoever is killed and whenever."""

import contextlib
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import for_libraries, libraries, wait_until
from support.faults import STUBBORN, daemon_on, parent_of, pids_of, script, up_until
from support.steps import HANG

SEED = int(os.environ.get("BROOD_TEST_SEED", "1"))
ROUNDS = int(os.environ.get("BROOD_TEST_ROUNDS", "1"))
RUN = ("run", "--host", "node1:2,node2:2,node3:2", "--grace", 0.05)
RANKS = 6


@pytest.fixture(params=["on-node", "ssh", "srun"])
def launcher(request, brood):
    """brood, starting its daemons in each of the three ways."""
    if request.param != "srun":
        return brood.with_env(BROOD_RSH=request.param)
    slurm = request.getfixturevalue("slurm")
    granted = slurm.run("salloc", "--no-shell", "--nodelist=node[1-3]", "--ntasks-per-node=2")
    job = granted.err.split()[-1]
    return brood.with_env(
        SLURM_JOB_ID=job, SLURM_JOB_NODELIST="node[1-3]", SLURM_TASKS_PER_NODE="2(x3)"
    )


def sweep(launcher, strike, moments, *options):
    """Calls strike(job) on a job that is fully up, and then at random moments of its start."""
    began = time.monotonic()
    job = launcher.start(*RUN, *STUBBORN)
    job.wait_for("up", count=RANKS)
    start_up = time.monotonic() - began
    choices = random.Random(SEED)
    for left in reversed(range(moments * ROUNDS + 1)):
        strike(job)
        assert job.wait(status=None).status != 0
        launcher.cluster.assert_clean()
        if left:
            job = launcher.start(*RUN, *options, *STUBBORN)
            time.sleep(start_up * choices.random() ** 2)


def test_a_signal_to_the_launcher_or_its_group(launcher):
    numbers = (signal.SIGKILL, signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    strikes = [(send, number) for send in (os.kill, os.killpg) for number in numbers]

    def strike(job):
        strikes.append(strikes.pop(0))
        send, number = strikes[-1]
        send(job.pid, number)

    sweep(launcher, strike, len(strikes))


@pytest.mark.parametrize("victim", ["head", "daemon", "keeper"])
def test_killing_a_daemon_or_its_keeper(launcher, cluster, victim):
    def strike(job):
        if victim == "head":
            children = Path(f"/proc/{job.pid}/task/{job.pid}/children")
            pid = int(wait_until(children.read_text, "the head").split()[0])
        else:
            pid = wait_until(lambda: daemon_on(cluster["node2"]), "the daemon")
        os.kill(parent_of(pid) if victim == "keeper" else pid, signal.SIGKILL)

    # Under srun, nothing tells of a daemon that dies before it has called back.
    sweep(launcher, strike, 2, "--start-timeout", 3)


def test_a_job_that_succeeds_takes_its_orphans_along(launcher, cluster):
    hide = "trap '' TERM; setsid sleep 1000 & env -i sleep 1000 >/dev/null 2>&1 & echo up"
    assert launcher(*RUN, "--grace", 0.1, "sh", "-c", hide).lines == ["up"] * RANKS
    assert pids_of(cluster, "sleep 1000") == []


def test_an_orphan_in_another_group_of_users_is_found(brood, cluster):
    leave = "setpriv --regid=4242 --clear-groups sh -c 'sleep 1000 >/dev/null 2>&1 &'"
    without_privilege = ("setpriv", "--bounding-set=-sys_resource")
    cluster["node1"].run(*without_privilege, brood.path, "run", "-n", 1, "sh", "-c", leave)
    assert cluster.leftovers() == []


def test_an_orphan_that_keeps_writing_does_not_keep_the_job(brood):
    result = brood("run", "-n", 1, "sh", "-c", "setsid yes &", stdout=subprocess.DEVNULL)
    assert "sent TERM" in result.message and "yes" in result.message


def test_an_orphan_that_keeps_forking_is_caught(brood, cluster):
    hop = script("hop", '"$0" &')
    brood("run", "-n", 2, "--grace", 0.1, "sh", "-c", f"setsid {hop} >/dev/null 2>&1; sleep 0.1")
    assert cluster.leftovers() == []


@pytest.mark.parametrize("end", ["exit", "kill", "owner killed"])
def test_a_shared_dvm_kills_only_the_orphans_of_the_job_that_ended(start_dvm, cluster, end):
    dvm = start_dvm("--host", "node[1-2]:2")

    def start(seconds, marker):
        hide = f"env -i setsid sh -c 'trap \"\" TERM; sleep {seconds} &' >/dev/null 2>&1"
        options = ("-n", 2, "--nodes", 2, "--grace", 0.1)
        job = dvm.start("run", *options, "sh", "-c", f'{hide}; exec "$@"', "sh", *up_until(marker))
        wait_until(lambda: len(pids_of(cluster, f"sleep {seconds}")) == 2, "the orphans")
        return job

    bystander, job = start(1001, "later"), start(1002, "go")
    if end == "exit":
        Path("go").touch()
    elif end == "kill":
        dvm("kill", 2)
    else:
        job.signal(signal.SIGKILL)
    dvm("wait", 2, status=0 if end == "exit" else 143)
    assert pids_of(cluster, "sleep 1002") == [] and len(pids_of(cluster, "sleep 1001")) == 2
    Path("later").touch()
    bystander.wait()
    assert pids_of(cluster, "sleep 1001") == []


def test_what_the_calling_shell_has_started_is_spared(brood, cluster):
    line = f"sleep 1001 >/dev/null 2>&1 & exec {brood.path} run -n 1 sh -c 'kill -KILL $PPID'"
    cluster["node1"].run("sh", "-c", line, status=125)
    [spared] = pids_of(cluster, "sleep 1001")
    os.kill(spared, signal.SIGKILL)


@pytest.mark.parametrize("victim", ["launcher", "head"])
def test_a_remote_shell_that_hangs_is_ended_with_all_it_has_started(brood, cluster, victim):
    job = brood.start("run", "--rsh", script("rsh", "sleep 1000; true"), "-H", "node2", "true")
    wait_until(lambda: pids_of(cluster, "sleep 1000"), "the remote shell")
    os.kill(job.pid if victim == "launcher" else daemon_on(cluster["node1"]), signal.SIGKILL)
    job.wait(status=None)


def test_interrupting_start_leaves_no_dvm(brood, cluster):
    rsh = script("rsh", '[ "$1" = node3 ] && exec sleep 1000; exec on-node "$@"')
    job = brood.start("start", "--rsh", rsh, "-H", "node[1-3]")
    wait_until(lambda: daemon_on(cluster["node2"]) and pids_of(cluster, "sleep 1000"), "the start")
    job.signal(signal.SIGINT)
    job.wait(status=-signal.SIGINT)


@for_libraries(*libraries.MAIN)
@pytest.mark.parametrize("victim", ["head", "daemon", "keeper"])
def test_a_killed_daemon_leaves_no_shared_memory(brood, cluster, steps, victim):
    job = brood.start("run", "--host", "node1:2,node2:2", *steps("init barrier say=up", HANG))
    job.wait_for("up", count=4)
    pid = daemon_on(cluster["node1" if victim == "head" else "node2"])
    os.kill(parent_of(pid) if victim == "keeper" else pid, signal.SIGKILL)
    job.wait(status=125)


@for_libraries(*libraries.MAIN)
def test_a_kill_during_mpi_init_leaves_no_shared_memory(brood, cluster, steps):
    run = ("run", "--host", "node1:2,node2:2")
    began = time.monotonic()
    brood(*run, *steps("init finalize"))
    whole = time.monotonic() - began
    choices = random.Random(SEED)
    for _ in range(3 * ROUNDS):
        job = brood.start(*run, *steps("init", HANG))
        time.sleep(choices.uniform(0.2, 1) * whole)
        with contextlib.suppress(ProcessLookupError):
            job.signal(signal.SIGKILL)
        job.wait(status=None)
        cluster.assert_clean()
