"""The CPU time and the peak of memory that `ps --json` gives for a job."""

import os
import signal
from contextlib import suppress
from pathlib import Path

import pytest

from support import wait_until
from support.scripts import by_rank, sh, spawn, until
from support.steps import spawn as mpi_spawn

MB = 1 << 20


@pytest.fixture
def use(program):
    """use(300, 40) is a command that takes 300 ms of CPU time and 40 MB."""
    return lambda *words: " ".join(map(str, (program("use"), *words)))


@pytest.fixture
def dvm(start_dvm):
    return start_dvm("-H", "node[1-3]:2")


def timed(command):
    return f"/usr/bin/time -a -o times -f %U,%S,%M {command}"


def usage(dvm, job=1):
    [row] = [row for row in dvm.json("ps", "-a") if row["job"] == job]
    return row["cpu_seconds"], row["max_rss_bytes"]


def assert_agrees_with_time(dvm, count, job=1):
    """time(1) cuts each of its two figures off at a hundredth of a second."""
    rows = [list(map(float, line.split(","))) for line in Path("times").read_text().split()]
    assert len(rows) == count
    cpu, peak = usage(dvm, job)
    assert cpu == pytest.approx(sum(user + system + 0.01 for user, system, _ in rows), rel=0.05)
    assert peak == pytest.approx(max(kb for _, _, kb in rows) * 1024, rel=0.05)


def test_children_on_all_hosts_count(start_dvm, brood, use):
    dvm = start_dvm("-H", "node[1-5]:1", using=brood.with_env(BROOD_FAN_OUT=2))
    dvm("run", *sh(timed(use(400, "$((10 + BROOD_RANK * 10))"))))
    assert_agrees_with_time(dvm, 5)
    assert usage(dvm)[1] > 50 * MB


def test_orphans_count_for_their_own_job(dvm, use):
    dvm("submit", "-H", "node2", "-n", 1, *sh(until("go")))
    orphan = f"(setsid env -i {timed(use(500, 40))} &) | cat"
    dvm("run", "-H", "node2", "-n", 1, *sh(orphan, timed(use(500, 10))))
    assert_agrees_with_time(dvm, 2, job=2)
    assert usage(dvm, 1)[1] < 10 * MB


def test_an_orphan_without_a_mark_counts(dvm, use):
    limited = ("prlimit", "--locks=1000", "--rttime=1000", "--rss=1000000000")
    dvm("run", "-n", 1, *limited, *sh(f"({timed(use(800, 40))} &) | cat"))
    assert_agrees_with_time(dvm, 1)


def test_what_is_left_behind_and_killed_counts(dvm, use):
    stubborn = f"trap '' TERM; ({use(400, 40, 'used')} </dev/null >/dev/null 2>&1; true) & true"
    result = dvm("run", "-n", 1, "--grace", 0.05, *sh(stubborn, until("used")))
    assert "sent KILL" in result.err
    cpu, peak = usage(dvm)
    assert 0.4 <= cpu < 0.7
    assert peak == pytest.approx(41 * MB, rel=0.05)


def test_a_spawned_job_counts_for_itself_and_its_parent(mpi, dvm, steps, use):
    child = ["sh", "-c", f"{timed(use(100, 300))} && exec {timed('$0 $@')}"]
    child += steps("init disconnect finalize")
    parent = steps("init", mpi_spawn(1, child, {"host": "node2"}), "disconnect finalize")
    dvm("run", "-H", "node1,node2", "-n", 1, "sh", "-c", timed('"$0" "$@"'), *parent)
    (cpu, peak), (child_cpu, child_peak) = usage(dvm, 1), usage(dvm, 2)
    assert 0.1 <= child_cpu < cpu
    assert peak == child_peak == pytest.approx(301 * MB, rel=0.05)


def test_a_running_job_shows_what_it_has_used_so_far(dvm, use):
    ended = use(200, 10)
    waited_for = f"{use(200, 10)}; {use(200, 40, 'child')}; true"
    orphaned = f"({use(200, 10, 'orphan')} &); {spawn(use(200, 10, 'spawned'), host='node1')}"
    script = by_rank(waited_for, f"{orphaned}; exec sleep 600", f"{ended}; touch ended")
    dvm("submit", "-ppn", 1, "bash", "-c", script)
    wait_until(lambda: all(map(os.path.exists, ("child", "orphan", "spawned", "ended"))), "all")
    cpu, peak = usage(dvm)
    assert 0.9 <= cpu < 1.19
    assert peak == pytest.approx(41 * MB, rel=0.05)
    assert 0.18 <= usage(dvm, 2)[0] < 0.25
    dvm("kill", 1)
    dvm("wait", 1, status=143)
    assert 1.0 <= usage(dvm)[0] < 1.19
    assert usage(dvm)[1] == pytest.approx(peak, rel=0.05)


# ---- A daemon that is larger than its ranks ----


def peak_of(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024


def helpers(cluster):
    return [pid for pid, words in cluster["node1"].processes().items() if "/brood-fork " in words]


def enlarge(dvm):
    """The head holds a job's arguments more than once, also if they are too long for exec."""
    Path("wordy").write_text(f"-n 1 true {('x' * 100_000 + ' ') * 70}\n")
    assert "too long" in dvm("batch", "wordy", status=None).err
    assert peak_of(dvm.json("hosts")[0]["pid"]) > 13 * MB


@pytest.fixture
def large(dvm):
    enlarge(dvm)
    return dvm


def assert_small_job_is_measured(dvm, use):
    number = int(dvm("submit", "-H", "node1", "-n", 1, *use(1, 8).split()).out)
    dvm("wait", number)
    assert 8 * MB < usage(dvm, number)[1] < 10 * MB


def test_the_memory_of_a_large_daemon_is_not_its_ranks(large, cluster, use):
    assert_small_job_is_measured(large, use)
    [helper] = helpers(cluster)
    os.kill(helper, signal.SIGKILL)
    wait_until(lambda: not Path(f"/proc/{helper}").exists(), "the helper to be reaped")
    assert_small_job_is_measured(large, use)


@pytest.mark.parametrize("words", [0, 5], ids=["short", "more than a socket holds"])
def test_a_stopped_helper_holds_no_job_up(large, cluster, use, words):
    large("run", "-H", "node1", "-n", 1, "true")
    [helper] = helpers(cluster)
    os.kill(helper, signal.SIGSTOP)
    try:
        large("run", "-H", "node1", "-n", 1, *sh("echo ran >>marks"), *["x" * 100_000] * words)
        wait_until(lambda: not Path(f"/proc/{helper}").exists(), "the helper to be killed")
    finally:
        with suppress(ProcessLookupError):
            os.kill(helper, signal.SIGCONT)
    assert_small_job_is_measured(large, use)
    assert Path("marks").read_text() == "ran\n"


def test_a_large_daemon_starts_ranks_as_a_small_one_does(dvm, cluster):
    Path("folder").mkdir()
    report = sh(
        'pwd; umask; nice; ulimit -n; ls /proc/self/fd; cat; echo $PPID "[$0]" ${#LONG} $LAST',
        "grep -E '^(Sig(Blk|Ign)|Cpus_allowed:)' /proc/self/status",
        "[ $(ps -o pgid= $$) = $$ ]",
    )

    def look():
        run = ("run", "-H", "node1", "-n", 1, "--wdir", "folder", "--bind-to", "core")
        wrapped = sh('umask 027; ulimit -Sn 99; exec nice "$0" "$@"')
        env = dvm.env | {"LONG": "x" * 120_000, "LAST": "end"}
        good = cluster["node1"].run(*wrapped, dvm.path, *run, *report, "", input="in\n", env=env)
        return [
            good.out,
            dvm(*run, "missing", status=127).message.split(":")[2:],
            dvm(*run[:5], "--wdir", "none", "true", status=125).message.split(":")[2:],
            dvm(*run[:5], "--pty", *sh(": </dev/tty; echo has a terminal")).out,
        ]

    before = look()
    enlarge(dvm)
    assert look() == before
    assert {"0027", "99", "in"} <= set(before[0].split())
    assert helpers(cluster)


def test_a_large_daemon_does_without_its_helper(start_dvm, brood, tmp_path):
    own = brood.copied_to(tmp_path / "own")
    (tmp_path / "own/libexec/brood/brood-fork").unlink()
    dvm = start_dvm("-H", "node1:2", using=own)
    enlarge(dvm)
    assert dvm("run", "hostname").lines == ["node1", "node1"]
