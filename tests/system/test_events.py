"""`brood events`, --verbose, and the log of a persistent DVM."""

import json
import os
import signal
from pathlib import Path

import pytest

from support import wait_until
from support.faults import daemon_on
from support.scripts import sh, spawn, until

STEPS = ["queued", "started", "running", "exited", "ended"]


def events_in(result):
    return [json.loads(line) for line in result.out.splitlines()]


def steps_of(events, job):
    return [event["event"] for event in events if event["job"] == job]


@pytest.fixture
def state(cluster, tmp_path):
    cluster.env["XDG_STATE_HOME"] = str(tmp_path)
    return tmp_path / "brood"


@pytest.mark.parametrize("late", [False, True])
def test_a_familys_events_come_from_its_beginning_and_end_with_it(start_dvm, late):
    dvm = start_dvm("-H", "node[1-2]:2")
    dvm("submit", "-n", 1, *sh(until("go"), spawn("sleep 0.1", "exit 3", host="node2")))
    dvm("run", "-n", 1, "true")
    if late:
        Path("go").touch()
        dvm("wait", 1, status=3)
    follower = dvm.on("node2").start("events", 1)
    follower.wait_for("running")
    Path("go").touch()
    events = events_in(follower.wait())
    assert {event["job"] for event in events} == {1, 3}
    assert steps_of(events, 1) == [*STEPS[:4], "writing", "ended"]
    assert steps_of(events, 3)[:3] == STEPS[:3]
    assert [e["time"] for e in events] == sorted(e["time"] for e in events)
    assert [(e["job"], e["status"]) for e in events if e["event"] == "ended"] == [(3, 3), (1, 3)]
    child = next(e for e in events if e["job"] == 3 and e["event"] == "started")
    assert (child["parent"], child["ranks"], child["hosts"]) == (1, 1, "node2")


def test_a_family_of_many_jobs_keeps_its_first_and_last_events(start_dvm):
    dvm = start_dvm("-H", "node1:2")
    # Each of these children fails to start, which takes no process.
    request = "mcmd=spawn\\nnprocs=1\\nexecname=/missing\\ntotspawns=1\\nspawnssofar=1\\nendcmd\\n"
    manager = f"""import os
pmi = int(os.environ["PMI_FD"])
for request in [b"cmd=init pmi_version=1 pmi_subversion=1\\n"] + [b"{request}"] * 4100:
    os.write(pmi, request)
    os.read(pmi, 1000)"""
    dvm("run", "-q", "-n", 1, "python3", "-c", manager, status=None)
    events = events_in(dvm("events", 1))
    assert 10000 < len(events) <= 20000
    assert steps_of(events, 1) == STEPS
    assert steps_of(events, 4101)[-1] == "ended"


def test_all_events_until_the_dvm_stops(start_dvm):
    dvm = start_dvm("-H", "node1:1")
    first = dvm.start("run", *sh(until("go")))
    dvm.wait_for_job(1)
    follower = dvm.start("events")
    follower.wait_for("running")
    dvm("submit", "true")
    dvm("kill", 2)
    Path("go").touch()
    first.wait()
    dvm("wait", 2, status=143)
    dvm("stop")
    events = events_in(follower.wait())
    assert steps_of(events, 1) == STEPS
    assert "started" not in steps_of(events, 2)
    assert {e["job"]: e["status"] for e in events if e["event"] == "ended"} == {1: 0, 2: 143}


def test_the_events_of_a_private_dvm(brood):
    job = brood.start("run", "-H", "node2", *sh("echo up", until("go")))
    job.wait_for("up")
    follower = brood.start("events", 1)
    follower.wait_for("started")
    Path("go").touch()
    assert steps_of(events_in(follower.wait()), 1) == STEPS
    job.wait()


def test_verbose_traces_a_launch(brood):
    result = brood("run", "--verbose", "-H", "node1,node2", "echo", "hello")
    assert result.lines == ["hello"] * 2
    trace = "\n".join(result.messages)
    expected = ["starting host node2", "host node2 is up", "2 ranks on node[1-2]", "status 0"]
    assert [trace.index(text) for text in expected] == sorted(map(trace.index, expected))


def test_verbose_shows_only_its_own_jobs(start_dvm):
    dvm = start_dvm("-H", "node1:2")
    job = dvm.start("run", "-v", "-n", 1, *sh("echo up", until("go")))
    job.wait_for("up")
    dvm("run", "-n", 1, "true")
    Path("go").touch()
    trace = job.wait().err
    assert "job 1 ended" in trace and "job 2" not in trace


def test_a_dead_head_leaves_a_log_that_messages_point_to(state, start_dvm, cluster):
    dvm = start_dvm("-H", "node[1-2]")
    job = dvm.start("run", *sh("echo up", "sleep 1000"))
    job.wait_for("up", count=2)
    os.kill(daemon_on(cluster["node1"]), signal.SIGKILL)
    log = state / "test.node1.log"
    assert str(log) in job.wait(status=125).message
    wait_until(lambda: "killed by signal 9" in log.read_text(), "the keeper's line")
    assert "job 1 started" in log.read_text()
    assert str(log) in dvm("ps", status=125).message
    assert log.stat().st_mode & 0o077 == 0


def test_the_log_tells_of_a_lost_host(state, start_dvm, cluster):
    dvm = start_dvm("-H", "node[1-2]")
    job = dvm.start("run", *sh("echo up", "sleep 1000"))
    job.wait_for("up", count=2)
    os.kill(daemon_on(cluster["node2"]), signal.SIGKILL)
    log = state / "test.node1.log"
    assert str(log) in job.wait(status=125).message
    wait_until(lambda: "lost host node2" in log.read_text(), "the line")


def test_the_log_is_bounded(state, start_dvm):
    dvm = start_dvm("-H", "node1:4")
    dvm("batch", "-", input=f"true {'x' * 200}\n" * 5000)
    dvm("stop")
    wait_until(lambda: "exited with 0" in (state / "test.node1.log").read_text(), "the last line")
    sizes = [path.stat().st_size for path in state.iterdir()]
    assert len(sizes) == 2 and max(sizes) <= (1 << 20) + 100
