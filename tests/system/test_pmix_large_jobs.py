"""Jobs so large that their ranks read their description from shared files."""

import os
import signal
from pathlib import Path

import pytest

from support import for_libraries, wait_until
from support.faults import daemon_on, script
from support.pmix import client, helper_of, printed, spawn
from support.programs import default_pmix_is_4, program
from support.steps import column
from support.steps import spawn as mpi_spawn

# Debian's libpmix 4 reads ds21, and versions 5 and 6 read shmem2.
LIBPMIX = pytest.mark.parametrize(
    "libpmix",
    [None, *(pytest.param(name, marks=pytest.mark.mpi) for name in ("openmpi5", "pmix6"))],
)


@pytest.fixture
def as_large(brood, cluster):
    """brood, whose daemons take every job for a large one."""
    shell = f'exec {cluster.env["BROOD_RSH"]} "$host" "export BROOD_LARGE_JOB=0;" "$@"'
    return brood.with_env(BROOD_LARGE_JOB=0, BROOD_RSH=script("rsh", f"host=$1; shift; {shell}"))


def learnt(result):
    """What pmix_keys has printed, by (its rank, the owner, the key)."""
    lines = [[*line.split(" ", 3), ""] for line in result.lines]
    return {(int(words[0]), words[1], words[2]): words[3] for words in lines}


def kilobytes(pid, field):
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0])


@LIBPMIX
@pytest.mark.parametrize("store", ["shared", "hash"])
def test_a_rank_of_a_large_job_learns_what_one_of_a_small_job_does(brood, as_large, libpmix, store):
    def run(launcher):
        keys = (program("pmix_keys", libpmix), *range(5))
        job = ("-H", "node1:2,node2:3", "--map-by", "node", "-n", 3, *keys, ":", "-n", 2, *keys)
        result = launcher("run", *job, env={"PMIX_MCA_gds": "hash"} if store == "hash" else {})
        assert result.err == ""
        # Those that differ from run to run only need to be there.
        changing = ("resident", "pmix.jobid", "pmix.nsdir", "pmix.tmpdir")
        return {key: key[2] in changing or value for key, value in learnt(result).items()}

    small, large = run(brood), run(as_large)
    assert [large[0, str(rank), "pmix.hname"][-1] for rank in range(5)] == list("12122")
    assert (large[0, "4", "pmix.lrank"], large[0, "4", "pmix.apprank"]) == ("2", "1")
    if (libpmix or not default_pmix_is_4()) and store == "shared":
        # With shmem2, as under PRRTE, libpmix does not look up its own host's and app's numbers.
        for rank, owner, key in list(small):
            of_own_app = key in ("pmix.app.size", "pmix.aldr") and owner in ("job", str(rank))
            if (owner, key) == ("job", "pmix.nodeid") or (of_own_app and rank >= 3):
                del small[rank, owner, key]
    assert {key: large.get(key) for key in small} == small


@LIBPMIX
def test_a_rank_of_100000_is_small_and_knows_every_host(start_dvm, cluster, libpmix):
    """The other hosts never start their ranks, and would not find their program."""
    dvm = start_dvm("-H", "node1:2,node2:49998,node3:50000")
    stopped = [daemon_on(cluster[name]) for name in ("node2", "node3")]
    for pid in stopped:
        os.kill(pid, signal.SIGSTOP)
    keys = program("pmix_keys", libpmix)
    job = dvm.start("run", "-n", 2, keys, "all", 99999, ":", "-n", 99998, "./missing")
    try:
        found = learnt(job.wait_for("done", count=2))
        helper = helper_of(cluster["node1"])
        own_kb = kilobytes(helper, "VmHWM") + kilobytes(dvm.json("hosts")[0]["pid"], "VmHWM")
        is_sanitized = "/libasan" in Path(f"/proc/{helper}/maps").read_text()
    finally:
        for pid in stopped:
            os.kill(pid, signal.SIGKILL)
    job.wait(status=125)
    assert int(found[0, "self", "resident"]) < 12000
    assert own_kb < 60000 or is_sanitized
    assert [found[1, "all", f"node{i}"] for i in (1, 2, 3)] == ["2", "49998", "50000"]
    last = [found[0, "99999", f"pmix.{key}"] for key in ("hname", "appnum", "apprank")]
    assert last == ["node3", "1", "99997"]
    assert found[0, "job", "pmix.job.size"] == "100000"


def test_data_and_parents_are_found_in_large_jobs(as_large):
    meet = ("put", "k", "fence", "self", "data", "get", "self/1", "k")
    child = client(
        "get", "parent/1", "k", "get", "parent", "pmix.job.size", "sh", "touch $BROOD_JOB"
    )
    steps = client(*meet, *spawn(child), "await", 2, "await", 3, "fence", "self", "bare")
    result = as_large("run", "-H", "node1,node2", *steps)
    assert (printed(result, "k"), printed(result, "pmix.job.size")) == (["1"] * 4, ["2"] * 2)


def test_the_files_of_a_large_job_without_pmix_go_with_it(start_dvm, as_large, cluster):
    dvm = start_dvm("-H", "node1,node2", using=as_large)
    result = dvm("run", "sh", "-c", "ls -d $PMIX_DSTORE_21_BASE_PATH/smlockseg-*")
    for name in ("node1", "node2"):
        paths = [cluster[name].path(line).parent for line in result.lines]
        wait_until(lambda paths=paths: not any(map(Path.exists, paths)), "the files to go")


@pytest.mark.skipif(not default_pmix_is_4(), reason="only libpmix 4 reads the files of ds21")
def test_a_rank_is_told_why_its_store_could_not_be_written(as_large):
    rank = script("rank", 'mkdir $PMIX_DSTORE_21_BASE_PATH/smseg-$PMIX_NAMESPACE-0; exec "$@"')
    result = as_large("run", "-n", 1, rank, *client(), status=1)
    assert "cannot write the job's description" in result.err
    assert "Is a directory" in result.err


@for_libraries("openmpi4", "openmpi5")
def test_open_mpi_runs_and_spawns_across_hosts_in_large_jobs(as_large, steps, mpi):
    hello = as_large("run", "-H", "node1:2,node2:2", mpi.program("mpi_hello"))
    assert (column(hello, "sum"), hello.err) == ([6] * 4, "")
    child = steps("init report=child talk disconnect finalize")
    parent = steps("init", mpi_spawn(3, child), "talk=parent disconnect finalize")
    result = as_large("run", "-H", "node1,node2:2,node3:2", "-n", 2, *parent)
    assert (column(result, "host", "child"), result.err) == (["node2", "node3", "node3"], "")
