"""`ps --ranks`, `kill JOB.RANK` and `run --overlap`, from a host that did not launch the job."""

from pathlib import Path

import pytest

from support import wait_until
from support.faults import up_until
from support.scripts import sh, spawn, until

HOSTS = ("--host", "node1:1,node2:2,node3:1")


@pytest.fixture(params=["private", "persistent"])
def launch(request, brood, start_dvm):
    """Starts job 1 on all four slots, and returns once each rank has said "up"."""

    def start(*words):
        if request.param == "private":
            job = brood.start("run", *HOSTS, *words)
        else:
            job = start_dvm(*HOSTS).start("run", *words)
        job.wait_for("up", count=4)
        return job

    return start


def test_ps_lists_the_ranks_that_run(brood, launch):
    job = launch(*sh("echo up $BROOD_RANK $(hostname) $$", until("go")))
    rows = brood.on("node3").json("ps", "--ranks")
    assert [f"up {r['rank']} {r['host']} {r['pid']}" for r in rows] == job.so_far().lines
    assert all(r["job"] == 1 and r["rss_bytes"] > 100_000 and r["cpu_seconds"] >= 0 for r in rows)
    table = [line.split() for line in brood("ps", "--ranks", 1).out.splitlines()]
    assert table[0] == ["JOB", "RANK", "HOST", "PID", "CPU", "MEMORY", "PROGRAM"]
    assert table[4][:4] + table[4][6:] == ["1", "3", "node3", str(rows[3]["pid"]), "sh"]
    Path("go").touch()
    job.wait()


def test_ps_counts_a_ranks_descendants_and_lists_one_family(start_dvm):
    dvm = start_dvm(*HOSTS)
    dvm("submit", "-n", 1, "sleep", 1000)
    work = (
        "import time\nbig = b'x' * (64 << 20)\nwhile time.process_time() < 0.2: pass\n"
        "print('up', flush=True); time.sleep(1000)"
    )
    Path("work.py").write_text(work)
    job = dvm.start("run", "-n", 1, *sh(spawn("/usr/bin/python3 work.py", "true"), "sleep 1000"))
    job.wait_for("up")
    assert [row["job"] for row in dvm.json("ps", "--ranks")] == [1, 2, 3]
    parent, child = dvm.json("ps", "--ranks", 2)
    assert child["rss_bytes"] > 64 << 20 > parent["rss_bytes"] and child["cpu_seconds"] > 0.15
    assert "9" in dvm("ps", "--ranks", 9, status=None).message
    assert "--ranks" in dvm("ps", 2, status=2).message
    dvm("kill", 2)
    job.wait(status=143)


def test_kill_signals_one_rank(brood, launch):
    job = launch(*sh("trap 'echo got $BROOD_RANK' USR1", "echo up", until("go")))
    other = brood.on("node3")
    other("kill", "-s", "USR1", "1.2")
    job.wait_for("got 2")
    assert other("kill", "1.4", status=2).message == "brood: job 1 has no rank 4"
    other("kill", "-s", "KILL", "1.1")
    job.wait_for("rank 1 on node2", stream="stderr")
    Path("go").touch()
    assert job.wait(status=137).out.count("got") == 1


def test_the_others_outlive_a_killed_rank_with_keep_going(brood):
    job = brood.start("run", *HOSTS, "--keep-going", "--grace", 0, *up_until("go"))
    job.wait_for("up", count=4)
    brood("kill", "1.1", "1.3")
    job.wait_for("SIGTERM", stream="stderr")
    wait_until(lambda: [r["rank"] for r in brood.json("ps", "--ranks")] == [0, 2], "two ranks")
    assert brood("kill", "1.1", status=1).message == "brood: rank 1 of job 1 is not running"
    Path("go").touch()
    assert job.wait(status=143).out.count("done") == 2


def test_an_overlapping_job_starts_on_full_hosts_and_takes_no_slots(brood, launch):
    job = launch(*up_until("go"))
    other = brood.on("node2")
    assert other("run", "--overlap", "-H", "localhost", "-n", 1, "hostname").out == "node2\n"
    beside = other.start("run", "--overlap", "-ppn", 1, *sh("hostname", until("leave")))
    assert beside.wait_for("node", count=3).lines == ["node1", "node2", "node3"]
    assert [host["used"] for host in brood.json("hosts")] == [1, 2, 1]
    Path("leave").touch()
    beside.wait()
    Path("go").touch()
    job.wait()


def test_an_overlapping_job_passes_the_queue_and_holds_up_nobody(start_dvm):
    dvm = start_dvm("--host", "node2:1")
    dvm("submit", *up_until("go"))
    dvm("submit", "true")
    beside = dvm.start("run", "--overlap", "-n", 3, *up_until("leave"))
    beside.wait_for("up", count=3)
    Path("go").touch()
    dvm("wait", 2)
    Path("leave").touch()
    beside.wait()


def test_overlap_without_a_dvm_makes_a_private_one(brood):
    assert brood("run", "--overlap", "-H", "node2", "hostname").out == "node2\n"
