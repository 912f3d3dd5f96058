"""The largest DVMs, jobs and queues that this machine holds.

$BROOD_BENCH_HOSTS and $BROOD_BENCH_JOBS set the most hosts, and the length of the queue.

A hypervisor may take free memory back, and charge much more for the next use of each page, which
only the larger DVMs then pay. With $BROOD_BENCH_WARM, each DVM's memory is used once beforehand.
"""

import ctypes
import mmap
import os
import resource
import shlex
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bed import (
    BROOD,
    CHEAP_SHELL,
    CONDA,
    ENVIRONMENT,
    compiled,
    daemons,
    dvm,
    hydra,
    installed,
    output,
    pmix_helpers,
    pmix_program,
    usage,
)
from race import RunError, time_once

PR_SET_CHILD_SUBREAPER = 36
# What a simulated host takes with one rank, leaving room for others.
TASKS_FOR_A_HOST = 6
KB_FOR_A_HOST = 2000
SMALL_DVM = 100
PEER_DEADLINE = 30
LONG_RUN_MS = 4000
LARGE_JOB = 100_000


def host_counts() -> list[int]:
    tasks = min(
        int(os.environ["BROOD_PID_MAX"]), int(Path("/proc/sys/kernel/threads-max").read_text())
    )
    free_kb = int(Path("/proc/meminfo").read_text().split("MemAvailable:")[1].split()[0])
    fitting = min(10_000, tasks // TASKS_FOR_A_HOST, free_kb // KB_FOR_A_HOST) // 1000 * 1000
    most = int(os.environ.get("BROOD_BENCH_HOSTS", fitting))
    return [count for count in (100, 300, 1000, 2000) if count < most] + [most]


def cpu_ms(pid: int) -> float:
    """Of a process that runs."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e6


def reap_orphans() -> tuple[float, int]:
    """Waits for all descendants, and returns the CPU ms and page faults of all that have ended."""
    with suppress(ChildProcessError):
        while True:
            os.wait()
    spent = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (spent.ru_utime + spent.ru_stime) * 1000, spent.ru_minflt


@contextmanager
def adopting_orphans() -> Iterator[None]:
    libc = ctypes.CDLL(None)
    libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        yield
    finally:
        libc.prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


def warm_memory(kilobytes: int) -> None:
    with mmap.mmap(-1, kilobytes << 10, mmap.MAP_PRIVATE) as memory:
        memory[:: mmap.PAGESIZE] = bytes(len(memory) // mmap.PAGESIZE)


def life_of_dvm(count: int, fencing_job: str, spawner: str) -> str:
    ms_before, faults_before = reap_orphans()
    times = {"start": time_once(f"{BROOD} start --simulate-hosts {count} -ppn 1", 600)}
    try:
        run = f"{BROOD} run --dvm default"
        times["a job with a fence"] = time_once(f"{run} {fencing_job}", 600)
        times["a spawn"] = time_once(f"{run} -n 1 {spawner} {count - 1}", 600)
        head = daemons()[0]
        head_ms, head_usage = cpu_ms(head), usage([head])
    finally:
        times["stop"] = time_once(f"{BROOD} stop --force", 600)
    ms_after, faults_after = reap_orphans()
    return (
        ", ".join(f"{name} {ms:.0f} ms" for name, ms in times.items())
        + f"; for each host {(faults_after - faults_before) / count:.0f} page faults and"
        + f" {(ms_after - ms_before) / count:.2f} ms of CPU time, of which the head's"
        + f" {head_ms / count:.3f} ms; the head has {head_usage}"
    )


def lives_of_small_dvms(hosts: int, fencing_job: str, spawner: str) -> str:
    """The same work in DVMs that are up together, to show what the machine itself adds."""
    names = [f"part{i}" for i in range(hosts // SMALL_DVM)]
    ms_before, _ = reap_orphans()
    with ExitStack() as running:
        for name in names:
            output(f"{BROOD} start --name {name} --simulate-hosts {SMALL_DVM} -ppn 1")
            running.callback(output, f"{BROOD} stop --dvm {name} --force")
        for job in fencing_job, f"-n 1 {spawner} {SMALL_DVM - 1}":
            for name in names:
                output(f"{BROOD} run --dvm {name} {job}")
    return f"{(reap_orphans()[0] - ms_before) / hosts:.2f} ms of CPU time for each host"


def bench_hosts() -> None:
    """The job has a rank on every host, and so has the spawned one with its parent."""
    fence, spawner = f"{compiled('pmi_fences')} 1", compiled("pmi_spawn")
    cases = (
        ("one DVM", life_of_dvm, fence),
        ("one DVM, with no keys", life_of_dvm, f"{fence} none"),
        ("small DVMs", lives_of_small_dvms, fence),
    )
    with adopting_orphans():
        for count in host_counts():
            for kind, life, job in cases:
                if os.environ.get("BROOD_BENCH_WARM"):
                    warm_memory(count * KB_FOR_A_HOST)
                print(f"{count} simulated hosts in {kind}: {life(count, job, spawner)}", flush=True)


def bench_every_key() -> None:
    """The time grows with the square of the hosts here, so it stops at 1,000."""
    job, spawner = f"{compiled('pmi_fences')} 1 all", compiled("pmi_spawn")
    with adopting_orphans():
        for count in (count for count in host_counts() if count <= 1000):
            print(f"{count} hosts read every key: {life_of_dvm(count, job, spawner)}", flush=True)


def best_time(command: str, deadline: float) -> float:
    first = time_once(command, deadline)
    return first if first > LONG_RUN_MS else min(first, time_once(command, deadline))


def race_until_peer_fails(name: str, peer: str, work: str) -> None:
    brood = f"{BROOD} run --rsh {compiled('far_shell')} --hostfile hosts"
    for count in host_counts():
        Path("hosts").write_text("".join(f"far{i}\n" for i in range(count)))
        try:
            theirs = best_time(f"{peer} -n {count} {work}", PEER_DEADLINE)
        except RunError as error:
            print(f"{count} hosts, within {PEER_DEADLINE} s: {name}:{str(error).split(':')[-1]}")
            return
        ours = best_time(f"{brood} -ppn 1 {work}", 600)
        print(
            f"A launch on {count} hosts: brood {ours:.0f} ms, {name} {theirs:.0f} ms,"
            f" ratio {theirs / ours:.2f}",
            flush=True,
        )


def bench_hydra() -> None:
    """With a PMI fence."""
    peer = f"{hydra()} -launcher rsh -launcher-exec {compiled('far_shell')} -iface lo -f hosts"
    race_until_peer_fails("Hydra", peer, f"{compiled('pmi_fences')} 1")


def prrte(command: str) -> str:
    return f"{installed(CONDA / 'openmpi5/bin' / command)} --allow-run-as-root"


def bench_prrte() -> None:
    """With two PMIx fences."""
    peer = f"{prrte('prterun')} --prtemca plm_ssh_agent {compiled('far_shell')} --hostfile hosts"
    work = f"{pmix_program('pmix_fences')} 2"
    race_until_peer_fails("PRRTE", f"{peer} --map-by node --bind-to none", work)


def peak_kb(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])


@contextmanager
def first_rank_alone(launch: str, rank: str, size: int, other_daemon: int) -> Iterator[str]:
    """Starts a large job whose other host stands still, and gives what its first rank says."""
    os.kill(other_daemon, signal.SIGSTOP)
    report = Path("report").resolve()
    report.write_text("")
    command = f"{launch} -n 1 {rank} {report} : -n {size - 1} false"
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        shlex.split(command), env=ENVIRONMENT, stdin=quiet, stdout=quiet, stderr=quiet
    ) as job:
        try:
            deadline = time.monotonic() + PEER_DEADLINE
            while not report.read_text() and time.monotonic() < deadline:
                time.sleep(0.05)
            said = report.read_text().split()
            if said[1:] != ["node2"]:
                raise RuntimeError(f"{command}: its first rank says {said}")
            yield f"a rank {int(said[0]) / 1000:.1f} MB"
        finally:
            os.kill(other_daemon, signal.SIGKILL)
            job.kill()


def resident_program(libpmix: int) -> str:
    if libpmix == 4:
        return pmix_program("pmix_resident")
    lib = installed(CONDA / "openmpi5/lib")
    flags = f"$(pkg-config --cflags pmix) -L{lib} -Wl,-rpath,{lib} -lpmix"
    return compiled("pmix_resident", flags=flags)


def bench_ranks() -> None:
    for libpmix in (4, 5):
        with dvm(f"--host node1:1,node2:{LARGE_JOB - 1}"):
            head, other = daemons()
            launch = f"{BROOD} run --dvm default"
            with first_rank_alone(launch, resident_program(libpmix), LARGE_JOB, other) as rank:
                own = sum(map(peak_kb, [head, *pmix_helpers()]))
                files = sum(path.stat().st_blocks for path in Path("/dev/shm").glob("brood-*/*/*"))
        print(
            f"{LARGE_JOB:,} ranks, libpmix {libpmix}: {rank}; the daemon and its helper at most"
            f" {own / 1000:.0f} MB, and {files * 512 / 1e6:.1f} MB of shared files",
            flush=True,
        )


def bench_head_of_prrte() -> None:
    """With fewer ranks, as it takes 40 kB for each."""
    size = 30_000
    start = f"{prrte('prte')} --prtemca plm_ssh_agent {CHEAP_SHELL} --host node1:1,node2:{size - 1}"
    with subprocess.Popen(
        shlex.split(start), env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as head:
        try:
            if not head.stdout or b"ready" not in head.stdout.readline():
                raise RuntimeError("PRRTE has not started")
            other = int(output("pgrep -nx prted"))
            launch = f"{prrte('prun')} --pid {head.pid} --bind-to none --map-by slot"
            with first_rank_alone(launch, resident_program(5), size, other) as rank:
                own = peak_kb(head.pid) / 1000
        finally:
            head.kill()
    print(f"{size:,} ranks under PRRTE: {rank}; its head at most {own:.0f} MB")


def bench_queue() -> None:
    jobs = int(os.environ.get("BROOD_BENCH_JOBS", 20_000))
    variables = " ".join(f"NAME_{i}={'x' * 40}" for i in range(100))
    Path("lines").write_text("".join(f"./solver case-{i}\n" for i in range(100_000)))
    with dvm("--host node1:1"):
        (head,) = daemons()
        output(f"{BROOD} submit sleep 100000")
        with subprocess.Popen(
            shlex.split(f"env {variables} {BROOD} batch -q --dvm default lines"), env=ENVIRONMENT
        ) as batch:
            time.sleep(2)
            print(f"A batch of 100,000 lines that waits: the head has {usage([head])}")
            batch.kill()
        before = usage([head]).resident_kb, cpu_ms(head)
        submit = f"env {variables} {BROOD} submit ./solver"
        output(f"seq -f case-%.0f {jobs} | xargs -n 1 -P 2 {submit} >/dev/null")
        grown = usage([head]).resident_kb - before[0]
        recorder = usage([int(output("pgrep -x brood-recorder"))])
        print(
            f"{jobs:,} queued jobs: the head has {usage([head])}, {grown * 1000 // jobs} bytes and"
            f" {(cpu_ms(head) - before[1]) / jobs:.3f} ms of CPU time for each;"
            f" brood-recorder has {recorder}"
        )
