"""What ranks can do through PMIx itself, without an MPI library."""

from pathlib import Path

import pytest

from support.pmix import client, namespace_of, printed, spawn


@pytest.fixture
def dvm(start_dvm):
    return start_dvm("--host", "node[1-3]:4")


def test_a_rank_is_told_about_its_job_and_host(brood):
    keys = ("pmix.job.size", "pmix.univ.size", "pmix.local.size", "pmix.lpeers")
    steps = [word for key in keys for word in ("get", "self", key)]
    steps += ["get", "self/2", "pmix.hname", "get", "self/2", "pmix.lrank"]
    result = brood("run", "-l", "--host", "node2,node3:4", "-n", 3, *client(*steps))
    values = [[line.split()[-1] for line in printed(result, f"{rank}:")] for rank in (0, 2)]
    assert values == [["3", "5", "1", "0", "node3", "1"], ["3", "5", "2", "1,2", "node3", "1"]]


def test_jobs_on_one_daemon_keep_their_own_universe(dvm):
    steps = client("name", "await", "go", "get", "self", "pmix.univ.size")
    jobs = {size: dvm.start("run", "--usize", size, "-n", 1, *steps) for size in (2, 3)}
    for job in jobs.values():
        namespace_of(job)
    Path("go").touch()
    for size, job in jobs.items():
        assert printed(job.wait(), "pmix.univ.size") == [str(size)]


def test_a_bound_rank_is_told_its_locality(brood):
    steps = ["get", "self/0", "pmix.cpuset", "get", "self/0", "pmix.locstr"]
    steps += ["sh", "grep Cpus_allowed_list /proc/self/status | tr '\t' ' '"]
    result = brood("run", "-n", 1, "--bind-to", "core", *client(*steps))
    (cpus,) = printed(result, "Cpus_allowed_list:")
    assert printed(result, "pmix.cpuset") == [f"hwloc:{cpus}"]
    assert "CR" in printed(result, "pmix.locstr")[0]


@pytest.mark.parametrize("fence", [["fence", "self", "data"], ["fence", "self", "bare"], []])
def test_data_crosses_hosts_with_or_without_a_fence(brood, fence):
    steps = [
        "put",
        "k",
        *fence,
        "get",
        "self/0",
        "k",
        "get",
        "self/2",
        "k",
        "fence",
        "self",
        "bare",
    ]
    result = brood("run", "--host", "node1,node2,node3", *client(*steps))
    assert result.lines == ["k 0"] * 3 + ["k 2"] * 3


@pytest.mark.parametrize("host", ["node1", "node2"])
def test_unrelated_jobs_connect_and_read_each_others_data(dvm, host):
    first = dvm.start("run", "-H", "node1", "-n", 1, *client("name", "await", "go"))
    unique = namespace_of(first).split("@")[0]
    Path("go").touch()
    first.wait()
    pair = f"{unique}@2,{unique}@3"

    def side(where, other):
        steps = ["name", "put", "k", "await", "meet", "connect", pair]
        steps += ["get", f"{unique}@{other}/1", "k", "disconnect", pair]
        job = dvm.start("run", "-H", where, "-n", 2, *client(*steps))
        job.wait_for("name", count=2)
        return job

    jobs = [side("node1", 3), side(host, 2)]
    Path("meet").touch()
    for job in jobs:
        assert [line for line in job.wait().lines if "name" not in line] == ["k 1"] * 2


@pytest.mark.parametrize("host", ["node1", "node2"])
@pytest.mark.parametrize("parting", ["disconnect", "fence"])
def test_only_a_disconnect_spares_the_parent_of_a_job_that_aborts(brood, host, parting):
    def meet(other):
        last = (
            ["fence", f"self,{other}", "bare"] if parting == "fence" else [parting, f"self,{other}"]
        )
        return ["connect", f"self,{other}", *last]

    child = spawn(client(*meet("parent"), "abort", 7, "no luck"), f"pmix.host={host}")
    parent = client(*child, *meet("child"), "await", "finish", "echo", "spared")
    job = brood.start("run", "--host", "node1:2,node2", "-n", 1, *parent)
    job.wait_for("no luck", stream="stderr")
    if parting == "disconnect":
        brood("wait", 2, status=7)
        Path("finish").touch()
    assert job.wait(status=7).lines == (["spared"] if parting == "disconnect" else [])


def test_a_connect_that_has_timed_out_may_be_completed_later(brood):
    child = spawn(client("await", "late", "connect", "self,parent"), "pmix.host=node2")
    steps = [*child, "try-connect", "self,child", "sh", "touch late"]
    steps += ["sh", f"{brood.path} wait 2", "fence", "self", "data", "echo", "alive"]
    result = brood("run", "--host", "node1,node2", "-n", 1, *client(*steps))
    assert result.lines == ["alive", "try-connect failed: TIMEOUT"]


def test_an_event_reaches_other_jobs_and_hosts(dvm):
    steps = client("listen", "events", "echo", "listening", "await-events", 1)
    listeners = dvm.start("run", "--map-by", "node", "-n", 3, *steps)
    listeners.wait_for("listening", count=3)
    source = dvm("run", "-H", "node2", "-n", 1, *client("name", "raise", "hello")).out.split()[1]
    assert printed(listeners.wait(), "event") == [f"{source} hello"] * 3


def test_names_of_any_type_are_published_across_hosts(dvm):
    steps = ["lookup", "text", "now", "echo", "waiting", "lookup", "number", "wait"]
    steps += ["lookup", "text", "now", "publish", "text", "mine", "sh", "touch read"]
    reader = dvm.start("run", "-H", "node2", "-n", 1, *client(*steps))
    reader.wait_for("waiting")
    steps = ["publish", "text", "hi", "publish", "number", 42, "await", "read"]
    writer = dvm(
        "run", "-H", "node3", "-n", 1, *client(*steps, "unpublish", "text", "lookup", "text", "now")
    )
    assert reader.wait().out.splitlines() == [
        *("lookup failed: NOT-FOUND", "waiting", "number 42", "text hi"),
        "publish failed: DUPLICATE-KEY",
    ]
    assert writer.lines == ["lookup failed: NOT-FOUND"]


def test_data_of_a_job_that_does_not_run_is_not_found(brood):
    job = client(*spawn("true"), "get", "child/0", "k", "get", "elsewhere/0", "k")
    assert [line.split(":")[0] for line in brood("run", "-n", 1, *job).lines] == ["get failed"] * 2


@pytest.mark.parametrize("hosts", ["node1:3", "node1:2,node2"])
def test_a_timeout_names_the_rank_that_is_missing_from_a_fence(brood, hosts):
    waits, lags = client("fence", "self", "data"), client("await", "never")
    groups = ["-n", 1, *waits, ":", "-n", 1, *lags, ":", "-n", 1, *waits]
    result = brood("run", "--timeout", 1, "--host", hosts, *groups, status=124)
    assert "rank 1 " in result.err
    assert "fence" in result.err
