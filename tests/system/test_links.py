"""Links under the settings that users and sites give ssh, on slow networks, and between builds."""

import ctypes
import fcntl
import os
import signal
import subprocess
from pathlib import Path

import pytest

from support import wait_until
from support.faults import direct_links, host_states, move_link, pids_of, script, up_until
from support.scripts import sh, until
from support.settings import CLUSTER

F_GETPIPE_SZ = 1032
PIDFD_OPEN, PIDFD_GETFD = 434, 438


@pytest.fixture
def ssh_config():
    path = CLUSTER / "home/.ssh/config"
    path.parent.mkdir(exist_ok=True)
    yield path
    path.unlink()


@pytest.mark.parametrize("persist", ["no", "60"])
def test_the_end_of_a_run_cuts_no_shared_ssh_connection(brood, cluster, ssh_config, persist):
    ssh_config.write_text(
        f"ControlMaster auto\nControlPath {Path.cwd()}/%h\nControlPersist {persist}\n"
    )
    run = ("run", "-H", "node2")
    short = brood.over_ssh().start(*run, *up_until("first"))
    short.wait_for("up")
    long = brood.over_ssh().start(*run, *up_until("second"))
    long.wait_for("up")
    wait = f"echo up; until [ -e {Path.cwd()}/second ]; do sleep 0.01; done"
    login = cluster["node1"].start("ssh", "-oControlPersist=no", "node2", wait)
    login.wait_for("up")
    Path("first").touch()
    short.wait()
    Path("second").touch()
    assert long.wait().out == "up\ndone\n"
    login.wait()


def may_copy_a_childs_descriptor():
    syscall = ctypes.CDLL(None).syscall
    with subprocess.Popen("cat", stdin=subprocess.PIPE) as child:
        process = syscall(PIDFD_OPEN, child.pid, 0)
        copy = syscall(PIDFD_GETFD, process, 0, 0)
        for fd in {process, copy} - {-1}:
            os.close(fd)
    return copy >= 0


def test_a_login_waits_for_no_delayed_ack(brood, cluster):
    def delayed_acks(host):
        names, counts = host.run("grep", "^TcpExt:", "/proc/net/netstat").out.splitlines()
        return int(counts.split()[names.split().index("DelayedACKs")])

    def delayed_acks_of(*words):
        hosts = cluster["node1"], cluster["node2"]
        before = sum(map(delayed_acks, hosts))
        hosts[0].run(*words)
        return sum(map(delayed_acks, hosts)) - before

    if not may_copy_a_childs_descriptor():
        pytest.skip("this kernel refuses pidfd_getfd()")
    # A daemon that gets no CPU for 40 ms comes too late for one login. Bare ssh has two in each.
    run = (brood.path, "run", "--rsh", "ssh", "-H", "node2", "true")
    assert any(delayed_acks_of(*run) == 0 for _ in range(5))


def test_a_master_that_exists_is_used(brood, cluster, ssh_config):
    ssh_config.write_text(f"ControlMaster auto\nControlPath {Path.cwd()}/%h\n")
    master = cluster["node1"].start("ssh", "-N", "node2")
    wait_until(Path("node2").exists, "the master")
    cluster["node2"].firewall(incoming="ct state new tcp flags syn reject with tcp reset")
    assert brood.over_ssh()("run", "-H", "node2", "hostname").out == "node2\n"
    master.signal(signal.SIGTERM)
    master.wait(status=None)


@pytest.mark.parametrize(
    "setting",
    [
        "RequestTTY force",
        "RemoteCommand tmux attach",
        "SessionType none",
        "StdinNull yes",
        "ForkAfterAuthentication yes",
        "IgnoreUnknown UseKeychain\nUseKeychain yes",
    ],
)
def test_settings_for_logins_do_not_break_a_link(brood, ssh_config, setting):
    ssh_config.write_text(f"{setting}\n")
    assert (
        brood.over_ssh()("run", "-H", "node2", "cat", input=b"\r\n\x03~.").stdout == b"\r\n\x03~."
    )


def test_a_remote_shell_that_insists_on_a_terminal_is_named(brood):
    rsh = script("rsh", 'exec ssh -tt "$@"')
    assert "terminal" in brood("run", "--rsh", rsh, "-H", "node2", "true", status=125).message


@pytest.fixture
def second_sshd(cluster):
    """second_sshd(SETTING...) starts one on port 2222 of node2."""
    started = []

    def start(*settings):
        options = [f"-o{setting}" for setting in settings]
        config = ("-f", CLUSTER / "etc/sshd_config", "-p", 2222)
        if (
            "Bad conf"
            in cluster["node2"].run("/usr/sbin/sshd", "-t", *config, *options, status=None).err
        ):
            pytest.skip(f"this sshd is too old for {settings}")
        started.append(cluster["node2"].start("/usr/sbin/sshd", "-De", *config, *options))
        started[0].wait_for("listening", stream="stderr")

    yield start
    for sshd in started:
        sshd.signal(signal.SIGTERM)


@pytest.mark.parametrize("bulk", [0, 5 << 20], ids=["idle", "moved"])
def test_sshd_finds_no_session_idle(brood, cluster, second_sshd, bulk):
    second_sshd("ChannelTimeout=session:*=3s")
    rank = sh(f"head -c {bulk} /dev/zero", "echo up", until("go"))
    job = brood.start("run", "--rsh", "ssh -p 2222", "--link-timeout", 600, "-H", "node2", *rank)
    job.wait_for("up")
    if bulk:
        wait_until(lambda: len(direct_links(cluster["node2"])) == 2, "the link to move")
    # An idle session that begins later has been cut when this returns.
    cluster["node1"].run("ssh", "-p", 2222, "node2", "cat", stdin=subprocess.PIPE, status=None)
    assert len(pids_of(cluster["node1"], "ssh -p 2222")) == 1
    Path("go").touch()
    assert job.wait().err == ""


def test_ssh_gets_a_large_pipe_only_for_bulk(start_dvm, cluster):
    dvm = start_dvm("--host", "node2", "--rsh", "ssh")
    (ssh,) = pids_of(cluster["node1"], "ssh ")

    def largest_pipe():
        pipes = [fd for fd in Path(f"/proc/{ssh}/fd").iterdir() if fd.is_fifo()]
        ends = [os.open(pipe, os.O_RDONLY | os.O_NONBLOCK) for pipe in pipes]
        sizes = [fcntl.fcntl(end, F_GETPIPE_SZ) for end in ends]
        for end in ends:
            os.close(end)
        return max(sizes)

    dvm("run", "hostname")
    assert largest_pipe() < 1 << 20
    dvm("run", "head", "-c", 500_000, "/dev/zero")
    assert largest_pipe() == 1 << 20


def test_a_link_that_has_moved_outlives_its_ssh(start_dvm, cluster):
    dvm = start_dvm("--host", "node2", "--rsh", "ssh")
    move_link(dvm, "node2")
    dvm("run", "true")
    (ssh,) = pids_of(cluster["node1"], "ssh ")
    os.kill(ssh, signal.SIGKILL)
    wait_until(lambda: not pids_of(cluster["node2"], "sshd"), "the session to end")
    assert dvm("run", "hostname").out == "node2\n"


def test_the_port_of_a_host_is_given_to_ssh(brood, cluster, second_sshd):
    second_sshd()
    cluster["node2"].firewall(incoming="tcp dport 22 reject with tcp reset")
    Path("hosts").write_text("node2 slots=1 port=2222\nnode3 slots=1\n")
    assert brood.over_ssh()("run", "--hostfile", "hosts", "hostname").lines == ["node2", "node3"]
    assert "no problem" in brood.over_ssh()("doctor", "--hostfile", "hosts").out


@pytest.fixture
def second_network(cluster):
    for number, host in enumerate(cluster, 1):
        host.run("ip", "address", "add", f"10.88.0.{number}/24", "dev", "eth0", "label", "eth0:b")
    yield "eth0:b"
    for number, host in enumerate(cluster, 1):
        host.run("ip", "address", "del", f"10.88.0.{number}/24", "dev", "eth0")


def test_direct_links_keep_to_the_interface_that_is_named(second_network, start_dvm, cluster):
    port = move_link(start_dvm("--host", "node2", "-iface", second_network), "node2")
    listening = cluster["node1"].run("ss", "-Hltn", f"sport = :{port}").out
    assert (
        f"10.88.0.1:{port}" in listening
        and f"10.88.0.1:{port}" in direct_links(cluster["node2"])[0]
    )


def test_a_missing_interface_is_named_under_srun(slurm, brood):
    run = ("salloc", "--quiet", "--nodelist=node2", brood.path, "run", "-iface", "ib7", "true")
    assert "no network interface ib7" in slurm.run(*run, status=125).message


@pytest.fixture
def slow_down(cluster):
    queue = ("tc", "qdisc", "replace", "dev", "eth0", "root")
    yield lambda: cluster["node1"].run(
        *queue, "tbf", "rate", "2mbit", "burst", "16k", "limit", "32k"
    )
    cluster["node1"].run("tc", "qdisc", "del", "dev", "eth0", "root", status=None)


def test_a_frame_that_is_slow_to_cross_is_no_silence(start_dvm, slow_down):
    dvm = start_dvm("--host", "node2", "--link-timeout", 3)
    move_link(dvm, "node2")
    slow_down()
    arguments = ["x" * 100_000] * 11
    assert dvm("run", "sh", "-c", "echo $#", "sh", *arguments).out == "11\n"
    assert host_states(dvm)["node2"] == "up"


@pytest.fixture(params=["1", "2 $SLURMD_NODENAME"], ids=["nameless", "named"])
def uneven_brood(request, brood, cluster):
    """Its path on node3 holds a build that speaks another version of the protocol."""
    own = brood.copied_to(Path("prefix").absolute())
    greeting = f"echo; echo brood-daemon-speaks-{request.param}; exit 125"
    other = script("other", f'[ "$1" != daemon ] || {{ {greeting}; }}; exec {brood.path} "$@"')
    cluster["node3"].run("mount", "--bind", other, own.path)
    yield own
    cluster["node3"].run("umount", "--lazy", own.path)


@pytest.mark.parametrize("way", ["ssh", "srun"])
def test_a_host_with_another_build_is_refused_by_name(request, cluster, uneven_brood, way):
    command = (uneven_brood.path, "--rsh", "ssh", "-H", "node[2-4]")
    within = ()
    if way == "srun":
        request.getfixturevalue("slurm")
        within, command = ("salloc", "--quiet", "--nodelist=node[2-4]"), command[:1]

    def call(name, *words, status):
        return cluster["node1"].run(*within, command[0], name, *command[1:], *words, status=status)

    message = call("run", "true", status=125).message
    assert "host node3 did not come up: it has another version" in message
    problems = [line for line in call("doctor", status=1).lines if line.startswith("problem")]
    assert len(problems) == 1 and "node3: it has another version" in problems[0]


def test_a_remote_shell_that_has_said_nothing_is_not_quoted(start_dvm, cluster):
    dvm = start_dvm("--host", "node2", "--link-timeout", 1)
    job = dvm.start("run", *up_until("never"))
    job.wait_for("up")
    for pid in pids_of(cluster["node2"], str(dvm.path)):
        os.kill(pid, signal.SIGSTOP)
    assert "silent for 1 s; the DVM's log" in job.wait(status=125).message
    cluster["node2"].crash()


@pytest.mark.parametrize("hosts", [["node1.1-worker-0.test"], ["node1.a.test", "node1.b.test"]])
def test_a_name_that_only_begins_like_this_machines_is_another_host(brood, hosts):
    rsh = script(
        "rsh", 'case $1 in *.b.*) to=node3 ;; *) to=node2 ;; esac; shift; on-node $to "$@"'
    )
    result = brood("run", "--rsh", rsh, "-H", ",".join(hosts), "hostname")
    assert result.lines == ["node2", "node3"][: len(hosts)]


def test_this_machines_own_full_name_is_still_local(brood, cluster):
    Path("hosts").write_text("10.77.0.2 node1.site.test node1\n")
    run = f"mount --bind hosts /etc/hosts; {brood.path} run --rsh false -H node1.site.test hostname"
    assert cluster["node1"].run("unshare", "--mount", "sh", "-ec", run).out == "node1\n"
