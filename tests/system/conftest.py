"""The fixtures of the system tests. Run them with `python3 -m pytest tests/system [-k WORD]`.

pytest starts itself again on node1 of a test cluster of five hosts (tests/cluster/with-cluster).
Each test runs in an empty folder, `tmp_path`, which all hosts share. Commands get a login's bare
environment and a deadline, and must end with 0 unless `status` says otherwise. After each test, no
process, temporary file, shared-memory segment or sanitizer report may be left on any host.

    def test_ranks_run_on_their_hosts(brood):
        assert brood("run", "-H", "node2,node3", "hostname").lines == ["node2", "node3"]

    def test_a_signal_ends_the_job(brood):
        job = brood.on("node2").over_ssh().start("run", "-H", "node3", "sh", "-c", "echo up; cat")
        job.wait_for("up")
        job.signal(signal.SIGTERM)
        assert "rank 0" in job.wait(status=143).messages[0]

    def test_hosts_are_listed(start_dvm):
        dvm = start_dvm("--host", "node[1-2]:2")
        assert "node2" in dvm.on("node2")("hosts").out

    def test_hello(brood, mpi):  # once for each of the main libraries
        assert len(brood("run", "-n", 2, mpi.program("mpi_hello")).lines) == 2
"""

import os
import shutil
import signal
import sys
from collections import Counter
from dataclasses import replace

import pytest

from support import Brood, Cluster, libraries, programs, wait_until
from support.settings import BUILD, CLUSTER, IN_CI, MPI_DIR, REPOSITORY
from support.steps import words

HOSTS = 5


def restart_in_cluster(config):
    config.pluginmanager.getplugin("capturemanager").stop_global_capturing()
    os.environ.update(
        BROOD_IN_TEST_CLUSTER="1",
        BROOD_BUILD=str(BUILD),
        BROOD_MPI_DIR=str(MPI_DIR),
        PYTHONDONTWRITEBYTECODE="1",
    )
    # A caller's `&` or nohup leaves these ignored, and every command under test would inherit that.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP, signal.SIGTTIN):
        signal.signal(number, signal.SIG_DFL)
    script = REPOSITORY / "tests/cluster/with-cluster"
    cluster = [script, "--sshd", "--share", BUILD, "--share", MPI_DIR, str(HOSTS)]
    again = [sys.executable, "-m", "pytest", f"--basetemp={CLUSTER}/work"]
    os.execv(script, [*cluster, *again, *config.invocation_params.args])


def pytest_addoption(parser):
    parser.addoption("--part", default="1/1", help="I/N: only the Ith of N parts of the tests")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Files stay whole, as some have costly fixtures. Each goes to the part that is smallest."""
    own, count = map(int, config.getoption("part").split("/"))
    sizes = [0] * count
    part_of = {}
    for module, size in Counter(item.module for item in items).most_common():
        part_of[module] = sizes.index(min(sizes))
        sizes[part_of[module]] += size
    items[:] = [item for item in items if part_of[item.module] == own - 1]


def pytest_configure(config):
    if "BROOD_IN_TEST_CLUSTER" not in os.environ:
        restart_in_cluster(config)


def pytest_generate_tests(metafunc):
    if "mpi" in metafunc.fixturenames:
        chosen = metafunc.definition.get_closest_marker("for_libraries")
        names = chosen.args if chosen else libraries.MAIN
        cases = [pytest.param(name, marks=pytest.mark.mpi) for name in names]
        metafunc.parametrize("mpi", cases, indirect=True)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.skipped and IN_CI:
        report.outcome = "failed"
        report.longrepr = f"nothing may be skipped in CI: {report.longrepr}"
    item.has_failed = report.failed or getattr(item, "has_failed", False)


@pytest.fixture(scope="session")
def cluster():
    """The hosts node1 to node5: cluster["node2"].run("hostname"). See support/cluster.py."""
    return Cluster()


@pytest.fixture(autouse=True)
def _clean_slate(request, cluster, tmp_path, monkeypatch):
    for folder in (tmp_path, tmp_path.parent):
        folder.chmod(0o755)
    monkeypatch.chdir(tmp_path)
    yield
    try:
        if not request.node.has_failed:
            cluster.assert_clean()
    finally:
        cluster.reset()
        shutil.rmtree(tmp_path)
        reports = cluster.take_sanitizer_reports()
        assert not reports, reports


@pytest.fixture
def brood(cluster):
    """The brood of $BROOD_BUILD or build/, on node1. See support/brood.py."""
    return Brood(BUILD / "bin/brood", cluster)


@pytest.fixture
def start_dvm(request, brood):
    """start_dvm(HOST OPTIONS) starts a persistent DVM, and returns a Brood with $BROOD_DVM set.

    `using=brood.over_ssh()` chooses who starts it. It is stopped after the test, if it still runs.
    """
    started = []

    def start(*options, name="test", using=brood):
        using("start", "--name", name, *options)
        started.append(using.with_env(BROOD_DVM=name))
        return started[-1]

    yield start
    if not request.node.has_failed:
        for dvm in started:
            dvm("stop", "--force", status=None)


@pytest.fixture
def stranger(brood, tmp_path):
    """brood as another user runs it. For other commands: host.run(..., stranger=True)."""
    # The build may lie in a home folder that others cannot enter.
    return replace(brood.copied_to(tmp_path / "stranger"), options={"stranger": True})


@pytest.fixture(scope="session")
def program():
    """program("pmix_client") is the path of tests/programs/pmix_client.c, compiled."""
    return programs.program


@pytest.fixture
def mpi(request, cluster):
    """An MPI library, whose settings all commands get. See support/libraries.py."""
    library = libraries.find_library(request.param)
    cluster.env.update(library.env)
    return library


@pytest.fixture
def steps(mpi):
    """steps("init 1:abort=3 barrier") is a command line of tests/programs/mpi_steps.c."""
    return lambda *parts: words(mpi.program("mpi_steps"), *parts)


@pytest.fixture
def examples(mpi, tmp_path):
    """Fills the test's folder with examples/, the C programs built for `mpi`."""
    for source in (REPOSITORY / "examples").iterdir():
        ready = mpi.program(f"examples/{source.stem}") if source.suffix == ".c" else source
        (tmp_path / ready.name).symlink_to(ready)


@pytest.fixture(scope="session")
def _slurm_daemons(cluster):
    cluster["node1"].run("start-slurm")
    cluster.keep_what_exists()


@pytest.fixture
def slurm(cluster, _slurm_daemons):
    """Slurm on all hosts, four CPUs each. Gives node1: slurm.run("salloc", "-N2", ...)."""
    del cluster.env["BROOD_RSH"]
    node1 = cluster["node1"]
    yield node1
    node1.run("scancel", "--user=root")
    wait_until(lambda: not node1.run("squeue", "--noheader").out, "Slurm's jobs to end")
