"""Compiles the C programs of tests/programs and examples on first use, once in a test run."""

import functools
import subprocess
import tempfile
from pathlib import Path

import pytest

from .settings import BUILD, CLUSTER, MPI_DIR, REPOSITORY

_C_FLAGS = ("-std=gnu11", "-D_GNU_SOURCE", "-g", "-Wall", "-pthread")


def conda_prefix(name):
    """The folder of a conda-forge environment. Skips the test if it is not installed."""
    if not (MPI_DIR / name / "lib").is_dir():
        pytest.skip(f"{name} is not in {MPI_DIR}: see scripts/install-conda-packages")
    return MPI_DIR / name


def need_slurm_21(reason):
    if " 20." in subprocess.check_output(["/usr/sbin/slurmd", "-V"], text=True):
        pytest.skip(f"Slurm 20 {reason}")


def link_flags(prefix, library):
    return (f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", f"-l{library}")


@functools.cache
def package_flags(*query):
    return tuple(subprocess.check_output(["pkg-config", *query], text=True).split())


@functools.cache
def _folder_for(compiler, flags):
    folder = Path(tempfile.mkdtemp(prefix="programs-", dir=CLUSTER))
    folder.chmod(0o755)
    return folder


@functools.cache
def compile_program(name, compiler=("cc",), flags=()):
    """Builds tests/programs/NAME, or NAME of the repository if it holds a slash. A NAME without a
    suffix is that of a C file."""
    source = REPOSITORY / ("" if "/" in name else "tests/programs") / name
    source = source.with_suffix(source.suffix or ".c")
    program = _folder_for(compiler, flags) / source.stem
    language = _C_FLAGS if source.suffix == ".c" else ()
    subprocess.run([*compiler, *language, source, "-o", program, *flags], check=True)
    return program


def default_pmix_is_4():
    """Whether program() takes a libpmix 4, unless told another."""
    versions = ("--atleast-version=4.2", "--max-version=4.99")
    return all(subprocess.run(["pkg-config", each, "pmix"]).returncode == 0 for each in versions)


def _pmix_flags():
    """For the system's libpmix or, if that is too old, the one that brood was built with."""
    if subprocess.run(["pkg-config", "--atleast-version=4.2", "pmix"]).returncode == 0:
        return package_flags("--cflags", "pmix"), package_flags("--libs", "pmix")
    needed = package_flags("--libs", "hwloc", "libevent_pthreads", "zlib")
    return (f"-I{BUILD}/pmix/include",), (f"{BUILD}/pmix/lib/libpmix.a", *needed, "-lm", "-lutil")


def program(name, pmix=None):
    """The path of a program without MPI. One named pmix_* is linked with a libpmix: by choice that
    of the conda-forge environment `pmix`, where "openmpi5" has version 5 and "pmix6" version 6."""
    if not name.startswith("pmix_"):
        return compile_program(name)
    headers, library = _pmix_flags()  # those environments have no headers
    library = link_flags(conda_prefix(pmix), "pmix") if pmix else library
    return compile_program(name, flags=(*headers, *library))
