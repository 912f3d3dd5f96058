"""brood under the job control of an interactive bash, on a real terminal."""

import shlex
from pathlib import Path

import pytest

from support import wait_until
from support.faults import STUBBORN, pids_of, state_of, up_until
from support.shell import CTRL_C, CTRL_Z, Shell

RUN = "$BROOD run --host node1,node2"


@pytest.fixture
def shell(cluster, brood):
    shell = Shell(cluster["node1"], brood)
    yield shell
    shell.hang_up()


def await_states(pids, states):
    wait_until(lambda: all(state_of(pid) in states for pid in pids), f"the states {states}")


@pytest.mark.parametrize("rsh", ["on-node", "ssh"])
def test_ctrl_z_stops_the_family_and_fg_resumes_it(shell, cluster, rsh):
    shell.enter(
        f"{RUN} --rsh {rsh} --link-timeout 1 --grace 0.1 sh -c 'sleep 1000 & echo up; cat; wait'"
    )
    shell.expect("up", count=2)
    sleepers = wait_until(
        lambda: len(found := pids_of(cluster, "sleep 1000")) == 2 and found, "sleep"
    )
    for pause in (1.5, 0):  # The first is longer than a link may be silent.
        shell.press(CTRL_Z)
        assert shell.status() == 148
        await_states(sleepers, "T")
        shell.enter(f"sleep {pause}; fg")
        await_states(sleepers, "S")
        shell.enter("typed")
        shell.expect("typed")
    shell.press(CTRL_C)
    assert shell.status() == 130


def test_a_job_in_the_background_runs_on_and_leaves_the_terminal_alone(shell):
    shell.enter(f"{RUN} {shlex.join(up_until('go'))}")
    shell.expect("up", count=2)
    shell.press(CTRL_Z)
    assert shell.status() == 148
    shell.enter("bg; sleep 0.5; read -r line; echo the shell got $line")
    shell.enter("this")
    shell.expect("the shell got this")
    Path("go").touch()
    shell.expect("done", count=2)
    assert "Stopped" not in shell.expect("Done")


def test_a_job_started_in_the_background_reads_after_fg(shell):
    shell.enter(f"{RUN} -n 1 sh -c 'echo up; read line; echo got $line' &")
    shell.expect("up")
    shell.enter("jobs; fg")
    shell.expect("Running")
    shell.enter("this")
    shell.expect("got this")
    assert shell.status() == 0


def test_a_stopped_job_can_be_killed(shell):
    shell.enter(f"{RUN} sh -c 'echo up; exec sleep 1000'")
    shell.expect("up", count=2)
    shell.press(CTRL_Z)
    assert shell.status() == 148
    shell.enter("kill %1")
    shell.expect("Exit 143")


def test_closing_the_terminal_ends_the_job(shell, cluster):
    shell.enter(f"{RUN} --grace 0.1 {shlex.join(STUBBORN)}")
    shell.expect("up", count=2)
    shell.hang_up()
    cluster.assert_clean()
