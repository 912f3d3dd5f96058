"""submit, and the commands that find a job again: attach, wait and kill."""

import re
import signal
import subprocess
from pathlib import Path

import pytest

from support import wait_until
from support.scripts import sh, spawn, until

MIB = 1 << 20


@pytest.fixture
def dvm(start_dvm):
    return start_dvm("-H", "node[1-3]:2")


@pytest.mark.parametrize("host", ["node1", "node3"])
def test_submit_returns_at_once_and_writes_a_file_on_first_use(dvm, host):
    script = sh(until("go"), "cat", "echo out", spawn("echo err >&2", "exit 3"))
    result = dvm.on(host)("submit", "-l", "-H", "node2", "-n", 1, *script, umask=0o027, input="x")
    assert result.out == "1\n"
    dvm.wait_for_job(1)
    assert not list(Path().iterdir())
    Path("go").touch()
    message = "brood: job 2, rank 0 on node1 exited with status 3"
    waited = dvm.on("node2")("wait", 1, status=3)
    assert (waited.out, waited.messages) == ("", [message])
    file = Path("brood-test-1.out")
    assert file.read_text().splitlines() == ["0: out", "2.0: err", message]
    assert file.stat().st_mode & 0o777 == 0o640


def test_a_silent_job_makes_no_file(dvm):
    dvm("wait", dvm("submit", "true").out.strip())
    assert not list(Path().iterdir())


def test_submit_never_writes_over_a_file(dvm):
    Path("brood-test-1.out").write_text("precious")
    Path("brood-test-1.1.out").symlink_to("elsewhere")
    dvm("submit", "-n", 1, "echo", "new")
    dvm("wait", 1)
    assert Path("brood-test-1.out").read_text() == "precious"
    assert Path("brood-test-1.2.out").read_text() == "new\n"
    assert not Path("elsewhere").exists()


def test_the_file_grows_while_the_job_runs_and_is_whole_after_wait(dvm):
    file = Path("brood-test-1.out")
    dvm.on("node2")("submit", "-n", 1, *sh("printf 50%%", until("go"), "head -c 30M /dev/zero"))
    wait_until(lambda: file.exists() and file.read_text() == "50%", "the progress")
    Path("go").touch()
    dvm("wait", 1)
    assert file.stat().st_size == 3 + 30 * MIB


def test_attach_shows_the_past_and_then_what_follows(dvm):
    script = sh("echo past", "echo old >&2", until("go"), spawn("echo future", "exit 7"))
    dvm("submit", "-n", 1, *script)
    watchers = [dvm.on(host).start("attach", "-l", 1) for host in ("node1", "node3")]
    for watcher in watchers:
        watcher.wait_for("past")
    Path("go").touch()
    for result in [*(w.wait(status=7) for w in watchers), dvm("attach", "-l", 1, status=7)]:
        assert result.out == "0: past\n2.0: future\n"
        assert result.err == "0: old\nbrood: job 2, rank 0 on node1 exited with status 7\n"


def test_attach_has_no_seam_between_past_and_present(dvm):
    counting = "i=0; until [ -e go ]; do echo $((i += 1)); [ $((i % 99)) != 0 ] || sleep 0.01; done"
    dvm("submit", "-H", "node2", "-n", 1, *sh(counting))
    wait_until(Path("brood-test-1.out").exists, "output")
    watcher = dvm.on("node3").start("attach", 1)
    watcher.wait_for("\n", watcher.wait_for("\n").out.count("\n") + 500)
    Path("go").touch()
    assert watcher.wait().out == Path("brood-test-1.out").read_text()


def test_attach_replays_the_last_mebibyte_and_says_how_much_came_before(dvm):
    whole = dvm("run", "-n", 1, "seq", 500_000).stdout
    result = dvm.on("node2")("attach", 1)
    assert MIB - 7 <= len(result.stdout) <= MIB
    assert whole.endswith(b"\n" + result.stdout)
    (message,) = result.messages
    assert int(re.search(r"\d+", message)[0]) + len(result.stdout) == len(whole)


def test_attach_new_skips_the_past(dvm):
    ticks = "until [ -e go ]; do echo tick; sleep 0.02; done"
    dvm("submit", "-n", 1, *sh("seq 500000", "echo past", ticks))
    file = Path("brood-test-1.out")
    wait_until(lambda: file.exists() and "past" in file.read_text(), "the past")
    watcher = dvm.on("node2").start("attach", "--new", 1)
    watcher.wait_for("tick")
    Path("go").touch()
    assert (set(watcher.wait().lines), watcher.wait().err) == ({"tick"}, "")


def test_attach_to_a_child_shows_only_its_branch(dvm):
    child = spawn("echo child", spawn("echo grandchild"))
    dvm("submit", "--no-inherit", "-n", 1, *sh("echo parent", spawn("echo child"), until("go")))
    dvm.wait_for_job(2, "ended")
    assert dvm("attach", "-l", 2).out == "0: child\n"
    dvm("submit", "-n", 1, *sh("echo parent", child, until("go")))
    dvm.wait_for_job(5, "ended")
    assert dvm("attach", "-l", 4).out == "0: child\n5.0: grandchild\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL, signal.SIGPIPE])
def test_leaving_does_not_harm_the_job(dvm, number):
    dvm("submit", "-n", 1, *sh("until [ -e go ]; do echo tick; sleep 0.02; done", "echo end"))
    watcher = dvm.on("node2").start("attach", 1, stdout=subprocess.PIPE)
    with watcher.popen.stdout as pipe:
        assert pipe.readline() == b"tick\n"
        watcher.signal(number)
        if number != signal.SIGPIPE:  # or the closed pipe might end it first
            wait_until(lambda: watcher.popen.poll() is not None, "attach to end")
    assert watcher.wait(status=None).status in (-number, 128 + number)
    Path("go").touch()
    assert dvm("attach", 1).out.endswith("tick\nend\n")


def test_attach_and_wait_follow_a_job_that_is_still_queued(dvm):
    dvm("submit", *sh(until("go")))
    dvm("submit", "-n", 1, *sh("echo late", "exit 2"))
    watcher, waiter = dvm.on("node2").start("attach", 2), dvm.on("node3").start("wait", 2)
    dvm.wait_for_job(2, "queued")
    Path("go").touch()
    assert (watcher.wait(status=2).out, waiter.wait(status=2).out) == ("late\n", "")


def test_wait_outlasts_all_its_families_and_gives_the_first_failure_named(dvm):
    dvm("submit", "-n", 1, *sh("exit 5"))
    dvm("submit", "-n", 1, *sh("exit 6"))
    dvm("submit", "-n", 1, *sh(spawn(until("go"), "touch done")))
    waiter = dvm.on("node3").start("wait", 3, 2, 1)
    waiter.wait_for("exited", 2, stream="stderr")
    dvm.wait_for_job(3, "ended")
    assert not waiter.ended()
    Path("go").touch()
    waiter.wait(status=6)
    assert Path("done").exists()


@pytest.mark.parametrize("command", ["attach", "wait", "kill"])
def test_a_job_that_never_was(dvm, command):
    assert dvm(command, 9, status=2).messages == ["brood: there is no job 9"]


def test_kill_signals_a_whole_family_and_no_other(dvm):
    listen = ("trap 'echo heard' USR1", "echo up", until("never"))
    family = dvm.start("run", "-l", "-n", 1, *sh(spawn(*listen, host="node3"), *listen))
    family.wait_for("up", 2)
    dvm("submit", "-n", 1, *sh(until("go")))
    dvm.on("node2")("kill", "-s", "USR1", 1)
    family.wait_for("heard", 2)
    dvm.on("node3")("kill", 1)
    assert family.wait(status=143).lines == ["0: heard", "0: up", "2.0: heard", "2.0: up"]
    Path("go").touch()
    dvm("wait", 3)


def test_kill_takes_several_jobs_and_those_that_are_queued_never_run(dvm):
    dvm("submit", "sleep", 100)
    dvm("submit", "touch", "ran")
    dvm("kill", "-s", 9, 2, 1)
    dvm("wait", 1, status=137)
    assert dvm("wait", 2, status=137).messages == ["brood: job 2 was killed while it was queued"]
    dvm("kill", 1)
    assert not Path("ran").exists()
