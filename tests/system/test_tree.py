"""Trees of more than one level, and the loss of their inner daemons.

With a fan-out of 2, node4 and node5 are the children of node2, with ssh and under Slurm alike.
"""

import os
import signal
from pathlib import Path

import pytest

from support import wait_until
from support.faults import STUBBORN, daemon_on, host_states, move_link, pids_of, script, up_until
from support.scripts import by_rank, sh, until
from support.steps import column, spawn

TREE = {"node2": "node1", "node3": "node1", "node4": "node2", "node5": "node2"}
WITHOUT_NODE2 = dict.fromkeys(["node3", "node4", "node5"], "node1")
BELOW = ("--host", "node4:1,node5:1")
COUNT = 200_000


def parents(dvm):
    hosts = dvm.json("hosts")
    return {h["name"]: h["parent"] for h in hosts if h["state"] == "up" and h.get("parent")}


@pytest.fixture
def start_tree(request, brood, cluster, start_dvm):
    """start_tree(AGENT, OPTION...) is a DVM with two slots on each of node2 to node5."""
    narrow = brood.with_env(BROOD_FAN_OUT=2)

    def start(agent, *options):
        if agent != "srun":
            return start_dvm("--host", "node[2-5]:2", "--rsh", agent, *options, using=narrow)
        slurm = request.getfixturevalue("slurm")
        allocation = ("salloc", "--quiet", "--nodelist=node[2-5]", "--ntasks-per-node=2")
        hold = sh('"$0" start --name test "$@" && echo started', until("stop"), '"$0" stop --force')
        job = slurm.start(*allocation, *hold, brood.path, *options, env=narrow.env)
        request.addfinalizer(lambda: (Path("stop").touch(), job.wait(status=None)))
        job.wait_for("started")
        return brood.with_env(BROOD_DVM="test")

    return start


def pid_of(dvm, name):
    return next(host["pid"] for host in dvm.json("hosts") if host["name"] == name)


def numbers(first, last):
    return "".join(f"{number}\n" for number in range(first, last + 1))


def lines_by_host(output):
    found = {}
    for line in output.splitlines():
        host, text = line.split()
        found.setdefault(host, []).append(text + "\n")
    return {host: "".join(lines) for host, lines in found.items()}


@pytest.mark.parametrize(
    ("agent", "fate"),
    [
        *(
            ("ssh", fate)
            for fate in ("killed", "crashed", "silent", "terminated", "moved", "walled")
        ),
        ("ssh", "walled-unlinked"),
        ("on-node", "killed"),
        ("srun", "killed"),
    ],
)
def test_jobs_below_a_lost_daemon_lose_and_repeat_no_byte(start_tree, cluster, agent, fate):
    dvm = start_tree(agent, "--link-timeout", 2 if fate == "silent" else 60)
    assert parents(dvm) == TREE
    node2, inner = cluster["node2"], pid_of(dvm, "node2")
    if fate == "moved":
        move_link(dvm, "node4")
    if fate.startswith("walled"):
        only_ssh = "tcp dport != 22 tcp flags & (syn | ack) == syn"
        cluster["node4"].firewall(outgoing=f"{only_ssh} drop")
        cluster["node5"].firewall(outgoing=f"{only_ssh} reject with tcp reset")
    victim = dvm.start("run", "--host", "node2:1", "--grace", 0.1, *STUBBORN)
    first, rest = 'read -r line; echo "$BROOD_HOST $line"', 'exec sed "s/^/$BROOD_HOST /"'
    rank = sh(first, until("go"), "touch going.$BROOD_HOST", rest)
    job = dvm.start("run", *BELOW, "--stdin", "all", *rank, input=numbers(1, COUNT))
    victim.wait_for("up")
    job.wait_for(" 1\n", count=2)
    # While it stands still, input and output pile up in it and on the way to it.
    os.kill(inner, signal.SIGSTOP)
    Path("go").touch()
    wait_until(lambda: len(list(Path().glob("going.*"))) == 2, "the ranks to go on")
    if fate == "crashed":
        node2.crash()
    elif fate == "silent":
        node2.cut_off()
    elif fate == "walled-unlinked":
        (ssh,) = [
            pid
            for pid, words in cluster["node1"].processes().items()
            if " node2 " in words and words.startswith("ssh")
        ]
        os.kill(ssh, signal.SIGKILL)
    else:
        os.kill(inner, signal.SIGTERM if fate == "terminated" else signal.SIGKILL)
    if fate in ("silent", "terminated", "walled-unlinked"):
        os.kill(inner, signal.SIGCONT)
    result = job.wait()
    assert result.err == ""
    assert lines_by_host(result.out) == dict.fromkeys(["node4", "node5"], numbers(1, COUNT))
    assert "node2" in victim.wait(status=125).message
    wait_until(lambda: parents(dvm) == WITHOUT_NODE2, "the new parents")
    assert dvm.on("node5")("run", "-ppn", 1, "hostname").lines == list(WITHOUT_NODE2)
    if fate == "silent":
        for name in ("node2", "node4", "node5"):
            # Their sshd would wait for TCP to give up.
            for pid in pids_of(cluster[name], "sshd"):
                os.kill(pid, signal.SIGKILL)


def test_a_fence_that_a_lost_daemon_held_half_merged_completes(start_tree, steps):
    dvm = start_tree("ssh")
    inner = pid_of(dvm, "node2")
    wait = sh("echo up", by_rank(":", ":", until("go")), 'exec "$0" "$@"')
    family = steps("init barrier report=world finalize")
    job = dvm.start("run", "--host", "node3:1,node4:1,node5:1", *wait, *family)
    job.wait_for("up", count=3)
    wait_until(lambda: "rank 2" in (dvm.json("ps")[0]["waiting"] or ""), "the others to wait")
    os.kill(inner, signal.SIGSTOP)
    Path("go").touch()
    wait_until(lambda: "no answer" in (dvm.json("ps")[0]["waiting"] or ""), "the silence")
    os.kill(inner, signal.SIGKILL)
    assert column(job.wait(), "host", "world") == ["node3", "node4", "node5"]


def test_a_family_spawns_and_aborts_across_levels(start_tree, steps):
    dvm = start_tree("srun")
    child = steps("init report=child talk disconnect finalize")
    result = dvm("run", "-n", 1, *steps("init", spawn(7, child), "talk disconnect finalize"))
    assert set(column(result, "host", "child")) == set(TREE)
    assert "MPI_Abort" in dvm("run", *steps("init barrier abort=9"), status=9).message


def test_a_daemon_whose_ssh_is_killed_stays(start_tree, cluster):
    dvm = start_tree("ssh")
    job = dvm.start("run", *up_until("go"))
    job.wait_for("up", count=8)
    for ssh in pids_of(cluster["node2"], "ssh "):
        os.kill(ssh, signal.SIGKILL)
    wait_until(lambda: parents(dvm) == WITHOUT_NODE2 | {"node2": "node1"}, "the new parents")
    Path("go").touch()
    assert job.wait().out.count("done") == 8


def test_a_daemon_that_dies_with_its_parent_is_lost_too(start_tree, cluster):
    dvm = start_tree("on-node", "--link-timeout", 1)
    job = dvm.start("run", "--host", "node4:1", *up_until("never"))
    job.wait_for("up")
    os.kill(daemon_on(cluster["node2"]), signal.SIGSTOP)
    cluster["node4"].crash()
    cluster["node2"].crash()
    assert "lost host node4: its parent was lost" in job.wait(status=125).message
    assert parents(dvm) == {"node3": "node1", "node5": "node1"}


@pytest.mark.parametrize("first", ["parent", "children"])
def test_daemons_that_all_get_term_deliver_their_last_output(start_tree, cluster, first):
    dvm = start_tree("ssh")
    rank = "trap 'seq 20000; exit' TERM; echo up; while sleep 0.01; do :; done"
    job = dvm.start("run", *BELOW, "--grace", 60, "sh", "-c", rank)
    job.wait_for("up", count=2)
    daemons = [pid_of(dvm, name) for name in ("node2", "node4", "node5")]
    for daemon in daemons if first == "parent" else reversed(daemons):
        os.kill(daemon, signal.SIGTERM)
    expected = sorted(["up", *numbers(1, 20000).split()] * 2)
    assert job.wait(status=125).lines == expected
    wait_until(lambda: parents(dvm) == {"node3": "node1"}, "the losses", timeout=20)


def test_when_the_head_dies_every_level_cleans_up_and_leaves(start_tree, cluster):
    dvm = start_tree("ssh")
    job = dvm.on("node4").start("run", *STUBBORN)
    job.wait_for("up", count=8)
    os.kill(daemon_on(cluster["node1"]), signal.SIGKILL)
    assert "nor could it join the head on node1" in job.wait(status=125, timeout=20).message
    cluster.assert_clean()


def test_under_slurm_the_head_keeps_only_the_connections_of_its_children(start_tree, cluster):
    start_tree("srun")

    def connections():
        lines = cluster["node1"].run("ss", "-Htnp", "state", "established").lines
        return sum("brood-tls" in line for line in lines)

    def helpers():
        return sum(words.endswith("brood-tls") for words in cluster["node4"].processes().values())

    wait_until(lambda: connections() == 2, "the head to close the first connections")
    wait_until(lambda: helpers() == 1, "the brood-tls of the first connection to end")


def test_under_slurm_a_daemon_that_cannot_reach_its_parent_stays_with_the_head(start_tree, cluster):
    cluster["node4"].firewall(outgoing="ip daddr node2 tcp flags syn reject with tcp reset")
    dvm = start_tree("srun")
    assert parents(dvm) == TREE | {"node4": "node1"}
    assert dvm("run", "-ppn", 1, "hostname").lines == list(TREE)


def test_simulated_hosts_outlive_daemons_of_every_level(brood, start_dvm, cluster):
    dvm = start_dvm("--simulate-hosts", 20, using=brood.with_env(BROOD_FAN_OUT=2))
    hosts = dvm.json("hosts")
    # A parent and its child at once, and then one that has a new parent already.
    doomed = [hosts[number] for number in (1, 3, 4)]
    others = [host["name"] for host in hosts if host not in doomed]
    loop = "until [ -e go ]; do i=$((i + 1)); echo $BROOD_HOST $i; sleep 0.01; done"
    job = dvm.start("run", "--host", ",".join(others), "-ppn", 1, *sh(loop, "echo $i >$BROOD_HOST"))
    job.wait_for(" 1\n", count=len(others))
    for host in doomed[:2]:
        os.kill(host["pid"], signal.SIGKILL)
    wait_until(lambda: parents(dvm)[doomed[2]["name"]] == hosts[0]["name"], "the new parent")
    os.kill(doomed[2]["pid"], signal.SIGKILL)
    wait_until(lambda: host_states(dvm)[doomed[2]["name"]] == "lost", "the loss")
    Path("go").touch()
    found = lines_by_host(job.wait().out)
    assert found == {name: numbers(1, int(Path(name).read_text())) for name in others}


def test_one_failed_login_does_not_flatten_the_tree(brood, start_dvm):
    refuse = 'if [ $1 = h3 ] && [ "$(hostname)" != node1 ]; then exit 255; fi'
    rsh = script("rsh", f'{refuse}; shift; exec on-node node2 "$@"')
    dvm = start_dvm("--host", "h[1-3]", "--rsh", rsh, using=brood.with_env(BROOD_FAN_OUT=2))
    dvm("hosts", "--add", "h[4-8]")
    assert parents(dvm) == {
        **dict.fromkeys(["h1", "h2", "h3"], "node1"),
        **{"h4": "h1", "h5": "h2", "h6": "h2", "h7": "h3", "h8": "h3"},
    }


@pytest.mark.parametrize("value", ["1", "many", "4x"])
def test_a_wrong_fan_out_is_refused(brood, value):
    assert "BROOD_FAN_OUT" in brood.with_env(BROOD_FAN_OUT=value)("run", "true", status=125).message
