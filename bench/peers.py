"""brood beside Hydra, mpirun and prun on the same work. A floor is that work with no launcher."""

import shlex
import shutil
import subprocess
from pathlib import Path

from bed import (
    BROOD,
    CHEAP_SHELL,
    CONDA,
    ENVIRONMENT,
    HYDRA_CHEAPLY,
    MPICH_5,
    OPEN_MPI_4,
    OPEN_MPI_5,
    Library,
    at_once,
    compiled,
    daemons,
    dvm,
    hosts,
    hydra,
    installed,
    lines_file,
    listing,
    output,
    usage,
)
from race import race, race_output, summarise, time_once

RUN = f"{BROOD} run --rsh {CHEAP_SHELL}"
# The tests of programs/suite.c, with their numbers of ranks.
SUITE = {
    "ring": 2,
    "reduce": 4,
    "nonblocking": 2,
    "datatype": 2,
    "split": 4,
    "topology": 3,
    "window": 2,
    "file": 2,
}


def bench_32_hosts() -> None:
    race(
        "64 ranks on 32 hosts, a cheap remote shell",
        31,
        brood=f"{RUN} --host {hosts(32, 2)} true",
        hydra=f"{hydra()} {HYDRA_CHEAPLY} -hosts {hosts(32, 2)} true",
        floor=at_once(31, f"{CHEAP_SHELL} node2 {shlex.quote(at_once(2, 'true'))}"),
    )


def hello(library: Library, title: str, rounds: int, setting: str = "") -> None:
    program = library.program("hello")
    race(
        f"MPI hello, 2 ranks, {library.title}, {title}",
        rounds,
        brood=f"{setting} {BROOD} run -n 2 {program}",
        native=f"{setting} {library.launcher()} -n 2 {program}",
    )


def bench_hello_with_defaults() -> None:
    for library in (OPEN_MPI_4, OPEN_MPI_5, MPICH_5):
        hello(library, "default settings", 11)


def bench_hello_without_probing() -> None:
    for library in (OPEN_MPI_4, OPEN_MPI_5):
        hello(library, "fabric probing off on both sides", 21, library.no_probing)


def spawn(library: Library, title: str, rounds: int, setting: str = "") -> None:
    job = f"node1:1,node2:2 -n 1 {library.program('spawner')} 1 2 node2"
    host_option = "-hosts" if library is MPICH_5 else "--host"
    race(
        f"Spawning two workers onto another host, {library.title}, {title}",
        rounds,
        brood=f"{setting} {RUN} --host {job}",
        native=f"{setting} {library.launcher()} {host_option} {job}",
    )


def bench_spawn_with_defaults() -> None:
    for library in (OPEN_MPI_4, OPEN_MPI_5):
        spawn(library, "default settings", 7)


def bench_spawn_without_probing() -> None:
    for library in (OPEN_MPI_4, OPEN_MPI_5, MPICH_5):
        spawn(library, "fabric probing off on both sides", 15, library.no_probing)


def ctest(folder: Path, launcher: str, program: str) -> str:
    """The command that runs programs/suite.c, test by test, through that launcher."""
    folder.mkdir()
    (folder / "CTestTestfile.cmake").write_text(
        "".join(
            f"add_test({name} {launcher} -n {n} {program} {name})\n" for name, n in SUITE.items()
        )
    )
    command = installed(shutil.which("ctest") or "/usr/bin/ctest")
    return f"env --chdir={folder} {command} --no-tests=error"


def bench_test_suite() -> None:
    for number, library in enumerate((OPEN_MPI_4, OPEN_MPI_5, MPICH_5)):
        program = library.program("suite")
        race(
            f"{len(SUITE)} small MPI tests under CTest, {library.title}, default settings",
            3,
            brood=ctest(Path(f"brood-{number}"), f"{BROOD} run", program),
            native=ctest(Path(f"native-{number}"), library.launcher(), program),
        )


def bench_lines() -> None:
    work = f"cat {lines_file(64)}"
    race_output(
        "256 MB of lines from 4 ranks into a pipe",
        15,
        256 << 20,
        brood=f"{BROOD} run -n 4 {work}",
        hydra=f"{hydra()} -n 4 {work}",
        floor=at_once(4, work),
        floor_with_relay=f"{compiled('relay', flags='-D_GNU_SOURCE')} 4 {work}",
    )


def bench_labels() -> None:
    work = f"cat {lines_file(16)}"
    race_output(
        "64 MB with labels",
        9,
        64 << 20,
        brood=f"{BROOD} run --label -n 4 {work}",
        hydra=f"{hydra()} -l -n 4 {work}",
        floor=at_once(4, work),
    )


def bench_launch_by_ssh() -> None:
    race(
        "`true` on two hosts started by ssh",
        21,
        brood=f"{BROOD} run --host node2,node3 true",
        hydra=f"{hydra()} -hosts node2,node3 -n 2 true",
        floor=at_once(2, "ssh node2 true"),
    )


def bench_lines_by_ssh() -> None:
    work = f"cat {lines_file(128)}"
    race_output(
        "256 MB from two hosts started by ssh",
        11,
        256 << 20,
        brood=f"{BROOD} run --host node2,node3 {work}",
        hydra=f"{hydra()} -hosts node2,node3 -n 2 {work}",
        floor=at_once(2, f"ssh node2 {work}"),
    )


def bench_running_dvm() -> None:
    prte = f"{installed(CONDA / 'openmpi5/bin/prte')} --allow-run-as-root --host localhost:4"
    uri = Path("prte-uri").resolve()
    # Both leave rendezvous files behind, which would mislead the next PMIx tool.
    env = ENVIRONMENT | {"TMPDIR": str(uri.parent)}
    with (
        dvm("--host localhost:4"),
        subprocess.Popen(
            [*prte.split(), "--report-uri", uri],
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as peer,
    ):
        try:
            assert peer.stdout and b"ready" in peer.stdout.readline()
            race(
                "A 4-rank job through a running DVM",
                100,
                brood=f"{BROOD} run --dvm default -n 4 true",
                prun=f"TMPDIR={uri.parent} {CONDA}/openmpi5/bin/prun --allow-run-as-root "
                f"--dvm-uri file:{uri} --bind-to none -n 4 true",
                floor=at_once(4, "true"),
            )
        finally:
            peer.terminate()


def bench_batch() -> None:
    Path("jobs").write_text("true x\n" * 10_000)
    Path("arguments").write_text("x\n" * 10_000)
    slots = output("nproc").strip()
    brood = f"rm -f log; {BROOD} batch --log log -ppn {slots} jobs"
    race(
        "batch of 10,000 one-rank jobs, with a log",
        5,
        brood=brood,
        xargs=f"xargs -a arguments -n 1 -P {slots} true",
    )
    parallel = f"{installed('/usr/bin/parallel')} --joblog joblog -j {slots} -a arguments true"
    theirs = time_once(parallel, deadline=300)
    ours = summarise([time_once(brood) for _ in range(3)]).median
    print(
        f"The same: brood {ours:.0f} ms, one run of GNU parallel --joblog {theirs:.0f} ms, "
        f"ratio {theirs / ours:.2f}"
    )


def bench_memory() -> None:
    ranks = 1000
    with dvm(f"--host node1:{ranks},node2"):
        head, other = daemons()
        idle = usage([head])
        output(f"{BROOD} submit -n {ranks} sleep 60")
        while listing("ps")[0]["state"] != "running":
            pass
        growth = (usage([head]).resident_kb - idle.resident_kb) / ranks
        print(f"Idle: the head {idle}; another daemon {usage([other])}; {growth:.1f} kB a rank")
