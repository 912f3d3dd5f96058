"""The MPI libraries that the tests run, and how to build programs for each."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from .programs import compile_program, conda_prefix, link_flags, package_flags

# What docs/mpi-libraries.md advises. With its default of UCX, MPICH cannot open a port; and with
# libfabric's default of "sockets" it hangs in one MPI_Init of ten across hosts, under Hydra too.
_WORKING_PORTS = {"MPIR_CVAR_CH4_NETMOD": "ofi", "FI_PROVIDER": "tcp"}
# The hosts share this machine's cores, which brood cannot know: so idle ranks are told to yield.
YIELDING = {
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "MPIR_CVAR_CH4_PROGRESS_THROTTLE": "1",
    "MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT": "64",
    "I_MPI_THREAD_YIELD": "2",
}

ALL = ("openmpi4", "openmpi5", "mpich4", "mpich5", "mvapich", "impi")
OPEN_MPI = ("openmpi4", "openmpi5")
# Those that can spawn and have mpi4py. They are what the `mpi` fixture gives by default.
MAIN = (*OPEN_MPI, "mpich5")
# MPICH 4 cannot spawn, and across hosts it sometimes hangs in MPI_Finalize under any launcher.
SPAWNING = (*MAIN, "mvapich", "impi")


def for_libraries(*names):
    """Runs a test once for each library named: @for_libraries(*OPEN_MPI)"""
    return pytest.mark.for_libraries(*names)


@dataclass(frozen=True)
class Library:
    name: str
    compiler: tuple
    flags: tuple
    mpiexec: Path
    python: "Path | None"  # one whose mpi4py is built for it

    @property
    def env(self):
        return YIELDING | (_WORKING_PORTS if self.name in ("mpich5", "mvapich") else {})

    @property
    def launcher(self):
        """The command of the library's own mpirun or Hydra."""
        allowances = ["--allow-run-as-root", "--oversubscribe"] if self.name in OPEN_MPI else []
        return [self.mpiexec, *allowances]

    @property
    def rscript(self):
        """One whose Rmpi is built for this Open MPI."""
        return "Rscript" if self.name == "openmpi4" else conda_prefix("rmpi5") / "bin/Rscript"

    def need_pool(self):
        """Skips the test if this mpi4py cannot run examples/pool.py."""
        ask = (self.python, "-c", "import mpi4py; print(mpi4py.__version__)")
        if subprocess.check_output(ask, text=True).startswith("3.0."):
            pytest.skip("the workers of mpi4py 3.0 cannot find an initializer")

    def _other_compiler(self, wrapper, plain):
        return (self.compiler[0].replace("mpicc", wrapper) if self.compiler != ("cc",) else plain,)

    def program(self, name):
        """The path of tests/programs/NAME.c, or of "examples/NAME", built for this library. For
        C++ and Fortran, NAME ends in .cpp or .f90."""
        if name.endswith(".cpp"):
            return compile_program(name, self._other_compiler("mpicxx", "g++"), self.flags)
        if name.endswith(".f90"):
            binding = "-lmpi_mpifh" if self.name in OPEN_MPI else "-lmpifort"
            compiler = self._other_compiler("mpif90", "gfortran")
            return compile_program(name, compiler, (*self.flags, binding))
        return compile_program(name, self.compiler, self.flags)


def _from_debian(name, suffix, python):
    if not shutil.which(f"mpicc.{suffix}"):
        pytest.skip(f"{name} is not installed: see scripts/install-packages")
    return Library(name, (f"mpicc.{suffix}",), (), Path(f"/usr/bin/mpiexec.{suffix}"), python)


def find_library(name):
    """Skips the test if the library is not installed."""
    if name == "openmpi4":
        return _from_debian(name, "openmpi", Path("/usr/bin/python3"))
    if name == "mpich4":
        return _from_debian(name, "mpich", None)
    prefix = conda_prefix(name)
    # Intel's runtime comes without headers, but it has MPICH's ABI.
    headers = package_flags("--cflags", "mpich") if name == "impi" else (f"-I{prefix}/include",)
    flags = (*headers, *link_flags(prefix, ":libmpi.so.12" if name == "impi" else "mpi"))
    python = prefix / "bin/python" if name in MAIN else None
    return Library(name, ("cc",), flags, prefix / "bin/mpiexec", python)
