"""The portable archive and the conda package. `make test-portable` builds them and runs these."""

import os
import re
import shutil
import subprocess
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest

from support import REPOSITORY, for_libraries, libraries
from support.programs import compile_program, conda_prefix, link_flags
from support.settings import BUILD, MPI_DIR

pytestmark = pytest.mark.mpi

OF_GLIBC = re.compile(r"(lib(c|m|dl|pthread|rt|util)|ld-linux[-\w]*)\.so\.\d")
WORKERS = ["worker 0 of 3 on node2", "worker 1 of 3 on node3", "worker 2 of 3 on node3"]
MANAGER = ("run", "-H", "node2:2,node3:2", "--bind-to", "core", "-n", "1")


def output_of(*words):
    return subprocess.check_output(words, text=True)


def newest(pattern):
    return max(BUILD.glob(pattern), key=os.path.getmtime)


def workers(result):
    return sorted(line for line in result.lines if line.startswith("worker"))


@pytest.fixture(scope="module")
def archive():
    return newest("brood-*-linux-*.tar.gz")


@pytest.fixture(scope="module")
def unpacked(archive, tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    with tarfile.open(archive) as members:
        members.extractall(folder)
    (prefix,) = folder.iterdir()
    return prefix


def build_examples(name):
    """Into the test's folder, for a library of conda-forge and for glibc 2.17."""
    (compiler,) = conda_prefix("portable").glob("bin/*-conda-linux-gnu-gcc")
    prefix = conda_prefix(name)
    flags = (f"-I{prefix}/include", *link_flags(prefix, "mpi"), "-Wl,--allow-shlib-undefined")
    for example in ("manager", "worker"):
        shutil.copy(compile_program(f"examples/{example}", (compiler,), flags), example)


def test_nothing_needs_more_than_glibc_2_17(unpacked):
    files = [path for path in unpacked.rglob("*") if path.is_file()]
    programs = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    assert {"brood", "brood-pmix", "brood-tls"} <= {path.name for path in programs}
    for path in programs:
        text = output_of("readelf", "--wide", "--dynamic", "--version-info", path)
        needed = re.findall(r"\(NEEDED\).*\[(.*)\]", text)
        assert needed and all(OF_GLIBC.fullmatch(name) for name in needed), (path, needed)
        versions = re.findall(r"Name: GLIBC_(\S+)", text)
        assert max(tuple(map(int, name.split("."))) for name in versions) <= (2, 17), path
        assert "PATH)" not in text, f"{path} looks for libraries in a folder of the builder's"


def test_the_licences_are_there(unpacked):
    sources = (REPOSITORY / "scripts/third-party-sources").read_text().splitlines()
    carried = {line.split()[0] for line in sources if not line.startswith(("#", "pmix"))}
    licences = unpacked / "share/doc/brood/licences"
    assert {path.name for path in licences.iterdir()} == carried | {"libpmix"}
    assert all("copyright" in path.read_text().lower() for path in licences.iterdir())


@pytest.mark.parametrize("name", ["openmpi5", "mpich5"])
def test_a_user_of_a_bare_debian_11_runs_the_manager_from_one_host(cluster, archive, name):
    root = output_of(REPOSITORY / "scripts/debian-11-root").strip()
    build_examples(name)
    shutil.copy(archive, "brood.tar.gz")
    start = ("unshare", "--mount", Path(__file__).with_name("start-debian-11"), root)
    for host in ("node1", "node2", "node3"):
        cluster[host].run(*start, MPI_DIR, Path.cwd())
    here = Path.cwd()

    def as_user(host, command):
        return cluster["node1"].run("ssh", "-p", 2211, f"stranger@{host}", command)

    assert as_user("node1", "id -u; cut -d . -f 1 /etc/debian_version").out == "4242\n11\n"
    as_user("node1", f"mkdir my && tar -xzf {here}/brood.tar.gz -C my --strip-components=1")
    result = as_user("node1", f"cd {here} && ~/my/bin/brood {' '.join(MANAGER)} ./manager")
    assert (workers(result), result.err) == (WORKERS, "")
    assert as_user("node3", "ls; ls .cache/brood/builds/*/bin").out == "brood\n"
    # So much moves the link to TLS.
    bulk = "my/bin/brood run -H node2 --wdir / head -c 50000000 /dev/zero | wc -c"
    assert as_user("node1", bulk).out == "50000000\n"
    assert "Found no problem" in as_user("node1", "my/bin/brood doctor -H node1,node2").out
    for pid, words in cluster.processes().items():
        if "2211" in words:
            os.kill(pid, 15)


@pytest.mark.parametrize("name", ["openmpi3", "openmpi40", "mpich3", "mpich43"])
def test_older_libraries_run_and_spawn(brood, unpacked, name):
    build_examples(name)
    result = replace(brood, path=unpacked / "bin/brood")(*MANAGER, "./manager")
    assert (workers(result), result.err) == (WORKERS, "")


@for_libraries(*libraries.SPAWNING)
def test_current_libraries_run_and_spawn(brood, unpacked, examples):
    assert workers(replace(brood, path=unpacked / "bin/brood")(*MANAGER, "./manager")) == WORKERS


@for_libraries("openmpi4")
def test_a_timeout_shows_the_stacks(brood, unpacked, examples):
    words = ("run", "-H", "node2:2,node3:2", "--timeout", 5, "./deadlock")
    result = replace(brood, path=unpacked / "bin/brood")(*words, status=124)
    assert re.search(r"rank 2 on node3:\n +MPI_Recv .*\n +receive_halo at deadlock.c", result.err)


def test_the_conda_package_runs_the_pool_example(brood):
    prefix = BUILD / "conda/fresh"
    installed = replace(brood, path=prefix / "bin/brood")
    pool = (prefix / "bin/python", prefix / "share/doc/brood/examples/pool.py")
    result = installed("run", "-H", "node2:2,node3:2", "-n", 1, *pool)
    assert "node3" in result.out and result.err == ""


@pytest.mark.parametrize("name", ["mpich3", "mpich43"])
def test_a_job_that_is_killed_in_mpi_init_leaves_no_segment(brood, unpacked, name):
    build_examples(name)
    ranks = ("-n", 2, "./worker", ":", "-n", 1, "sleep", 100)
    replace(brood, path=unpacked / "bin/brood")(
        "run", "-H", "node2:3", "--timeout", 1, *ranks, status=124
    )
