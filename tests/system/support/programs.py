"""Compiles the C programs of tests/programs and examples on first use, once in a test run."""

import functools
import subprocess
import tempfile
from pathlib import Path

import pytest

from .settings import CLUSTER, MPI_DIR, REPOSITORY

_C_FLAGS = ("-std=gnu11", "-D_GNU_SOURCE", "-g", "-Wall", "-pthread")


def conda_prefix(name):
    """The folder of a conda-forge environment. Skips the test if it is not installed."""
    if not (MPI_DIR / name / "lib").is_dir():
        pytest.skip(f"{name} is not in {MPI_DIR}: see scripts/install-conda-packages")
    return MPI_DIR / name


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


def program(name, pmix=None):
    """The path of a program without MPI. One named pmix_* is linked with the system's libpmix, or
    with that of the conda-forge environment `pmix`: "openmpi5" has version 5, "pmix6" version 6."""
    if pmix:
        headers = package_flags("--cflags", "pmix")  # those environments have none
        return compile_program(name, flags=(*headers, *link_flags(conda_prefix(pmix), "pmix")))
    if name.startswith("pmix_"):
        return compile_program(name, flags=package_flags("--cflags", "--libs", "pmix"))
    return compile_program(name)
