"""Hosts that die, fall silent or never come up."""

import os
import signal
from pathlib import Path

import pytest

from support import wait_until
from support.faults import (
    STUBBORN,
    daemon_on,
    host_states,
    move_link,
    parent_of,
    pids_of,
    script,
    up_until,
)
from support.protocol import protocol_version
from support.steps import HANG, spawn

HOSTS = ("--host", "node[1-3]:2")
ON_2_AND_3 = ("run", "--host", "node2:1,node3:1", "--grace", 0.1)


def start_victim_and_bystander(dvm):
    victim = dvm.start(*ON_2_AND_3, *STUBBORN)
    bystander = dvm.start("run", "--host", "node1:1,node3:1", *up_until("go"))
    for job in (victim, bystander):
        job.wait_for("up", count=2)
    return victim, bystander


def assert_goes_on_without_node2(dvm, bystander):
    wait_until(
        lambda: host_states(dvm) == {"node1": "up", "node2": "lost", "node3": "up"}, "the loss"
    )
    Path("go").touch()
    assert bystander.wait().err == ""
    assert dvm("run", "hostname").lines == ["node1", "node1", "node3", "node3"]


@pytest.mark.parametrize("rsh", ["on-node", "ssh"])
@pytest.mark.parametrize("fate", ["crash", "daemon killed", "daemon terminated", "keeper killed"])
def test_a_lost_host_fails_only_the_families_on_it(start_dvm, cluster, rsh, fate):
    dvm = start_dvm(*HOSTS, "--rsh", rsh)
    victim, bystander = start_victim_and_bystander(dvm)
    node2 = cluster["node2"]
    daemon = daemon_on(node2)
    if fate == "crash":
        node2.crash()
    else:
        number = signal.SIGKILL if "killed" in fate else signal.SIGTERM
        os.kill(parent_of(daemon) if "keeper" in fate else daemon, number)
    cause = "on node2 cannot go on" if "terminated" in fate else "lost host node2"
    assert cause in victim.wait(status=125).message
    assert_goes_on_without_node2(dvm, bystander)
    wait_until(lambda: not node2.processes() and not node2.new_files(), "node2 to be clean")


@pytest.mark.parametrize("link", ["remote shell", "direct"])
def test_a_terminated_daemon_delivers_the_last_words_of_its_ranks(start_dvm, cluster, link):
    dvm = start_dvm(*HOSTS)
    if link == "direct":
        move_link(dvm, "node2")
    rank = "trap 'seq 30000; exit' TERM; echo $$ >pid; echo up; while sleep 0.01; do :; done"
    job = dvm.start("run", "--host", "node2:1", "--grace", 60, "sh", "-c", rank)
    job.wait_for("up")
    shell = int(Path("pid").read_text())
    head, daemon = daemon_on(cluster["node1"]), daemon_on(cluster["node2"])
    # While the head stands still, all that the rank writes piles up on the way to it.
    os.kill(head, signal.SIGSTOP)
    os.kill(daemon, signal.SIGTERM)
    os.kill(shell, signal.SIGTERM)
    wait_until(lambda: not Path(f"/proc/{shell}").exists(), "the rank to be reaped")
    os.kill(head, signal.SIGCONT)
    assert job.wait(status=125).out.split() == ["up", *map(str, range(1, 30001))]


def test_a_daemon_that_is_hung_up_on_is_clean_when_the_command_returns(brood, cluster):
    litter = 'mkdir -p "$PMIX_SERVER_TMPDIR/x"; cd "$PMIX_SERVER_TMPDIR/x"; seq 20000 | xargs touch'
    job = brood.start("run", "-H", "node2", "sh", "-c", f"{litter}; echo up; exec sleep 1000")
    job.wait_for("up")
    os.kill(daemon_on(cluster["node2"]), signal.SIGHUP)
    job.wait(status=125)
    assert not cluster["node2"].new_files()


@pytest.mark.parametrize("link", ["ssh", "direct"])
def test_both_sides_give_up_a_silent_link(start_dvm, cluster, link):
    dvm = start_dvm(*HOSTS, "--rsh", "ssh", "--link-timeout", 2)
    node2 = cluster["node2"]
    if link == "direct":
        move_link(dvm, "node2")
    victim, bystander = start_victim_and_bystander(dvm)
    beyond = dvm.on("node2").start("run", "--host", "node1:1", *up_until("never"))
    beyond.wait_for("up")
    node2.cut_off()
    assert "lost host node2: its link was silent for 2 s" in victim.wait(status=125).message
    assert "lost host node1: its link was silent" in beyond.wait(status=125).message
    wait_until(lambda: not pids_of(cluster, "sleep 1000") and not node2.new_files(), "clean-up")
    assert_goes_on_without_node2(dvm, bystander)
    node2.crash()  # sshd would wait for TCP to give up.


def test_a_link_that_comes_back_in_time_is_not_lost(brood, cluster):
    job = brood.over_ssh().start("run", "-H", "node2", *up_until("go"))
    job.wait_for("up")
    cluster["node2"].cut_off()
    Path("go").touch()
    wait_until(lambda: not pids_of(cluster["node2"], "sh -c echo"), "the rank to end")
    cluster["node2"].heal()
    assert job.wait().out == "up\ndone\n"


def test_a_second_interrupt_does_not_wait_for_a_silent_host(brood, cluster):
    job = brood.over_ssh().start(
        "run", "-H", "node1,node2", "--link-timeout", 1000, *up_until("go")
    )
    job.wait_for("up", count=2)
    cluster["node2"].cut_off()
    job.signal(signal.SIGINT)
    job.wait_for("SIGINT", stream="stderr")
    wait_until(lambda: job.ended() or job.signal(signal.SIGINT), "brood to give up", timeout=30)
    job.wait(status=130)
    cluster["node2"].crash()


def test_a_private_dvm_can_lose_a_host_that_has_no_rank(brood, cluster):
    job = brood.start("run", "-H", "node1,node2", "-n", 1, *up_until("go"))
    job.wait_for("up")
    cluster["node2"].crash()
    wait_until(lambda: host_states(brood)["node2"] == "lost", "the loss")
    Path("go").touch()
    assert job.wait().err == ""


def test_a_family_fails_with_the_host_of_its_child(brood, cluster, steps):
    family = steps("init", spawn(1, steps("init say=up", HANG)), HANG)
    job = brood.start("run", "-H", "node1,node2", "-n", 1, *family)
    job.wait_for("up")
    cluster["node2"].crash()
    assert "job 2 lost host node2" in job.wait(status=125).message


@pytest.mark.parametrize("command", ["run", "submit"])
def test_a_job_ends_with_the_host_that_takes_its_output(start_dvm, cluster, command):
    dvm = start_dvm("--host", "node[1-3]")
    dvm.on("node2").start(command, "--host", "node3", "sleep", 1000)
    wait_until(lambda: pids_of(cluster["node3"], "sleep"), "the rank")
    cluster["node2"].crash()
    assert "lost host node2, which took its output" in dvm("attach", 1, status=125).message


def test_stop_does_not_wait_for_a_silent_host(start_dvm, cluster):
    dvm = start_dvm("--host", "node[1-3]", "--rsh", "ssh", "--link-timeout", 1000)
    cluster["node2"].cut_off()
    dvm.on("node3")("stop")
    cluster["node2"].crash()


def test_a_queued_job_that_needs_the_lost_host_fails(start_dvm, cluster):
    dvm = start_dvm("--host", "node1,node2")
    running = dvm.start("run", "-n", 1, *up_until("go"))
    running.wait_for("up")
    queued = dvm.start("run", "-n", 2, "true")
    wait_until(lambda: len(dvm.json("ps")) == 2, "the job to queue")
    cluster["node2"].crash()
    assert "can no longer run" in queued.wait(status=125).message
    Path("go").touch()
    running.wait()


@pytest.mark.parametrize("rsh", ["on-node", "ssh"])
@pytest.mark.parametrize("victim", ["head", "keeper"])
def test_when_the_head_dies_every_daemon_cleans_up_and_leaves(start_dvm, cluster, rsh, victim):
    dvm = start_dvm(*HOSTS, "--rsh", rsh)
    job = dvm.on("node3").start(*ON_2_AND_3, *STUBBORN)
    job.wait_for("up", count=2)
    head = daemon_on(cluster["node1"])
    if victim == "head":
        os.kill(head, signal.SIGKILL)
        assert "node3 lost host node1" in job.wait(status=125).message
    else:
        os.kill(parent_of(head), signal.SIGKILL)
        assert "its DVM is stopping" in job.wait(status=143).message
    cluster.assert_clean()


def test_a_host_that_is_lost_while_another_still_starts_fails_the_start(brood, cluster):
    rsh = script("rsh", '[ $1 = node2 ] || exec sleep 1000; exec on-node "$@"')
    job = brood.start("run", "--verbose", "--rsh", rsh, "-H", "node2,node3", "true")
    job.wait_for("host node2 is up", stream="stderr")
    cluster["node2"].crash()
    assert "lost host node2" in job.wait(status=125, timeout=20).messages[-1]


def test_a_host_that_never_answers_is_named(brood, cluster):
    cluster["node3"].cut_off()
    run = ("run", "-H", "node1,node3", "--start-timeout", 0.5, "touch", "ran")
    assert brood.over_ssh()(*run, status=125).message == (
        "brood: host node3 did not come up: after 0.5 s, the remote shell had not started brood"
    )
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("remote_shell", "account"),
    [
        ("echo 'Password:' >&2; exec sleep 1000", ["had not started brood", "said: Password:"]),
        ("echo Welcome; exec sleep 1000", ["the login had worked", "said: Welcome"]),
        (
            f"trap '' TERM; echo brood-daemon-speaks-{protocol_version()}; sleep 1000",
            ["its daemon was not ready"],
        ),
        ("echo brood-daemon-speaks-0; exec sleep 1000", ["another version of brood"]),
        ("printf 'no\\033[2J\\r\\nway' >&2; exit 255", ["exited with 255: no [2J way"]),
        ('exec on-node "$1" /missing/brood', ["exited with 127", "/missing/brood: not found"]),
        ("exec yes", ["the login had worked", "y y y"]),
        ("true", ["exited with 0"]),
    ],
)
def test_the_message_has_the_stage_and_the_words_of_the_remote_shell(brood, remote_shell, account):
    options = ("--rsh", script("rsh", remote_shell), "--start-timeout", 0.5)
    message = brood("run", "-H", "node2", *options, "true", status=125).message
    assert all(part in message for part in ["host node2 did not come up", *account]), message


@pytest.mark.parametrize("command", [("run", "true"), ("start",)])
def test_one_unknown_host_fails_the_start_with_the_words_of_ssh(brood, command):
    message = brood.over_ssh()(command[0], "-H", "node2,nowhere", *command[1:], status=125).message
    assert "host nowhere" in message and "Could not resolve hostname" in message


def test_a_remote_shell_that_does_not_exist(brood):
    message = brood("run", "--rsh", "no-such-shell", "-H", "node2", "true", status=125).message
    assert "no-such-shell: not found" in message


@pytest.fixture
def with_srun(brood, tmp_path):
    """with_srun(TEXT) is brood in an allocation of two hosts, where srun is that script."""

    def make(text):
        script("srun", text)
        allocation = {"JOB_ID": 1, "JOB_NODELIST": "node[2-3]", "TASKS_PER_NODE": "1(x2)"}
        variables = {f"SLURM_{name}": value for name, value in allocation.items()}
        return brood.with_env(BROOD_RSH=None, PATH=f"{tmp_path}:/usr/bin:/bin", **variables)

    return make


def test_an_srun_that_fails_is_quoted(with_srun):
    brood = with_srun("echo 'srun: error: Invalid job id' >&2; exit 1")
    assert "exited with 1: srun: error: Invalid job id" in brood("run", "true", status=125).message


def test_an_srun_that_hangs_is_quoted_and_ended(with_srun):
    brood = with_srun("echo 'srun: step creation temporarily disabled' >&2; sleep 1000; true")
    message = brood("run", "--start-timeout", 0.5, "true", status=125).message
    assert "did not come up" in message and "temporarily disabled" in message


@pytest.mark.parametrize("victim", ["launcher", "head"])
def test_an_srun_that_hangs_does_not_outlive_a_kill(with_srun, cluster, victim):
    job = with_srun("exec sleep 1000").start("run", "true")
    wait_until(lambda: pids_of(cluster, "sleep 1000"), "srun")
    os.kill(job.pid if victim == "launcher" else daemon_on(cluster["node1"]), signal.SIGKILL)
    job.wait(status=None)


@pytest.mark.parametrize("verdict", ["drop", "reject with tcp reset"])
def test_a_daemon_under_srun_that_cannot_call_back_is_named(slurm, cluster, brood, verdict):
    # brood's port is known only once it calls srun, and Slurm's own must stay open.
    port = "ss -Hltnp | sed -n '/\"brood/s/.*\\*:\\([0-9]*\\) .*/\\1/p'"
    cluster["node3"].firewall()
    block = f"enter-node node3 nft insert rule inet test output tcp dport $({port}) {verdict}"
    script("srun", f'{block}; exec /usr/bin/srun "$@"')
    run = (
        "env",
        f"PATH={Path.cwd()}:{cluster.env['PATH']}",
        brood.path,
        "run",
        "--start-timeout",
        2,
        "true",
    )
    result = slurm.run("salloc", "--quiet", "--nodelist=node[2-3]", *run, status=125)
    assert "host node3 did not come up" in result.message
    assert verdict == "drop" or "node3 cannot connect to port" in result.message


def test_adding_a_bad_host_leaves_the_dvm_as_it_was(start_dvm):
    dvm = start_dvm("--host", "node1,node2")
    message = dvm("hosts", "--add", "nowhere", status=125).message
    assert "host nowhere did not come up" in message and "no route to host" in message
    assert dvm("run", "hostname").lines == ["node1", "node2"]


def test_a_lost_host_can_be_added_again(start_dvm, cluster):
    dvm = start_dvm("--host", "node1,node2")
    cluster["node2"].crash()
    wait_until(lambda: host_states(dvm)["node2"] == "lost", "the loss")
    assert "node2" in dvm("run", "--host", "node2", "true", status=None).message
    dvm("hosts", "--add", "node2:2")
    assert [host["name"] for host in dvm.json("hosts")] == ["node1", "node2"]
    assert dvm.on("node2")("run", "--host", "node2", "hostname").lines == ["node2"] * 2
