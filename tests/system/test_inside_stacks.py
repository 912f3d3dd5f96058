"""`stacks`, and the stacks of a timeout."""

import os
import re
import resource
import shutil
import signal
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import pytest

from support import for_libraries, libraries, wait_until
from support.faults import state_of
from support.scripts import sh, spawn

RUN = ("run", "--host", "node1:1,node2:2,node3:1", "--grace", 0)
ASLEEP = sh("echo up", "exec sleep 1000")


def await_stacks(brood, pattern, *words):
    """A rank may not have reached its call yet."""
    shown = []

    def matches():
        shown[:] = [brood("stacks", *words).out]
        return re.fullmatch(pattern, shown[0], re.S)

    wait_until(matches, lambda: f"{pattern} in\n{shown[0]}")


def deadlock(*frames):
    """The stack of rank 2, and then that of the others."""
    return (
        r"job 1, rank 2 on node2:\n    MPI_Recv in \S+\n"
        + "".join(f"    {frame}\n" for frame in frames)
        + r"job 1, ranks 0-1,3 on node\[1-3\]:\n    MPI_Barrier in \S+\n(    [^\n]+\n){1,2}"
    )


def end(job):
    assert job.popen.poll() is None
    job.popen.terminate()
    job.wait(status=None)


def check(brood, command, pattern):
    job = brood.start(*RUN, *command)
    job.wait_for("up", count=4)
    await_stacks(brood.on("node3"), pattern)
    end(job)


@for_libraries(*libraries.MAIN, "impi")
def test_the_rank_that_is_elsewhere_comes_first(brood, mpi):
    frames = ("receive_halo at deadlock.c:13", "main at deadlock.c:24")
    check(brood, [mpi.program("examples/deadlock")], deadlock(*frames))


@for_libraries("openmpi4")
def test_an_ordinary_user_sees_inlined_functions_behind_a_wrapper(stranger, mpi):
    program = replace(mpi, flags=("-O2", "-no-pie")).program("examples/deadlock")
    frames = ("receive_halo at deadlock.c:13", "main at deadlock.c:24")
    job = stranger.start("run", "-n", 4, *sh(f"timeout 1000 {program}", "true"))
    job.wait_for("up", count=4)
    await_stacks(stranger, re.sub(r" on node.*?:", " on node1:", deadlock(*frames)))
    end(job)


@for_libraries("openmpi4")
@pytest.mark.parametrize(
    ("flags", "frames"),
    [
        (("-g",), ("grid::Halo::receive at mpi_deadlock.cpp:13", "main at mpi_deadlock.cpp:26")),
        ((), ("grid::Halo::receive in mpi_deadlock", "main in mpi_deadlock")),
    ],
)
def test_names_of_cpp_are_short(brood, mpi, flags, frames):
    check(brood, [replace(mpi, flags=flags).program("mpi_deadlock.cpp")], deadlock(*frames))


@for_libraries("openmpi4", "mpich5")
def test_fortran_has_its_own_names(brood, mpi, tmp_path):
    program = replace(mpi, flags=(*mpi.flags, "-g", f"-J{tmp_path}")).program("mpi_deadlock.f90")
    frames = (
        "grid::receive_halo at mpi_deadlock.f90:9",
        "solver at mpi_deadlock.f90:21",
        r"main at mpi_deadlock.f90:\d+",
    )
    check(brood, [program], deadlock(*frames))


def test_a_timeout_shows_the_stacks(brood, program):
    command = ("--stdin", "all", "--timeout", 1, program("count_signals"))
    result = brood(*RUN, *command, stdin=subprocess.PIPE, status=124)
    assert re.fullmatch(
        r"brood: job 1 timed out after 1 s\njob 1, ranks 0-3 on node\[1-3\]:\n"
        r"    \w*epoll_pwait in libc\S+\n    main at count_signals.c:27\n",
        result.err,
    )


def test_a_rank_loses_no_signal_and_no_call_fails(brood, program):
    shutil.copy(program("count_signals"), "counter")
    job = brood.start("run", "-n", 1, "./counter", stdin=subprocess.PIPE)
    job.wait_for("up")
    Path("counter").unlink()  # as by a new build
    await_stacks(brood, r".*main at count_signals.c:27\n")
    (rank,) = brood.json("ps", "--ranks")
    sent = 0
    for _ in range(10):
        readers = [brood.start("stacks") for _ in range(2)]
        while not all(reader.ended() for reader in readers) and sent < 20_000:
            os.kill(rank["pid"], signal.SIGRTMIN)
            sent += 1
            time.sleep(0.0001)
        assert all("main at" in reader.wait().out for reader in readers)
    job.popen.stdin.close()
    assert job.wait().out == f"up\n{sent} signals, 0 failures\n"


def test_a_stopped_rank_stays_so_and_a_traced_one_is_named(brood, cluster):
    job = brood.start(*RUN, *ASLEEP)
    job.wait_for("up", count=4)
    await_stacks(brood, r"job 1, ranks 0-3 on [^\n]+\n    \w*sleep in .*")
    pids = [rank["pid"] for rank in brood.json("ps", "--ranks")]
    brood("kill", "-s", "STOP", "1.0")
    wait_until(lambda: state_of(pids[0]) == "T", "the stop")
    seize = f"import ctypes; print(ctypes.CDLL(None).ptrace(0x4206, {pids[3]}, 0, 0)); input()"
    words = ("run", "--overlap", "-H", "node3", "-n", 1, "/usr/bin/python3", "-uc", seize)
    debugger = brood.start(*words, stdin=subprocess.PIPE)
    debugger.wait_for("0")
    held = r"job 1, rank 3 on node3:\n    \(no stack: a debugger holds it[^\n]+\n"
    await_stacks(brood, held + r"job 1, ranks 0-2 .*", 1)
    wait_until(lambda: state_of(pids[0]) == "T", "the rank to be stopped again")
    debugger.popen.stdin.write(b"\n")
    debugger.popen.stdin.close()
    debugger.wait()
    end(job)


def test_a_rank_that_cannot_be_stopped_runs_on_afterwards(brood):
    """posix_spawn() waits uninterruptibly while its child opens the FIFO."""
    os.mkfifo("fifo")
    action = "(os.POSIX_SPAWN_OPEN, 0, 'fifo', os.O_RDONLY, 0)"
    code = "import os; print('up'); "
    code += f"os.posix_spawn('/bin/true', ['true'], {{}}, file_actions=[{action}])"
    job = brood.start("run", "-n", 1, "/usr/bin/python3", "-uc", code)
    job.wait_for("up")
    await_stacks(brood, r"job 1, rank 0 on node1:\n    \(no stack: it waits inside the kernel.*")
    Path("fifo").write_text("")
    job.wait()


def test_a_family_is_shown_through_a_deep_tree(brood, start_dvm):
    dvm = start_dvm("--host", "node[1-5]:2", using=brood.with_env(BROOD_FAN_OUT="2"))
    assert dvm("stacks", status=1).message == "brood: no rank runs"
    dvm("submit", "-n", 1, "sleep", 1000)
    dvm("submit", "-n", 1, *sh(spawn("exec sleep 1000", count=8), "exec sleep 1000"))
    frames = r"(    [^\n]+\n)+"
    dvm.wait_for_job(3)
    family = rf"job 2, rank 0 on node1:\n{frames}job 3, ranks 0-7 on node\[2-5\]:\n{frames}"
    await_stacks(dvm.on("node5"), family, 2)
    dvm("kill", 1)
    dvm("wait", 1, status=143)
    assert dvm("stacks", 1, status=1).message == "brood: job 1 has no rank that runs"


def test_without_the_helper_the_reason_is_given(brood, tmp_path):
    copy = brood.copied_to(tmp_path / "copy")
    (tmp_path / "copy/libexec/brood/brood-stacks").unlink()
    result = copy("run", "-n", 2, "--timeout", 0.3, "sleep", 1000, status=124)
    assert re.search(r"\(no stack: \S+/brood-stacks: not found\)", result.err)


def test_a_core_gives_the_stack_of_a_crash(brood, cluster, program):
    def crash(limit):
        Path("work").mkdir(exist_ok=True)
        words = (brood.path, *RUN, "--wdir", "work", program("crash"), 2)
        return cluster["node1"].run("prlimit", f"--core={limit}:", *words, status=139).err

    message = "brood: job 1, rank 2 on node2 was killed by SIGSEGV (Segmentation fault)\n"
    assert crash(0) == message
    err = crash(resource.getrlimit(resource.RLIMIT_CORE)[1])
    # Where cores go is a setting of the whole machine.
    stack = "job 1, rank 2 on node2:\n    store at crash.c:8\n"
    assert err == message + stack if list(Path("work").iterdir()) else err.startswith(message)
