"""What `make install` and `make package` give works with the checkout gone."""

import shutil
import subprocess
import tarfile
from dataclasses import replace

import pytest

from support.libraries import for_libraries
from support.settings import REPOSITORY


def run(*words, **options):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    """A folder with the packages and a staged install, made from a clone that is then deleted."""
    if not (REPOSITORY / ".git").exists():
        pytest.skip("this is no git checkout")
    folder = tmp_path_factory.mktemp("shipped")
    clone = folder / "clone"
    # The cluster's root may be another user than the repository's owner.
    trusting = "git -c safe.directory='*' upload-pack"
    run("git", "clone", "--quiet", "--upload-pack", trusting, f"file://{REPOSITORY}", clone)
    quickly = "CMAKE_FLAGS=-DCMAKE_BUILD_TYPE=None"  # no optimiser
    places = ("PREFIX=/opt/brood", f"DESTDIR={folder}/stage")
    run("make", "package", "install", quickly, *places, cwd=clone)
    for pattern in ("brood*.deb", "brood*.tar.gz"):
        (package,) = (clone / "build").glob(pattern)
        shutil.move(package, folder)
    shutil.rmtree(clone)
    yield folder
    shutil.rmtree(folder)


def run_manager(brood, path):
    """Over ssh, and with a binding, so that the helpers are needed."""
    installed = replace(brood, path=path).over_ssh()
    words = ("run",) if path.name == "brood" else ()
    result = installed(*words, "-H", "node2:2,node3:2", "--bind-to", "core", "-n", 1, "./manager")
    assert sorted(line for line in result.lines if line.startswith("worker")) == [
        "worker 0 of 3 on node2",
        "worker 1 of 3 on node3",
        "worker 2 of 3 on node3",
    ]


@for_libraries("openmpi4")
def test_an_installed_tree_works_after_it_is_moved(brood, examples, shipped, tmp_path):
    moved = tmp_path / "some other place"
    shutil.move(shipped / "stage/opt/brood", moved)
    run_manager(brood, moved / "bin/brood")
    run_manager(brood, moved / "libexec/brood/bin/mpiexec")
    assert [path.name for path in (moved / "bin").iterdir()] == ["brood"]
    assert (moved / "libexec/brood/brood-tls").is_file()
    assert (moved / "share/man/man1/brood.1").is_file()
    assert (moved / "share/bash-completion/completions/brood").is_file()


@for_libraries("openmpi4")
def test_the_debian_package_works_and_names_its_libraries(brood, examples, shipped, tmp_path):
    (package,) = shipped.glob("*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends")
    for library in ("libc6", "libhwloc", "libssl", "zlib"):
        assert library in depends
    assert "libpmix" not in depends
    assert "Inst brood" in run("apt-get", "install", "--simulate", "--reinstall", package)
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    run_manager(brood, tmp_path / "root/usr/bin/brood")


@pytest.mark.mpi
def test_the_source_archive_holds_what_git_does(shipped):
    (archive,) = shipped.glob("*.tar.gz")
    with tarfile.open(archive) as members:
        packed = {entry.name.split("/", 1)[1] for entry in members if not entry.isdir()}
    listing = ("git", "-c", "safe.directory=*", "ls-tree", "-r", "--name-only", "HEAD")
    assert packed == set(run(*listing, cwd=REPOSITORY).splitlines())
