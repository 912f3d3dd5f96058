"""How MPI jobs end: the status, the one message, and which part of a family a failure takes."""

import os
import signal
from pathlib import Path

import pytest

from support import for_libraries, libraries
from support.steps import HANG, spawn

RUN = ("run", "--host", "node1,node2,node3")
PARENT = (*RUN, "-n", 1)


@for_libraries(*libraries.SPAWNING)
@pytest.mark.parametrize(
    ("step", "status", "cause"),
    [("exit=3", 3, "3"), ("raise=11", 139, "SEGV"), ("abort=42", 42, "abort")],
)
def test_a_rank_fails_while_the_others_wait(brood, steps, step, status, cause):
    program = steps(f"init barrier 1:warn=farewell 1:{step}", HANG)
    result = brood(*RUN, *program, status=status)
    message = result.message
    assert "rank 1" in message and "node2" in message and cause.lower() in message.lower()
    assert result.err.index("farewell") < result.err.index(message)


@pytest.mark.parametrize(("step", "status"), [("exit=3", 3), ("abort=42", 42)])
def test_peers_that_break_in_a_collective_do_not_hide_the_first_failure(brood, steps, step, status):
    result = brood(*RUN, *steps(f"init barrier 2:{step} barrier finalize"), status=status)
    assert "rank 2" in result.message


@pytest.mark.parametrize(("program", "status"), [("./missing", 127), ("/etc/hosts", 126)])
def test_one_program_of_a_world_cannot_start(brood, mpi, program, status):
    result = brood(*RUN, "-n", 2, mpi.program("mpi_hello"), ":", "-n", 1, program, status=status)
    assert program in result.message and "node3" in result.message


@for_libraries(*libraries.ALL)
def test_a_lone_rank_aborts(brood, steps):
    assert brood("run", "-n", 1, *steps("init abort=42"), status=42).message


def test_an_abort_code_is_never_cut_down_to_success(brood, steps):
    result = brood(*RUN, *steps("init barrier 1:abort=256", HANG), status=None)
    assert result.status > 0
    assert "256" in result.message


@pytest.mark.parametrize("code", [0, 3])
def test_a_rank_leaves_before_init_while_its_peers_wait_there(brood, steps, code):
    result = brood(*RUN, *steps(f"2:exit={code} init finalize"), status=code or None)
    assert result.status > 0
    assert "rank 2" in result.message


@for_libraries(*libraries.OPEN_MPI)
def test_leaving_without_finalize_is_a_failure_under_pmix(brood, steps):
    result = brood(*RUN, *steps("init barrier 1:exit=0", HANG), status=None)
    assert result.status > 0
    assert "rank 1" in result.message and "finalize" in result.message.lower()


@for_libraries("mpich5")
def test_leaving_without_finalize_is_no_failure_under_pmi(brood, steps):
    assert brood("run", "-n", 1, *steps("init exit=0")).messages == []


def test_keep_going_spares_ranks_when_one_fails_after_finalize(brood, steps):
    program = ["sh", "-c", '"$@" && sleep 2.5 && echo spared', "sh"]
    result = brood(*RUN, "--keep-going", *program, *steps("init finalize 1:exit=3"), status=3)
    assert result.lines == ["spared"] * 2


@pytest.mark.parametrize(("step", "status"), [("abort=42", 42), ("raise=9", 137)])
@pytest.mark.parametrize("culprit", ["parent", "child"])
def test_a_death_ends_the_connected_family(brood, steps, culprit, step, status):
    fate = {"parent": HANG, "child": HANG, culprit: f"await=go 0:{step} {HANG}"}
    child = steps("init talk say=up", fate["child"])
    job = brood.start(*PARENT, *steps("init", spawn(2, child), "talk say=up", fate["parent"]))
    job.wait_for("up", count=3)
    Path("go").touch()
    assert ("node1" if culprit == "parent" else "node2") in job.wait(status).message


@pytest.mark.parametrize(("step", "status"), [("exit=0", None), ("exit=3", 3), ("raise=11", 139)])
def test_a_child_that_dies_before_init_leaves_no_parent_hanging(brood, steps, step, status):
    child = steps(f"1:{step} init", HANG)
    result = brood(*PARENT, *steps("init", spawn(2, child), HANG), status=status)
    assert result.status > 0
    assert "node3" in result.message


def test_a_child_that_is_no_mpi_program_leaves_no_parent_hanging(brood, steps):
    result = brood(*PARENT, *steps("init", spawn(1, ["true"]), HANG), status=None)
    assert result.status > 0
    assert "MPI_Init" in result.message


def outlast_the_child(brood, steps, ending, status):
    """The parent stays for longer than brood would give it, if it meant to end it."""
    child = steps("init talk disconnect await=go", ending)
    # Inside MPI, Open MPI 5 would abort by itself when the child's socket closes.
    stay = "talk disconnect finalize touch=go await=leave say=spared"
    job = brood.start(*PARENT, *steps("init", spawn(1, child), stay))
    job.wait_for("brood: ", stream="stderr")
    brood.cluster["node1"].run("sh", "-c", "sleep 2.5; touch leave")
    result = job.wait(status)
    assert result.out == "spared\n", result
    assert "node2" in result.message


def test_a_child_that_fails_after_finalize_spares_its_parent(brood, steps):
    outlast_the_child(brood, steps, "finalize exit=3", 3)


@for_libraries(*libraries.OPEN_MPI)  # PMI-1 tells the launcher nothing of a disconnect.
def test_an_abort_spares_a_parent_that_has_disconnected(brood, steps):
    outlast_the_child(brood, steps, "abort=42", 42)


def test_an_abort_spares_the_other_families_of_a_dvm(start_dvm, steps):
    dvm = start_dvm("--host", "node[1-2]:2")
    spread = ("run", "-n", 2, "--nodes", 2)
    bystander = dvm.start(*spread, *steps("init say=up await=go barrier finalize"))
    bystander.wait_for("up", count=2)
    dvm(*spread, *steps("init barrier 1:abort=42", HANG), status=42)
    Path("go").touch()
    assert bystander.wait().err == ""


def test_a_timeout_names_the_rank_that_has_not_reached_init(brood, steps):
    result = brood(*RUN, "--timeout", 3, *steps(f"2:{HANG} init finalize"), status=124)
    said = "\n".join(result.messages)
    assert "node3" in said and "node2" not in said


@for_libraries(*libraries.ALL)
@pytest.mark.parametrize("victim", ["launcher", "ranks"])
def test_a_killed_job_leaves_no_shared_memory(brood, cluster, steps, victim):
    program = steps("init barrier say=up", HANG)
    job = brood.start("run", "--host", "node1:2,node2:2", *program)
    job.wait_for("up", count=4)
    ranks = [pid for pid, c in cluster.processes().items() if c.startswith(str(program[0]))]
    for pid in [job.pid] if victim == "launcher" else ranks:
        os.kill(pid, signal.SIGKILL)
    job.wait(status=-signal.SIGKILL if victim == "launcher" else 137)
    cluster.assert_clean()
