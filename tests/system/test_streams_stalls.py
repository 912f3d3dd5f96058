"""Readers who stall: an owner holds its family up, any other watcher gets a gap."""

import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import wait_until
from support.scripts import by_rank, sh, spawn, until
from support.streams import assert_small, count_lines, wait_for_standstill

UNREAD = {"stdout": subprocess.PIPE}


@pytest.fixture
def write_lines(program):
    return program("write_lines")


def read_to_the_end(job, length):
    with job.popen.stdout as pipe:
        counts = count_lines(pipe, length)
    job.wait()
    return list(counts.values())


def test_a_stalled_owner_holds_up_nobody_else_and_loses_nothing(start_dvm, write_lines):
    dvm = start_dvm("-H", "node[1-3]:3")
    job = dvm.on("node2").start("run", "-ppn", 2, write_lines, 20_000, 1000, **UNREAD)
    wait_for_standstill(dvm.cluster, write_lines, 6)
    for host in ("node1", "node2"):
        assert len(dvm.on(host)("run", "-ppn", 1, write_lines, 5000, 1000).stdout) == 15_000_000
    assert_small(dvm)
    assert read_to_the_end(job, 1000) == [20_000] * 6


def test_a_stopped_owner_costs_the_daemons_no_more(start_dvm, write_lines):
    dvm = start_dvm("-H", "node[1-3]:2")
    script = sh("touch up", until("go"), f"exec {write_lines} 10000 1000")
    job = dvm.on("node2").start("run", *script, **UNREAD)
    wait_until(Path("up").exists, "the job to start")
    job.signal(signal.SIGSTOP)
    Path("go").touch()
    wait_for_standstill(dvm.cluster, write_lines, 6)
    assert_small(dvm)
    job.signal(signal.SIGCONT)
    assert read_to_the_end(job, 1000) == [10_000] * 6


@pytest.mark.parametrize(("ranks", "count", "length"), [(200, 800, 1000), (60, 4, 1_000_000)])
def test_a_stalled_owner_of_many_ranks(brood, write_lines, ranks, count, length):
    job = brood.start("run", "-n", ranks, write_lines, count, length, **UNREAD)
    wait_for_standstill(brood.cluster, write_lines, ranks // 2)
    assert_small(brood)
    assert read_to_the_end(job, length) == [count] * ranks


def test_ranks_that_wait_for_each_other_inside_long_lines_get_through(brood):
    half = "head -c 819200 /dev/zero"
    meet = "touch at.$BROOD_RANK; until set -- at.*; [ $# = 30 ]; do sleep 0.1; done"
    result = brood("run", "-n", 30, *sh(half, meet, "echo"))
    assert [len(line) for line in result.stdout.split(b"\n")] == [819_200] * 30 + [0]


def test_a_rank_fails_while_many_are_inside_long_lines(brood):
    script = sh(by_rank("head -c 900K /dev/zero; exit 3"), "exec cat /dev/zero")
    brood("run", "-n", 30, *script, stdout=subprocess.DEVNULL, status=3)


@pytest.mark.parametrize(("children", "count", "length"), [(200, 800, 1000), (60, 3, 1_000_000)])
def test_a_stalled_owner_of_many_children(brood, write_lines, children, count, length):
    child = spawn("flock -s gate true", f"exec {write_lines} {count} {length}")
    script = sh("exec 5>gate", "flock 5", f"for i in $(seq {children}); do {child}; done")
    job = brood.start("run", "-H", "node[1-3]", "-n", 1, *script, **UNREAD)
    wait_for_standstill(brood.cluster, write_lines, children // 2)
    assert_small(brood)
    assert read_to_the_end(job, length) == [count] * children


def test_signals_pass_a_stalled_owner(brood, cluster):
    listener = f"trap 'touch heard' USR1; touch ready; {until('never')}"
    script = sh(by_rank("trap '' USR1; exec yes", listener))
    job = brood.start("run", "-H", "node2,node3", *script, **UNREAD)
    wait_until(Path("ready").exists, "the trap")
    wait_for_standstill(cluster, "yes", 1)
    job.signal(signal.SIGUSR1)
    wait_until(Path("heard").exists, "the signal")
    job.signal(signal.SIGTERM)
    with job.popen.stdout:
        job.wait(status=143)


def test_a_timeout_ends_the_ranks_of_a_stalled_owner(brood, cluster):
    job = brood.start("run", "--timeout", 1, "-H", "node2", *sh("touch up; exec yes"), **UNREAD)
    wait_until(Path("up").exists, "the job to start")
    wait_until(lambda: "yes" not in cluster.processes().values(), "the rank to end")
    with job.popen.stdout as pipe:
        assert pipe.read().startswith(b"y\n")
    job.wait(status=124)


def test_ranks_that_end_during_a_stall_lose_nothing(brood, write_lines):
    job = brood.start("run", "-H", "node[1-2]:100", write_lines, 60, 1000, **UNREAD)
    job.popen.stdout.peek()
    wait_for_standstill(brood.cluster, write_lines, 0)
    time.sleep(1.1)  # longer than a daemon waits for idle pipes
    assert read_to_the_end(job, 1000) == [60] * 200


@pytest.mark.parametrize("stopped", [False, True])
def test_a_stalled_watcher_slows_nothing_and_gets_a_gap(start_dvm, write_lines, stopped):
    dvm = start_dvm("-H", "node[1-3]")
    flood = f"{write_lines} 60000 1000; touch done"
    script = sh("echo up", until("go"), flood, until("caught-up"), "echo end")
    owner = dvm.start("run", "-H", "node2", *script)
    owner.wait_for("up")
    watcher = dvm.on("node3").start("attach", 1, stderr=subprocess.STDOUT, **UNREAD)
    with watcher.popen.stdout as pipe:
        assert pipe.readline() == b"up\n"
        watcher.signal(signal.SIGSTOP if stopped else signal.SIGCONT)
        Path("go").touch()
        owner.wait_for("1.0 59999 ")
        assert_small(dvm)
        watcher.signal(signal.SIGCONT)
        lines = []
        while (line := pipe.readline()).startswith(b"1.0 "):
            lines.append(line)
        Path("caught-up").touch()
        assert pipe.read() == b"end\n"
    shown = count_lines(lines, 1000)["1.0"] * 1000
    assert shown > 15 << 20
    assert shown + int(re.match(rb"brood: gap: (\d+) bytes", line)[1]) == 60_000_000
    watcher.wait()
    assert len(owner.wait().stdout) == 60_000_007


def test_a_stalled_watcher_of_tiny_writes_stays_small(start_dvm):
    dvm = start_dvm("-H", "node1:100")
    drip = "perl -e 'for (1..900) { syswrite STDOUT, qq(tick\\n); select $a, $a, $a, 0.002 }'"
    owner = dvm.start("run", *sh("echo up", until("go"), drip))
    owner.wait_for("up", 100)
    watcher = dvm.start("attach", 1, **UNREAD)
    watcher.popen.stdout.peek()
    Path("go").touch()
    whole = owner.wait().stdout
    assert_small(dvm)
    with watcher.popen.stdout as pipe:
        assert pipe.read() == whole
    assert not watcher.wait().err


def test_a_private_dvm_ends_and_its_stalled_watcher_still_gets_all(brood, write_lines):
    script = sh("echo up", until("go"), f"{write_lines} 10000 1000", "exit 5")
    owner = brood.start("run", "-H", "node2", *script)
    owner.wait_for("up")
    watcher = brood.on("node2").start("attach", 1, **UNREAD)
    with watcher.popen.stdout as pipe:
        assert pipe.readline() == b"up\n"
        Path("go").touch()
        owner.wait(status=5)
        assert count_lines(pipe, 1000) == {"1.0": 10_000}
    assert watcher.wait(status=5).messages == owner.so_far().messages
