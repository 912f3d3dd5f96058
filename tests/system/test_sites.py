"""Sites that are awkward: firewalls, odd addresses, noisy logins, tight limits and full disks."""

import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import for_libraries, libraries, wait_until
from support.faults import STUBBORN, direct_links, move_link, pids_of, script
from support.settings import CLUSTER
from support.steps import column

ONLY_SSH = "ct state established accept; tcp dport 22 accept; meta l4proto tcp {}"
DATA = random.Random(1).randbytes(8 << 20)


def echo_through(dvm, host):
    """Sends enough in both directions for the link to try a direct connection."""
    assert dvm("run", "--host", host, "-n", 1, "cat", input=DATA).stdout == DATA


def test_a_busy_link_moves_to_a_direct_connection(start_dvm, cluster):
    dvm = start_dvm("--host", "node2", "--rsh", "ssh")
    assert not direct_links(cluster["node2"])
    echo_through(dvm, "node2")
    move_link(dvm, "node2")
    cluster["node2"].firewall(incoming="tcp dport 22 drop")
    echo_through(dvm, "node2")
    cluster["node2"].heal()


@pytest.mark.parametrize(
    "rules",
    [
        ONLY_SSH.format("drop"),
        ONLY_SSH.format("reject with tcp reset"),
        # The caller finishes its handshake, whose last message never arrives.
        "tcp sport 22 accept; tcp dport 22 accept; ct original packets > 3 drop",
    ],
    ids=["drop", "reject", "half-way"],
)
def test_a_firewall_lets_only_ssh_through(start_dvm, cluster, rules):
    cluster["node1"].firewall(incoming=rules)
    dvm = start_dvm("--host", "node[2-3]", "--rsh", "ssh")
    echo_through(dvm, "node2")
    echo_through(dvm.on("node3"), "node2")


@pytest.fixture
def same_address_everywhere(cluster):
    """As a container bridge gives every host."""
    for host in cluster:
        host.run("ip", "address", "add", "172.17.0.1/16", "dev", "eth0", "label", "eth0:same")
    yield
    for host in cluster:
        host.run("ip", "address", "del", "172.17.0.1/16", "dev", "eth0")


def test_one_address_is_the_same_everywhere(same_address_everywhere, start_dvm):
    dvm = start_dvm("--host", "node2", "--rsh", "ssh")
    move_link(dvm, "node2")
    echo_through(dvm, "node2")


def test_one_address_is_the_same_everywhere_under_srun(same_address_everywhere, slurm, brood):
    result = slurm.run("salloc", "--quiet", "--nodelist=node[2-3]", brood.path, "run", "hostname")
    assert result.lines == ["node2", "node3"]


@pytest.mark.parametrize("others", ["may", "are refused", "hang"])
def test_hosts_beyond_the_first_32_when_only_the_first_may_log_in(brood, start_dvm, others):
    failure = {"may": ":", "are refused": "exit 255", "hang": "exec sleep 1000"}[others]
    rsh = script("rsh", f'[ "$(hostname)" = node1 ] || {failure}; shift; exec on-node node2 "$@"')
    dvm = start_dvm("--host", "node1,h[1-39]", "--rsh", rsh, "--start-timeout", 6)
    assert dvm.json("hosts")[-1]["parent"] == ("h1" if others == "may" else "node1")
    assert len(set(dvm("run", "printenv", "BROOD_HOST").lines)) == 40


@pytest.fixture
def login_script():
    path = CLUSTER / "home/.bashrc"
    yield path
    path.unlink()


@pytest.mark.parametrize(
    "noise",
    ["echo Welcome; echo Mind the quota >&2", "printf 'no newline'", "head -c 200000 /dev/urandom"],
)
def test_a_login_script_prints_a_banner(brood, login_script, noise):
    login_script.write_text(f"{noise}; touch {Path.cwd()}/logged-in\n")
    result = brood.over_ssh()("run", "-H", "node2", "hostname")
    assert (result.out, result.err) == ("node2\n", "") and Path("logged-in").exists()


def awkward_tmpdir(kind):
    if kind == "long":
        folder = Path.cwd().joinpath(*["a folder with a long name" * 4] * 6)
        folder.mkdir(parents=True)
        return folder
    return {"missing": "/missing", "a file": "/bin/sh", "read-only": "/proc", "relative": "."}[kind]


@pytest.mark.parametrize("kind", ["long", "missing", "a file", "read-only", "relative"])
def test_an_awkward_tmpdir(brood, kind):
    tmpdir = awkward_tmpdir(kind)
    before = set(Path().rglob("*"))
    result = brood.with_env(TMPDIR=tmpdir)("run", "--simulate-hosts", 2, "-n", 2, "echo", "ran")
    assert (result.lines, result.err) == (["ran"] * 2, "") and set(Path().rglob("*")) == before


@for_libraries(*libraries.MAIN)
@pytest.mark.parametrize("kind", ["long", "missing"])
def test_mpi_with_an_awkward_tmpdir(brood, mpi, kind):
    run = ("run", "-H", "node1:2,node2:2", mpi.program("mpi_hello"))
    assert column(brood.with_env(TMPDIR=awkward_tmpdir(kind))(*run), "shared") == [2] * 4


def test_two_shells_with_different_tmpdirs_share_a_dvm(brood, start_dvm):
    dvm = start_dvm("--host", "node1", using=brood.with_env(TMPDIR=awkward_tmpdir("long")))
    assert dvm.with_env(TMPDIR="/tmp")("run", "printenv", "TMPDIR").out == "/tmp\n"


def test_ranks_get_a_low_descriptor_limit_back(brood, cluster):
    run = (brood.path, "run", "-H", "node1:300,node2:2", "sh", "-c", "ulimit -n; sleep 0.5")
    assert cluster["node1"].run("prlimit", "--nofile=64:", *run).lines == ["64"] * 302


def test_a_low_hard_limit_is_named(brood, cluster):
    run = (brood.path, "run", "-n", 100, "--grace", 0.1, *STUBBORN)
    assert "ulimit -Hn" in cluster["node1"].run("prlimit", "--nofile=64", *run, status=125).message


def test_400_launches_run_32_at_a_time(brood):
    def launch(number):
        return brood("run", "-n", 2, "echo", number).lines == [str(number)] * 2

    with ThreadPoolExecutor(32) as pool:
        assert all(pool.map(launch, range(400)))


def test_brood_runs_inside_a_rank(start_dvm):
    dvm = start_dvm("--host", "node1,node2")
    inner = (dvm.path, "run", "-H", "node3:3", "sh", "-c", "echo $BROOD_RANK/$BROOD_SIZE")
    assert dvm("run", *inner).lines == sorted(["0/3", "1/3", "2/3"] * 2)


def test_killing_the_outer_job_ends_the_inner_one(start_dvm, cluster):
    dvm = start_dvm("--host", "node2")
    job = dvm.start("run", dvm.path, "run", "-H", "node2,node3", "--grace", 0.1, *STUBBORN)
    job.wait_for("up", count=2)
    dvm("kill", "-s", "KILL", 1)
    job.wait(status=137)
    wait_until(lambda: not pids_of(cluster, "sleep 1000"), "the inner job to end")


@for_libraries(*libraries.MAIN)
def test_an_mpi_job_runs_inside_a_rank(brood, mpi):
    inner = (brood.path, "run", "-n", 3, mpi.program("mpi_hello"))
    assert column(brood("run", "-n", 1, *inner), "size") == [3] * 3


@pytest.fixture
def small_disk(cluster):
    folder = Path("disk").absolute()
    folder.mkdir()
    cluster["node1"].run("mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", folder)
    yield folder
    cluster["node1"].run("umount", "--lazy", folder)


@pytest.mark.parametrize("writer", [("yes",), ("head", "-c", 70000, "/dev/zero")])
def test_a_full_disk_under_an_output_file_is_an_error(brood, small_disk, writer):
    result = brood("run", "-n", 1, "--output-file", small_disk / "out", *writer, status=125)
    assert f"{small_disk}/out: No space left" in result.message


def test_a_full_disk_under_stdout_is_an_error(brood):
    with open("/dev/full", "w") as full:
        assert "No space left" in brood("run", "echo", stdout=full, status=125).message


@pytest.mark.parametrize("writer", [("yes",), ("head", "-c", 70000, "/dev/zero")])
def test_a_full_disk_under_a_submitted_job_is_its_status(start_dvm, small_disk, writer):
    dvm = start_dvm("--host", "node1")
    dvm("wait", dvm("submit", *writer, cwd=small_disk).out.strip(), status=125)
    assert "No space left" in dvm("attach", 1, status=125).err


def test_a_full_tmpdir_is_named(brood, small_disk, cluster):
    cluster["node1"].run("dd", "if=/dev/zero", f"of={small_disk}/filler", status=1)
    assert "No space left" in brood.with_env(TMPDIR=small_disk)("start", status=125).message
