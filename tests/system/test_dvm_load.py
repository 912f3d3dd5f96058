"""A DVM with very many commands and jobs, and with hosts that leave."""

import os
import signal
from pathlib import Path

import pytest

from support import wait_until
from support.faults import daemon_on
from support.scripts import sh, until


def test_waiting_commands_leave_the_descriptors_to_the_ranks(brood, cluster):
    node1, count = cluster["node1"], 300
    node1.run("prlimit", "--nofile=128", brood.path, "start", "--name", "test", "-H", "node1:8")
    dvm = brood.with_env(BROOD_DVM="test")
    dvm("submit", *sh(until("go")))
    line = f"seq {count} | xargs -P {count} -I@ {brood.path} run --dvm test -n 2 echo @"
    runs = node1.start("sh", "-c", line)
    wait_until(lambda: len(dvm.json("ps")) == count + 1, "all to be queued")
    Path("go").touch()
    assert runs.wait().lines == sorted(2 * [str(number + 1) for number in range(count)])
    dvm("stop")


def test_wait_knows_every_status_for_the_life_of_the_dvm(start_dvm):
    dvm = start_dvm("-H", "node1:4")
    for script in ("true", "exit 7", until("go")):
        dvm("submit", "-n", 1, *sh(script))
    dvm("wait", 1, 2, status=7)
    dvm("batch", "-", input="true\n" * 4100)
    assert "status 7" in dvm("wait", 2, status=7).message
    assert "too long ago" in dvm("attach", 1).message
    dvm("kill", 1)
    waiter = dvm.start("wait", 1, 3)
    with pytest.raises(pytest.fail.Exception):
        waiter.wait(status=None, timeout=0.2)
    Path("go").touch()
    assert waiter.wait().err == ""


def test_a_host_whose_daemon_leaves_gets_no_queued_job(start_dvm, cluster):
    dvm = start_dvm("-H", "node1:1,node2:2")
    dvm("submit", "-H", "node1", *sh(until("go")))
    dvm("submit", "-H", "node2:1", "sleep", 1000)
    slow = sh("trap 'sleep 0.5; exit' TERM", "touch up", "sleep 1000 & wait")
    dvm("submit", "-H", "node2:1", *slow)
    dvm("submit", "-n", 1, "--output-file", "where", "hostname")
    wait_until(Path("up").exists, "the jobs")
    os.kill(daemon_on(cluster["node2"]), signal.SIGTERM)
    assert not dvm("wait", 2, 3, status=125).err.rstrip().endswith("said")
    Path("go").touch()
    dvm("wait", 4)
    assert Path("where").read_text() == "node1\n"


@pytest.mark.parametrize("hosts", [["node1"] * 4, ["node1", "node2"]], ids=["one host", "two"])
def test_of_several_starts_of_one_name_one_succeeds(brood, hosts):
    for _ in range(25 if len(set(hosts)) == 1 else 6):
        starts = [
            brood.on(host).start("start", "--name", "x", "-H", "node1,node2") for host in hosts
        ]
        results = [start.wait(status=None) for start in starts]
        assert [result.status for result in results].count(0) == 1, results
        assert all("already" in result.message for result in results if result.status)
        brood("stop", "--dvm", "x")


def test_no_two_running_ranks_of_a_host_have_one_slot(start_dvm):
    dvm = start_dvm("-H", "node2:4")
    tell = "echo $BROOD_SLOT"
    first = dvm.start("run", "-n", 2, *sh(tell, until("go")))
    assert first.wait_for("\n", count=2).lines == ["0", "1"]
    assert dvm("run", "-n", 2, *sh(tell, "touch $BROOD_RANK", until("0"), until("1"))).lines == [
        "2",
        "3",
    ]
    Path("go").touch()
    first.wait()
    assert dvm("run", "-n", 1, *sh(tell)).out == "0\n"


@pytest.mark.parametrize("persistent", [False, True])
def test_ranks_get_the_limits_and_the_nice_value_of_the_command(start_dvm, brood, persistent):
    if persistent:
        start_dvm("-H", "node[1-2]", using=brood.over_ssh())
    where = "--dvm test" if persistent else "--rsh ssh -H node1,node2"
    tell = "ulimit -Ss -Sc -Sn -St -Sv -Sx | awk '{print $NF}' | xargs; nice"
    line = 'ulimit -Ss unlimited -Sc unlimited -Sn 500 -St 999 -Sx 77; exec nice -n 3 "$@"'
    inner = (brood.path, "run", *where.split(), "bash", "-c", tell)
    result = brood.cluster["node1"].run("bash", "-c", line, "bash", *inner)
    expected = ["unlimited unlimited 500 999 unlimited 77", str(min(os.nice(0) + 3, 19))]
    assert result.lines == sorted(2 * expected)
