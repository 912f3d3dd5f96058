"""What the benchmarks run on: brood, its peers, the cluster's hosts and compiled programs."""

import functools
import json
import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BROOD = f"{os.environ['BROOD_BUILD']}/bin/brood"
CONDA = Path(os.environ["BROOD_MPI_DIR"])
PROGRAMS = Path(__file__).resolve().parent / "programs"
CLUSTER = Path("/run/cluster")
IN_CLUSTER = "BROOD_IN_TEST_CLUSTER" in os.environ
WORK = Path(tempfile.mkdtemp(prefix="bench-", dir=CLUSTER if IN_CLUSTER else None))
CHEAP_SHELL = f"{CLUSTER}/bin/on-node"
# The same for every launcher, whatever the caller has set.
_LOGIN = (CLUSTER / "environment").read_text() if IN_CLUSTER else f"PATH=/usr/bin:/bin HOME={WORK}"
ENVIRONMENT = dict(word.split("=", 1) for word in _LOGIN.split())
HYDRA_CHEAPLY = f"-launcher rsh -launcher-exec {CHEAP_SHELL}"


class MissingError(Exception):
    """Something that a benchmark needs is not there."""


def installed(path: str | Path) -> str:
    if not Path(path).exists():
        raise MissingError(path)
    return str(path)


def hydra() -> str:
    return installed("/usr/bin/mpiexec.hydra")


def mpirun() -> str:
    return f"{installed('/usr/bin/mpiexec.openmpi')} --allow-run-as-root --oversubscribe"


def hosts(count: int, slots: int, first: int = 1) -> str:
    """A list that brood, Hydra and mpirun all read."""
    if not (CLUSTER / f"pids/node{first + count - 1}").exists():
        raise MissingError(f"--hosts {first + count - 1}")
    return ",".join(f"node{first + i}:{slots}" for i in range(count))


def output(command: str) -> str:
    """Runs a shell command, which must succeed."""
    return subprocess.check_output(
        ["bash", "-o", "pipefail", "-c", command], env=ENVIRONMENT, text=True
    )


def listing(command: str) -> list[dict[str, Any]]:
    """What `ps` or `hosts` says."""
    rows: list[dict[str, Any]] = json.loads(output(f"{BROOD} {command} --json"))
    return rows


@contextmanager
def dvm(options: str, prefix: str = "") -> Iterator[None]:
    """The DVM named default, for the length of a block."""
    output(f"{prefix} {BROOD} start --rsh {CHEAP_SHELL} {options}")
    try:
        yield
    finally:
        output(f"{BROOD} stop --force")


@functools.cache
def compiled(name: str, compiler: str = "cc", flags: str = "") -> str:
    """The path of bench/programs/NAME.c, built."""
    program = WORK / f"{name}-{len(list(WORK.iterdir()))}"
    output(f"{compiler} -O2 {shlex.quote(str(PROGRAMS / name))}.c -o {program} {flags}")
    return str(program)


def at_once(count: int, command: str) -> str:
    """The least that a launcher must do."""
    return f"{compiled('at_once')} {count} {command}"


def pmix_program(name: str) -> str:
    return compiled(name, flags="$(pkg-config --cflags --libs pmix)")


@functools.cache
def lines_file(megabytes: int) -> Path:
    """A file of lines of 64 bytes."""
    path = WORK / f"lines-{megabytes}"
    path.write_bytes((b"x" * 63 + b"\n") * (megabytes << 14))
    return path


@dataclass(frozen=True)
class Library:
    title: str
    prefix: Path | None  # None for Debian's Open MPI
    no_probing: str  # what keeps it from looking for fabrics

    def program(self, name: str) -> str:
        if not self.prefix:
            return compiled(name, installed("/usr/bin/mpicc.openmpi"))
        lib = installed(self.prefix / "lib")
        return compiled(name, flags=f"-I{self.prefix}/include -L{lib} -Wl,-rpath,{lib} -lmpi")

    def launcher(self) -> str:
        """Its own, set to use the cheap remote shell."""
        path = installed(self.prefix / "bin/mpiexec" if self.prefix else "/usr/bin/mpiexec.openmpi")
        if "MPICH" in self.title:
            return f"{path} {HYDRA_CHEAPLY}"
        agent = "--prtemca plm_ssh_agent" if self.prefix else "--mca plm_rsh_agent"
        return f"{path} --allow-run-as-root --oversubscribe {agent} {CHEAP_SHELL}"


OPEN_MPI_4 = Library("Open MPI 4", None, "OMPI_MCA_mtl=^ofi,psm,psm2")
OPEN_MPI_5 = Library(
    "Open MPI 5",
    CONDA / "openmpi5",
    "OMPI_MCA_btl=^ofi,uct OMPI_MCA_mtl=^ofi OMPI_MCA_osc=^ucx OMPI_MCA_pml=^ucx UCX_MEM_EVENTS=no",
)
MPICH_5 = Library(
    "MPICH 5", CONDA / "mpich5", "UCX_MEM_EVENTS=no MPIR_CVAR_CH4_NETMOD=ofi FI_PROVIDER=tcp"
)


@dataclass(frozen=True)
class Usage:
    """What some processes hold together."""

    resident_kb: int
    descriptors: int

    def __str__(self) -> str:
        return f"{self.resident_kb / 1000:.1f} MB, {self.descriptors} descriptors"


def usage(pids: list[int]) -> Usage:
    pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids)
    descriptors = sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids)
    return Usage(pages * os.sysconf("SC_PAGESIZE") // 1000, descriptors)


def daemons() -> list[int]:
    """The daemons of the DVM, the head first."""
    return [host["pid"] for host in listing("hosts") if host["state"] == "up"]


def pmix_helpers() -> list[int]:
    return [int(pid) for pid in output("pgrep -x brood-pmix || true").split()]
