"""The other commands and interfaces, each on a small and a large input."""

import subprocess
import time
from pathlib import Path

from bed import (
    BROOD,
    ENVIRONMENT,
    at_once,
    dvm,
    hydra,
    installed,
    lines_file,
    mpirun,
    output,
    pmix_program,
)
from race import race, race_output


def bench_attach() -> None:
    with dvm("--host node1:2,node2:2"):
        for title, work in (("one line", "echo x"), ("1 MiB", f"cat {lines_file(1)}")):
            job = output(f"{BROOD} submit -n 1 {work}").strip()
            race_output(f"attach, replaying {title}", 30, 2, brood=f"{BROOD} attach {job}")


def bench_ps() -> None:
    for count in (10, 10_000):
        with dvm("--host node1:2"):
            output(f"{BROOD} submit sleep 600")
            start = time.perf_counter()
            output(f"seq {count - 1} | xargs -n 1 {BROOD} submit true")
            each = (time.perf_counter() - start) * 1000 / (count - 1)
            print(f"submit, {count:,} times: {each:.2f} ms each")
            race(f"ps with {count:,} jobs", 11, brood=f"{BROOD} ps")
            race(f"ps --json with {count:,} jobs", 11, brood=f"{BROOD} ps --json")


def bench_stacks() -> None:
    for count in (8, 1000):
        with dvm(f"--host node1:{count // 2},node2:{count // 2}"):
            output(f"{BROOD} submit sleep 600")
            while output(f"{BROOD} ps --ranks").count("sleep") < count:
                time.sleep(0.1)
            race(f"stacks of {count:,} ranks on two hosts", 5, brood=f"{BROOD} stacks")
            race(f"ps --ranks with {count:,} ranks", 5, brood=f"{BROOD} ps --ranks")


def bench_stdin() -> None:
    for megabytes, rounds in ((1, 21), (256, 5)):
        work = f"-n 1 sh -c 'cat >/dev/null' <{lines_file(megabytes)}"
        race(
            f"{megabytes} MB of standard input",
            rounds,
            brood=f"{BROOD} run {work}",
            mpirun=f"{mpirun()} {work}",
        )


def bench_binding() -> None:
    race(
        "2 ranks bound to cores",
        50,
        brood=f"{BROOD} run -n 2 --bind-to core true",
        hydra=f"{hydra()} -n 2 -bind-to core true",
    )


def bench_formats() -> None:
    for option in ("--tag-output", "--timestamp-output", "--json-output", "--output-file out.%t"):
        command = f"{BROOD} run {option} -n 4 cat {lines_file(16)} | cat >/dev/null"
        race(f"64 MB with {option}", 5, brood=command)


def bench_pull() -> None:
    """15 MB is the most that a watcher is sure to get whole, however fast the job writes."""
    tool = pmix_program("pmix_puller")
    with dvm("--host node1:2"):
        for megabytes in (1, 15):
            job = f"{BROOD} run --dvm default -n 1 cat {lines_file(megabytes)}"
            race(
                f"A PMIx tool pulls {megabytes} MB",
                11,
                brood=f"{tool} {megabytes << 20} {job}",
                floor=job,
            )


def bench_multi_prog() -> None:
    for lines in (10, 10_000, 100_000):
        Path("config").write_text(
            "".join(f"{n} program --id %t 'input {n}'\n" for n in range(lines))
        )
        race(
            f"multi-prog dry run of {lines:,} lines",
            7,
            brood=f"{BROOD} multi-prog -n 0-{lines - 1} config",
        )
        race(
            f"run --dry-run --multi-prog with {lines:,} lines",
            7,
            brood=f"{BROOD} run --dry-run --multi-prog config",
        )


def bench_many_programs() -> None:
    Path("config").write_text("".join(f"{n} true {n}\n" for n in range(256)))
    race(
        "256 programs in one job",
        9,
        brood=f"{BROOD} run --multi-prog config",
        floor=at_once(256, "true 0"),
    )


def bench_placement() -> None:
    for count in (1_000, 10_000):
        for policy in ("slot", "node"):
            race(
                f"Placing {count * 100:,} ranks on {count:,} hosts by {policy}",
                7,
                brood=f"{BROOD} run --dry-run --map-by {policy} --host n[1-{count}]:100 true",
            )


def bench_srun() -> None:
    installed("/usr/sbin/slurmctld")
    output("start-slurm")
    for nodes, tasks in ((1, 4), (3, 12)):
        allocate = [
            "salloc",
            "--quiet",
            f"-N{nodes}",
            f"-n{tasks}",
            "sh",
            "-c",
            "env -0; echo; cat",
        ]
        with subprocess.Popen(
            allocate, env=ENVIRONMENT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as allocation:
            assert allocation.stdout
            entries = allocation.stdout.readline().split("\0")
            inside = " ".join(f"'{entry}'" for entry in entries if entry.startswith("SLURM_"))
            race(
                f"{tasks} ranks on {nodes} of Slurm's hosts",
                15,
                brood=f"{inside} {BROOD} run true",
                srun=f"{inside} srun true",
            )
