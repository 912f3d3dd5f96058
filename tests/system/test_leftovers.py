"""What ranks leave running when they end, and what killed daemons leave."""

import signal
import subprocess
from pathlib import Path

import pytest

from support import libraries, wait_until
from support.cluster import _kill_all
from support.faults import pids_of, script
from support.libraries import for_libraries
from support.scripts import sh, until
from support.steps import HANG, spawn

NUMBERS = "".join(f"{number}\n" for number in range(1, 20_001))


@pytest.mark.parametrize(
    "line",
    [
        "seq 20000 > >(sleep 1; gzip >out.gz)",
        "exec > >(sleep 1; gzip >out.gz) 2>&1; seq 20000",
        "exec 2>&-; seq 20000 > >(sort -n | (sleep 1; gzip) >out.gz)",
        "mkfifo p; cat p | (sleep 1; gzip >out.gz) & seq 20000 >p",
        "seq 20000 > >(cat >all; exec <&-; touch read; sleep 1; gzip <all >out.gz); "
        + until("read"),
    ],
    ids=["substitution", "exec", "pipeline", "fifo", "input_closed"],
)
def test_a_filter_runs_to_its_end(brood, line):
    assert brood("run", "-H", "node2", "--grace", 0.1, "bash", "-c", line).err == ""
    assert subprocess.check_output(["zcat", "out.gz"], text=True) == NUMBERS


def test_xz_keeps_every_line(brood):
    brood("run", "-n", 1, "bash", "-c", "seq 1000000 > >(xz -2 -T2 >out.xz)")
    assert subprocess.check_output(["xzcat", "out.xz"]).count(b"\n") == 1_000_000


def test_a_filter_of_a_rank_that_fails_gets_its_time_too(brood):
    line = "seq 20000 > >(sleep 1; cat >out); exit 3"
    brood("run", "-n", 1, "bash", "-c", line, status=3)
    assert Path("out").read_text() == NUMBERS


def test_ps_names_the_filter_that_a_job_waits_for(brood):
    job = brood.start("run", "-H", "node2", "bash", "-c", f"echo last > >({until('go')}; cat)")
    wait_until(lambda: "node2 have left bash" in brood("ps", status=None).out, "the filter")
    Path("go").touch()
    assert job.wait().out == "last\n"


def test_what_else_is_left_gets_term_and_the_grace_time_and_is_named(brood):
    saver = script("saver", "trap 'sleep 0.3; touch saved; exit' TERM; touch up; sleep 1000 & wait")
    result = brood("run", "-H", "node2", *sh(f"setsid {saver} >&- 2>&- & {until('up')}"))
    assert Path("saved").exists()
    assert "node2" in result.message and "TERM" in result.message and "saver" in result.message


def test_what_ignores_term_is_killed_and_named(brood):
    rank = sh("trap '' TERM", "sleep 1000 >&- 2>&- & sleep 0.1")
    first, second = brood("run", "-n", 1, "--grace", 0.1, *rank).messages
    assert "TERM" in first and "KILL" in second and "sleep" in second


def test_the_ranks_own_input_makes_no_filter(brood):
    rank = ("bash", "-c", "sleep 1000 <&0 & sleep 0.1")
    assert "TERM" in brood("run", "-n", 1, *rank, input="x", timeout=9).message


def test_the_source_of_a_pipeline_is_ended_and_its_filter_finishes(brood):
    rank = sh(
        "echo kept >log",
        f"tail -f log | (read l; touch up; sort >out; echo $l >>out) & {until('up')}",
    )
    assert "tail" in brood("run", "-n", 1, *rank).message
    assert Path("out").read_text() == "kept\n"


@pytest.mark.parametrize("limits", ["-x 64", "-x 64 -R 1000000"])
def test_orphans_are_traced_under_a_finite_limit_on_locks(brood, cluster, limits):
    unprivileged = ("setpriv", "--bounding-set=-sys_resource")
    line = f"""ulimit {limits}; export BROOD_DVM=test; b={brood.path}
        $b start --name test -H node1:2 && $b submit -n 1 sleep 1001 &&
        $b run -n 1 bash -c 'ulimit -x >limit; env -i setsid sleep 1002 >&- 2>&- &'"""
    cluster["node1"].run(*unprivileged, "bash", "-c", line)
    assert pids_of(cluster, "sleep 1002") == [] and Path("limit").read_text() == "64\n"
    brood("stop", "--force")


def test_an_orphan_that_cannot_be_traced_is_named(start_dvm, cluster):
    dvm = start_dvm("-H", "node1:2")
    dvm("submit", "-n", 1, *sh(until("go")))
    rank = (
        "bash",
        "-c",
        f"ulimit -Sx 9; setsid sh -c 'touch up; exec sleep 1002' >&- 2>&- & {until('up')}",
    )
    assert "cannot tell which job" in dvm("run", "-n", 1, *rank).message
    Path("go").touch()
    dvm("wait", 1)
    assert pids_of(cluster, "sleep 1002") == []


@for_libraries(*libraries.MAIN)
def test_the_next_run_removes_the_files_of_a_tree_that_was_killed(brood, cluster, steps):
    job = brood.start("run", "-H", "node1:2,node2:2", *steps("init barrier say=up", HANG))
    job.wait_for("up", count=4)
    _kill_all(cluster.processes)
    assert cluster["node1"].new_files() and cluster["node2"].new_files()
    brood("run", "-H", "node2", "true", env={"TMPDIR": None})
    assert cluster.leftovers() == []


def test_the_next_run_ends_what_a_dead_daemon_has_left_and_spares_the_living(brood, cluster):
    job = brood.start("run", "-n", 1, *sh("setsid sleep 1001 & echo up", "wait"))
    job.wait_for("up")
    wait_until(lambda: pids_of(cluster, "sleep 1001"), "the descendant")
    doomed = pids_of(cluster, str(brood.path))
    living = brood.start("run", "-n", 1, *sh("echo up", until("go"), 'ls -d "$PMIX_SERVER_TMPDIR"'))
    living.wait_for("up")
    _kill_all(lambda: set(doomed) & set(cluster.processes()))
    brood("run", "-n", 1, "true")
    wait_until(lambda: not pids_of(cluster, "sleep 1001"), "the descendant's end")
    Path("go").touch()
    living.wait()


@for_libraries("mpich5", "mvapich")
def test_the_children_of_a_killed_singleton_are_ended(brood, cluster, steps):
    path = f"{brood.path.parents[1]}/libexec/brood/bin:{cluster.env['PATH']}"
    child = steps("init talk say=up", HANG)
    job = cluster["node2"].start(
        *steps("init", spawn(2, child), "talk say=up", HANG), env={"PATH": path}
    )
    job.wait_for("up", count=3)
    job.signal(signal.SIGKILL)
    assert "without MPI_Finalize" in job.wait(status=-signal.SIGKILL).err
