"""Strangers, broken connections and crashes at the PMIx port cost only what they must."""

import os
import random
import signal
import socket
import struct
from pathlib import Path

import pytest

from support import wait_until
from support.pmix import client, helper_of, namespace_of, printed, spawn, tool
from support.scripts import until

MEET = ("put", "k", "fence", "self", "data", "get", "self/1", "k")


@pytest.fixture
def dvm(start_dvm):
    return start_dvm("--host", "node1:4,node2:4")


@pytest.fixture
def uri(dvm):
    return dvm("run", "-n", 1, "printenv", "PMIX_SERVER_URI41").out.strip()


def connect(uri):
    return socket.create_connection(("127.0.0.1", int(uri.rsplit(":", 1)[1])), timeout=30)


def header(length):
    return struct.pack("=iIII", -1, 0xFFFFFFFF, length, 0)


def assert_works(dvm):
    assert dvm("run", "-n", 2, *client(*MEET)).lines == ["k 1"] * 2


def test_no_helper_runs_until_somebody_connects(cluster, dvm):
    dvm("run", "-n", 8, "true")
    assert not any("brood-pmix" in words for words in cluster.processes().values())


def test_another_user_is_refused(cluster, dvm, uri, program):
    query = [program("pmix_steps"), "tool-of-uri", uri, "query", "pmix.qry.ns", "*"]
    job = dvm.start("run", "-n", 2, *client("name", "await", "go", *MEET))
    job.wait_for("name", count=2)
    refused = cluster["node1"].run(*query, stranger=True, status=1)
    assert refused.out.startswith("tool-of-uri failed")
    assert len(printed(cluster["node1"].run(*query), "answer")) == 1
    Path("go").touch()
    assert printed(job.wait(), "k") == ["1", "1"]


@pytest.mark.parametrize("sent", [b"", b"x", header(100), header(100) + b"native"], ids=len)
def test_a_silent_connection_stalls_nobody(dvm, uri, sent):
    with connect(uri) as silent:
        silent.sendall(sent)
        assert_works(dvm)
    assert_works(dvm)


def test_garbage_costs_only_its_own_connection(cluster, dvm, uri):
    assert_works(dvm)
    helper = helper_of(cluster["node1"])
    generator = random.Random(1)
    bodies = [generator.randbytes(generator.randrange(200)) for _ in range(100)]
    for sent in [b"GET / HTTP/1.0\r\n\r\n", header(1 << 31), *(header(len(b)) + b for b in bodies)]:
        with connect(uri) as connection:
            connection.sendall(sent)
            try:
                assert connection.recv(1) == b""
            except ConnectionResetError:
                continue
    assert_works(dvm)
    assert helper_of(cluster["node1"]) == helper


def test_a_tool_that_dies_during_its_handshake_harms_nobody(cluster, dvm, uri):
    node = cluster["node1"]
    assert_works(dvm)
    helper = helper_of(node)
    os.kill(helper, signal.SIGSTOP)
    victim = node.start(*tool("name"))
    port = f"sport = :{uri.rsplit(':', 1)[1]}"
    wait_until(lambda: int((node.run("ss", "-Htn", port).out.split() or [0, 0])[1]), "a handshake")
    victim.signal(signal.SIGKILL)
    victim.wait(status=-signal.SIGKILL)
    os.kill(helper, signal.SIGCONT)
    assert_works(dvm)
    assert helper_of(node) == helper


def test_a_killed_tool_harms_no_job(cluster, dvm):
    steps = ["pull", "*", "out", *spawn(f"yes & {until('finish')}; touch finished")]
    with open("/dev/null", "w") as nowhere:
        victim = cluster["node2"].start(
            *tool(*steps, "sh", "touch up", "await", "never"), stdout=nowhere
        )
    wait_until(Path("up").exists, "the job")
    helper = helper_of(cluster["node2"])
    victim.signal(signal.SIGKILL)
    victim.wait(status=-signal.SIGKILL)
    Path("finish").touch()
    wait_until(Path("finished").exists, "the job to go on")
    assert dvm("run", "-H", "node2", "-n", 2, *client(*MEET)).lines == ["k 1"] * 2
    assert helper_of(cluster["node2"]) == helper


def test_a_crash_of_the_helper_fails_only_the_jobs_that_use_it(cluster, dvm):
    def start(host, *command):
        job = dvm.start("run", "-H", host, "-n", 1, *command)
        namespace_of(job)
        return job

    waiting = client("name", "await", "finish")
    victim, elsewhere = start("node2", *waiting), start("node1", *waiting)
    late = ("sh", "-c", f'echo $PMIX_NAMESPACE/0; {until("finish")}; exec "$@"', "sh", *waiting)
    not_yet_connected = start("node2", *late)
    os.kill(helper_of(cluster["node2"]), signal.SIGKILL)
    (message,) = victim.wait(status=125).messages
    assert "PMIx" in message
    assert "node2" in message
    Path("finish").touch()
    elsewhere.wait()
    assert len(printed(not_yet_connected.wait(), "name")) == 1
    assert dvm("run", "-n", 8, *client(*MEET)).lines == ["k 1"] * 8
