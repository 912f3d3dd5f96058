"""Who gets in, what a broken connection costs, and text that must stay text.

The PMIx port has its own tests, in test_pmix_faults.py.
"""

import contextlib
import os
import re
import resource
import socket
import struct
import sys
from pathlib import Path

import pytest

from support import REPOSITORY, wait_until
from support.faults import move_link, script, tls_helper_on, up_until
from support.process import DEADLINE
from support.protocol import protocol_version

MAGIC = ord("b") << 24 | protocol_version()
PORTS = range(6)
WIRE = (REPOSITORY / "src/common/schema/envelope.proto").read_text().partition("oneof body")[2]
KINDS = {name: int(number) for name, number in re.findall(r"(\w+) = (\d+);", WIRE)}


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def frame(kind, port=0):
    """An empty message of that kind, for a port of daemon 0."""
    envelope = varint(4 << 3) + varint(port) + varint(KINDS[kind] << 3 | 2) + varint(0)
    return struct.pack("!III", MAGIC, len(envelope), 0) + envelope


BROKEN = {
    "another protocol": b"GET / HTTP/1.1\r\n\r\n",
    "oversized envelope": struct.pack("!III", MAGIC, 0xFFFFFFFF, 0),
    "oversized bulk": struct.pack("!III", MAGIC, 2, 0xFFFFFFFF),
    "malformed envelope": struct.pack("!III", MAGIC, 4, 0) + b"\xff" * 4,
    "no message": struct.pack("!III", MAGIC, 0, 0),
}
CUT = [frame("shutdown")[:5], frame("shutdown")[:-1], struct.pack("!III", MAGIC, 1 << 20, 1 << 29)]

# Sends its stdin to an abstract socket, and prints how much comes back before that closes.
CALL = """import contextlib, socket, sys
with socket.socket(socket.AF_UNIX) as door:
    door.connect("\\0" + sys.argv[1])
    answer = b""
    with contextlib.suppress(ConnectionError):
        door.sendall(sys.stdin.buffer.read())
        answer = door.recv(1)
    print(len(answer))"""


def door_name():
    return re.search(r"@(brood/0/\S+/test)", Path("/proc/net/unix").read_text())[1]


def call_door():
    door = socket.socket(socket.AF_UNIX)
    door.settimeout(DEADLINE)
    door.connect("\0" + door_name())
    return door


def assert_closed(connection):
    with connection, contextlib.suppress(ConnectionResetError):
        while connection.recv(4096):
            pass


@pytest.fixture
def dvm(start_dvm):
    """A DVM with a job on both hosts, which must come through the test unharmed.

    What the head sends to a host through the remote shell is kept in sent.HOST.
    """
    rsh = script(
        "rsh", f"""exec bash -c 'exec on-node "$@" < <(tee "$0")' {Path.cwd()}/sent.$1 "$@" """
    )
    dvm = start_dvm("--host", "node[1-2]:2", "--rsh", rsh)
    job = dvm.start("run", "-n", 2, "--nodes", 2, *up_until("go"))
    job.wait_for("up", count=2)
    yield dvm
    assert dvm("run", "-n", 2, "--nodes", 2, "hostname").lines == ["node1", "node2"]
    Path("go").touch()
    assert job.wait().err == ""


@pytest.fixture
def secret(dvm):
    return re.search(rb"\x1a\x40([0-9a-f]{64})", Path("sent.node2").read_bytes())[1]


@pytest.fixture
def tls_port(dvm):
    return move_link(dvm, "node2")


def call_tls(cluster, port, key, data, **options):
    """Returns once the daemon has closed the connection."""
    client = ("openssl", "s_client", "-brief", "-ign_eof", "-connect", f"node1:{port}")
    proof = ("-psk_identity", "brood", "-psk", key.hex()) if key else ()
    return cluster["node3"].run(*client, *proof, input=data, status=None, **options)


def test_a_strangers_commands_find_no_dvm(dvm, stranger):
    for command in (("ps",), ("stop", "--force"), ("run", "--dvm", "test", "id")):
        assert "no DVM" in stranger(*command, status=125).message


def test_the_command_socket_refuses_a_stranger(dvm, cluster):
    call = (sys.executable, "-c", CALL, door_name())
    assert cluster["node1"].run(*call, input=frame("shutdown"), stranger=True).out == "0\n"


def test_the_same_call_from_the_owner_is_obeyed(start_dvm, cluster):
    start_dvm("--host", "node1")
    cluster["node1"].run(sys.executable, "-c", CALL, door_name(), input=frame("shutdown"))
    cluster.assert_clean()


def test_a_command_tells_nothing_to_a_strangers_socket_of_the_same_name(brood, cluster):
    pose = """import socket
door = socket.socket(socket.AF_UNIX)
door.bind("\\0brood/0/brood-000000000000/0/0000000000/test")
door.listen()
print("listening", flush=True)
print(door.accept()[0].recv(4096))"""
    impostor = cluster["node1"].start(sys.executable, "-c", pose, stranger=True)
    impostor.wait_for("listening")
    assert "no DVM named test" in brood("run", "--dvm", "test", "true", status=125).message
    assert impostor.wait().out == "listening\nb''\n"


def test_two_users_each_have_a_dvm_of_one_name(dvm, stranger):
    theirs = stranger.with_env(BROOD_DVM="test")
    theirs("start", "--name", "test", "--host", "node1")
    assert (theirs("run", "id", "-u").out, dvm("run", "-n", 1, "id", "-u").out) == ("4242\n", "0\n")
    theirs("stop")


def test_a_daemons_files_are_private_whatever_the_umask(brood):
    look = "d=$PMIX_SERVER_TMPDIR; until stat -c %a $d $d/* 2>/dev/null; do sleep 0.01; done"
    modes = brood("run", "-n", 1, "sh", "-c", look, umask=0)
    assert set(modes.lines) == {"700", "600"}


def test_broken_frames_cost_one_connection(dvm):
    silent = [call_door() for _ in range(50)]
    for data in BROKEN.values():
        door = call_door()
        door.sendall(data)
        assert_closed(door)
    for door, data in zip(silent, CUT):
        door.sendall(data)
    assert len(dvm.json("ps")) == 1
    for door in silent:
        door.close()


def test_messages_that_are_empty_or_out_of_place_are_harmless(dvm):
    # After `moved`, a daemon no longer reads the connection, and so would not see it close.
    for kind in sorted(KINDS.keys() - {"shutdown", "moved"}):
        with call_door() as door:
            door.sendall(b"".join(frame(kind, port) for port in PORTS))
            door.shutdown(socket.SHUT_WR)
            assert_closed(door)
        assert dvm("hosts", status=None).status == 0, kind


@pytest.mark.parametrize("key", [None, b"0" * 64], ids=["no key", "a wrong key"])
def test_the_port_of_a_daemon_refuses_a_caller_without_the_key(cluster, tls_port, key):
    result = call_tls(cluster, tls_port, key, frame("shutdown"), stranger=True)
    assert "alert" in result.err and "CONNECTION ESTABLISHED" not in result.err


def test_a_caller_with_the_key_that_is_no_expected_daemon_is_dropped(cluster, tls_port, secret):
    for data in (*BROKEN.values(), frame("shutdown"), frame("hello"), frame("moving")):
        assert "TLSv1.3" in call_tls(cluster, tls_port, secret, data).err


def test_frames_in_the_clear_are_refused_at_the_port(tls_port):
    for data in (*BROKEN.values(), frame("shutdown")):
        caller = socket.create_connection(("node1", tls_port), timeout=DEADLINE)
        caller.sendall(data)
        assert_closed(caller)


def test_silent_callers_at_the_port_keep_no_daemon_out(dvm, cluster, tls_port):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    callers = [socket.create_connection(("node1", tls_port), timeout=DEADLINE) for _ in range(700)]
    assert_closed(callers[700 - 512 - 1])
    assert len(os.listdir(f"/proc/{tls_helper_on(cluster['node1'])}/fd")) < 600
    dvm("hosts", "--add", "node3")
    move_link(dvm, "node3")
    for caller in callers:
        caller.close()


def test_a_direct_link_is_encrypted(dvm, tls_port):
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(3)) as wire:
        wire.bind(("eth0", 0))
        assert dvm("run", "--host", "node2:1", "echo", "confidential").out == "confidential\n"
        wire.setblocking(False)
        packets = []
        with contextlib.suppress(BlockingIOError):
            while True:
                packets.append(wire.recv(1 << 16))
    assert any(struct.pack("!H", tls_port) in packet for packet in packets)
    assert not any(b"confidential" in packet for packet in packets)


def places_that_hold(secret, cluster):
    files = [
        Path(f"/proc/{pid}/{name}")
        for pid in cluster.processes()
        for name in ("cmdline", "environ")
    ]
    files += [path for host in cluster for top in host.new_files() for path in top.rglob("*")]
    found = []
    for path in files:
        with contextlib.suppress(OSError):
            found += [path] if secret in path.read_bytes() else []
    return found


def test_the_secret_is_in_no_command_line_environment_or_file(cluster, secret):
    assert places_that_hold(secret, cluster) == []


@pytest.fixture
def overheard(slurm, cluster, brood):
    """Starts a DVM in Slurm with an srun that keeps its streams in "sent" and "received", and waits
    for "go". The DVM's key is in "sent.node3", as that host is reached by a remote shell."""
    script(
        "srun",
        """cat >sent; touch invited; until [ -e go ]; do sleep 0.01; done
        /usr/bin/srun "$@" <sent | tee received""",
    )
    script("ssh", f"""exec bash -c 'exec on-node "$@" < <(tee {Path.cwd()}/sent.node3)' - "$@" """)
    path = f"PATH={Path.cwd()}:{cluster.env['PATH']}"
    run = (brood.path, "run", "-H", "node2,node3", *up_until("end"))
    job = slurm.start("salloc", "--quiet", "--nodelist=node2", "env", path, *run)
    wait_until(Path("invited").exists, "the invitation")
    yield job
    Path("go").touch()
    Path("end").touch()
    assert job.wait().lines == ["done", "done", "up", "up"]


def test_the_secret_is_not_in_the_streams_of_srun_either(overheard, cluster):
    Path("go").touch()
    overheard.wait_for("up", count=2)
    secret = re.search(rb"\x1a\x40([0-9a-f]{64})", Path("sent.node3").read_bytes())[1]
    assert secret not in Path("sent").read_bytes() + Path("received").read_bytes()
    assert places_that_hold(secret, cluster) == []


def test_what_srun_carries_does_not_let_another_user_in(overheard, stranger):
    as_daemon = {"SLURM_STEP_ID": 0, "SLURMD_NODENAME": "node2"}
    impostor = stranger.on("node2").start("daemon", input=Path("sent").read_bytes(), env=as_daemon)
    impostor.wait_for("brood-daemon-answers-")
    Path("go").touch()
    overheard.wait_for("up", count=2)
    Path("end").touch()
    assert "no longer waits" in impostor.wait(status=125).message


AWKWARD = "a b'c\"d $(touch injected) `touch injected`;*\\ !é"


@pytest.fixture
def awkward_brood(brood):
    """Installed in a folder whose name a shell would act on."""
    return brood.copied_to(Path(AWKWARD).absolute()).path


@pytest.mark.parametrize("way", ["on-node", "ssh", "srun"])
def test_paths_and_arguments_stay_text(request, cluster, awkward_brood, way):
    folder = awkward_brood.parent
    script(folder / AWKWARD, 'printf "%s\\0" "$PWD" "$TEXT" "$@"')
    arguments = [AWKWARD, "", "-oProxyCommand=x", "two\nlines", "%t~"]
    run = (awkward_brood, "run", "-H", "node2", f"./{AWKWARD}", *arguments)
    if way == "srun":
        request.getfixturevalue("slurm")
        run = ("salloc", "--quiet", "--nodelist=node2", *run)
    env = {"TEXT": AWKWARD, "BROOD_RSH": None if way == "srun" else way}
    result = cluster["node1"].run(*run, cwd=folder, env=env)
    assert result.out.split("\0") == [str(folder), AWKWARD, *arguments, ""]
    assert list(Path("/run/cluster").rglob("injected")) == []


def test_the_remote_shell_gets_only_a_host_and_the_path_of_brood(brood):
    rsh = script("rsh", 'printf "%s\\n" "$@" >arguments; exit 1')
    brood("run", "--rsh", f"{rsh} -o 'A b'", "-H", "me@node2", "program", "argument", status=125)
    expected = ["-o", "A b", "me@node2", str(brood.path), "daemon"]
    assert Path("arguments").read_text().splitlines() == expected


@pytest.mark.parametrize("name", ["-oBatchMode=yes", "-l@node2", "me@-v", "node2;true", "`true`"])
def test_no_way_of_naming_a_host_lets_syntax_through(brood, start_dvm, name):
    rsh = script("rsh", "touch called; exit 1")
    Path("hosts").write_text(f"{name}\n")
    run = ("run", "--rsh", rsh)
    allocation = {"SLURM_JOB_ID": 1, "SLURM_JOB_NODELIST": name, "SLURM_TASKS_PER_NODE": 1}
    results = [
        brood(*run, "--hostfile", "hosts", "true", status=2),
        brood(*run, "true", env={"PBS_NODEFILE": "hosts", "PBS_JOBID": 1}, status=2),
        brood(*run, "true", env=allocation, status=2),
        start_dvm("--rsh", rsh)("hosts", f"--add={name}", status=2),
    ]
    assert all("is not a host name" in result.message for result in results)
    assert not Path("called").exists()


def test_nor_does_a_spawn(brood, steps):
    rsh = script("rsh", "touch called; exit 1")
    request = ["key=add-host=-oBatchMode", "app=1", "[", "true", "]", "spawn"]
    result = brood("run", "--rsh", rsh, "-n", 1, *steps("init", request, "finalize"), status=None)
    assert not Path("called").exists(), result
