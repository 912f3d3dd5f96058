"""`run --pty`, typed at an interactive bash on a real terminal."""

import os
import signal
from pathlib import Path

import pytest

from support import for_libraries, wait_until
from support.faults import daemon_on, pids_of
from support.scripts import sh, until
from support.shell import CTRL_C, CTRL_Z, Shell

RUN = "TERM=vt100 $BROOD run --pty"
LEFT, UP = "\x1b[D", "\x1b[A"


@pytest.fixture
def open_shell(cluster, brood):
    """Each command must leave the terminal as it found it."""
    shells = []

    def start():
        shell = Shell(cluster["node1"], brood)
        shell.resize(30, 100)
        shells.append((shell, shell.modes()))
        return shell

    yield start
    for shell, before in shells:
        after = shell.modes()
        shell.hang_up()
        assert after == before


@pytest.fixture
def shell(open_shell):
    return open_shell()


def launch(shell, words, sign):
    shell.enter(f"{RUN} {words}")
    shell.expect(sign)
    wait_until(shell.is_raw, "the keys to be raw")


def test_python_edits_lines_and_survives_ctrl_c(shell):
    launch(shell, "--grace 0 -H node2 /usr/bin/python3 -q", ">>> ")
    shell.press(f"6*7{LEFT}{LEFT}0\r")
    shell.expect("420\r\n")
    shell.press("import time; print('a' + 'sleep'); time.sleep(1000)\r")
    shell.expect("asleep")
    shell.press(CTRL_C)
    shell.expect("KeyboardInterrupt")
    shell.expect(">>> ")
    shell.press(f"{UP}{UP}+1\r")
    shell.expect("421\r\n")
    shell.press("exit(3)\r")
    assert "brood: job 1, rank 0 on node2 exited with status 3\r" in shell.expect("prompt> ")


@for_libraries("openmpi4")
def test_an_interactive_r_spawns_workers_after_an_error_and_ctrl_c(open_shell, mpi):
    shell = open_shell()
    launch(shell, "-H node2:1,node3:2 -n 1 R -q --no-save", "> ")
    shell.press("library(Rmpi); no_such_thing\r")
    shell.expect("not found")
    shell.press("cat('a', 'sleep\\n', sep=''); Sys.sleep(1000)\r")
    shell.expect("asleep")
    shell.press(CTRL_C)
    shell.expect("> ")
    shell.press(f"6*7{LEFT}{LEFT}0\r")
    shell.expect("420")
    shell.press("mpi.spawn.Rslaves(nslaves=2, quiet=TRUE, needlog=FALSE)\r")
    shell.press("cat(unlist(mpi.remote.exec(mpi.get.processor.name())), '\\n')\r")
    shell.expect("node3 node3 \r\n")
    shell.press("mpi.close.Rslaves(); mpi.quit()\r")
    assert shell.status() == 0


def test_gdb_on_one_rank_is_interrupted_while_the_others_run_on(shell, program):
    Path("other").write_text(f"trap 'echo hit' INT; {until('go')}; echo one; echo two\n")
    gdb = f"gdb -q -nx -iex 'set style enabled off' -ex run {program('count_signals')}"
    launch(shell, f"-H node2,node3 --stdin 1 -n 1 sh other : -n 1 {gdb}", "up\r\n")
    shell.press(CTRL_C)
    shell.expect("Program received signal SIGINT")
    shell.press("bt\r")
    shell.expect("count_signals.c:27")
    Path("go").touch()
    assert "hit" not in shell.expect("one\r\n")
    shell.expect("two\r\n")
    shell.press("set confirm off\rquit\r")
    assert shell.status() == 0


def test_a_shell_has_job_control_and_gets_each_size(shell):
    launch(shell, "-H node2 -x 'PS1=inner> ' bash --norc --noediting +o history", "inner> ")
    shell.press("stty size; sh -c 'echo a$0; exec sleep 1000' sleep\r")
    shell.expect("30 100")
    shell.expect("asleep")
    shell.press(CTRL_Z)
    shell.expect("Stopped")
    shell.resize(41, 132)
    shell.press("kill -9 %1; wait; until [ \"$(stty size)\" != '30 100' ]; do :; done; stty size\r")
    shell.expect("41 132")
    shell.press("exec true\r")
    assert shell.status() == 0


def test_ctrl_c_reaches_the_job_once_the_rank_has_gone(shell):
    launch(shell, "-H node2,node3 -n 1 sh -c 'echo up; read x' : -n 1 sleep 1000", "up")
    shell.press("\r")
    wait_until(lambda: not shell.is_raw(), "the terminal to be restored")
    shell.press(CTRL_C)
    assert shell.status() == 130


@pytest.mark.parametrize("cause", ["rank", "daemon", "head", "command", "stop"])
def test_the_terminal_is_restored_however_the_job_ends(shell, brood, cluster, cause):
    launch(shell, "-H node2 sh -c 'stty raw; echo up; exec sleep 1000'", "up")
    head = daemon_on(cluster["node1"])
    (command,) = set(pids_of(cluster["node1"], f"{brood.path} run")) - {head}
    if cause == "stop":
        os.kill(command, signal.SIGTSTP)
        assert shell.status() == 148
        shell.enter("fg")
        wait_until(shell.is_raw, "the keys to be raw again")
    if cause in ("rank", "stop"):
        brood("kill", "-s", "KILL", "1.0")
    elif cause == "command":
        os.kill(command, signal.SIGTERM)
    else:
        os.kill(head if cause == "head" else daemon_on(cluster["node2"]), signal.SIGKILL)
    assert shell.status() == {"daemon": 125, "head": 125, "command": 143}.get(cause, 137)


def test_input_from_a_pipe_comes_to_an_end(brood):
    command = sh("test -t 0 -a -t 1 -a -t 2 -a -w /dev/tty && stty size && wc -c")
    result = brood("run", "--pty", "-H", "node2", *command, input="one\ntwo")
    assert "24 80\r\n" in result.out and result.out.endswith("7\r\n")
    assert brood("run", "--pty", "-n", 1, "cat").out == ""
    assert "--pty" in brood("run", "--pty", "--stdin", "all", "true", status=2).message
