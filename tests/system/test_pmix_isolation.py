"""One job's slow file or huge request holds up no other job of the same PMIx helper."""

import os
import signal
from pathlib import Path

import pytest

from support import for_libraries, wait_until
from support.faults import host_states
from support.libraries import OPEN_MPI
from support.pmix import client, helper_of, printed, tool
from support.programs import default_pmix_is_4
from support.steps import column, spawn

MEET = ("put", "k", "fence", "self", "data", "get", "self/1", "k")
FENCE, GET = ("fence", "self", "data"), ("get", "self/0", "huge")
# In MiB: the limits of link/frame.h.
LARGEST_ENVELOPE, LARGEST_BULK = 256, 1024


@pytest.fixture
def dvm(cluster, start_dvm):
    cluster.env["GLIBC_TUNABLES"] = "glibc.malloc.hugetlb=1"  # gigabytes are copied much faster
    return start_dvm("--host", "node1:4,node2:4")


@for_libraries(*OPEN_MPI)
def test_a_stalled_host_file_holds_up_only_its_spawn(dvm, mpi, steps):
    os.mkfifo("hosts")
    child = steps("init report=child disconnect finalize")
    family = steps("init", spawn(1, child, {"hostfile": "hosts"}), "disconnect finalize")
    waiting = dvm.start("run", "-H", "node1", "-n", 1, *family)
    with open("hosts", "w") as hosts:  # returns once the helper has opened it too
        other = dvm("run", "-H", "node1", "-n", 2, mpi.program("mpi_hello"))
        assert column(other, "sum") == [1, 1]
        assert [job["job"] for job in dvm.json("ps")] == [1]
        hosts.write("node2\n")
    assert column(waiting.wait(), "host", "child") == ["node2"]


def test_a_spawn_with_a_missing_host_file_says_so(brood):
    result = brood("run", "-n", 1, *client("spawn", "pmix.hostfile=missing", "true"))
    assert result.out.startswith("spawn failed")
    assert "hostfile" in result.message and "missing" in result.message


@pytest.mark.parametrize(
    ("first", "second", "failures"),
    [
        (("huge", "publish", LARGEST_ENVELOPE + 1), (), ["huge"]),
        (("huge", "spawn", LARGEST_ENVELOPE + 1), (), ["huge"]),
        (("huge", "event", LARGEST_BULK + 1), (), ["huge"]),
        (("huge", "put", LARGEST_BULK + 1, *FENCE), (*FENCE, *GET), ["fence", "fence", "get"]),
    ],
    ids=["publish", "spawn", "event", "fence-and-get"],
)
def test_a_call_that_is_too_large_for_a_frame_fails_alone(dvm, first, second, failures):
    if "put" in first and not default_pmix_is_4():
        pytest.skip("libpmix 5 compresses the value, and takes too long over that")
    bystander = dvm.start("run", "--map-by", "node", "-n", 2, *client("name", "await", "go", *MEET))
    bystander.wait_for("name", count=2)
    end = ("fence", "self", "bare")
    ranks = ["-H", "node1", "-n", 1, *client(*first, *end), ":"]
    ranks += ["-H", "node2", "-n", 1, *client(*second, *end)]
    result = dvm("run", *ranks)
    assert [line.partition(" failed: ")[0] for line in result.lines] == failures
    assert ["exceed the limit" in text for text in result.messages] == [True] * len(set(failures))
    Path("go").touch()
    assert printed(bystander.wait(), "k") == ["1", "1"]
    assert set(host_states(dvm).values()) == {"up"}


def job_folders(host):
    return [path for top in host.new_files() if top.is_dir() for path in top.glob("[0-9]*")]


@pytest.mark.parametrize("restarted", [False, True])
def test_the_folders_of_a_crashed_helper_go_with_their_job(cluster, dvm, restarted):
    node2 = cluster["node2"]
    command = ("sh", "-c", '"$@"; echo up; until [ -e go ]; do sleep 0.02; done', "sh", *client())
    job = dvm.start("run", "-H", "node2", "-n", 1, *command)
    job.wait_for("up")
    assert len(job_folders(node2)) == 2
    helper = helper_of(node2)
    os.kill(helper, signal.SIGKILL)
    wait_until(lambda: not Path(f"/proc/{helper}").exists(), "the helper to be gone")
    if restarted:
        assert dvm("run", "-H", "node2", "-n", 2, *client(*MEET)).lines == ["k 1"] * 2
    Path("go").touch()
    job.wait()
    wait_until(lambda: not job_folders(node2), "the folders to go")


def test_a_file_that_a_rank_registers_is_removed_after_its_job(brood):
    Path("scratch").touch()
    assert brood("run", "-n", 1, *client("clean-up", Path("scratch").absolute())).out == ""
    assert not Path("scratch").exists()


def test_a_tools_names_go_with_it_unless_they_are_to_last(cluster, dvm):
    staying = cluster["node2"].start(*tool("publish", "other", "o", "name", "await", "go"))
    staying.wait_for("name")
    cluster["node1"].run(*tool("publish", "brief", "b", "publish-lasting", "kept", "k"))

    def found():
        steps = [word for key in ("brief", "kept", "other") for word in ("lookup", key, "now")]
        return dvm("run", "-n", 1, *client(*steps)).lines

    wait_until(lambda: found() == ["kept k", "lookup failed: NOT-FOUND", "other o"], "one to go")
    Path("go").touch()
    staying.wait()
