"""10,000 families with spawns, watchers and random kills through one DVM of 16 hosts.

Every status and every line is checked. $SOAK_SEED repeats or varies a run.
"""

import os
import random
import signal
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from bed import BROOD, ENVIRONMENT, compiled, daemons, dvm, hosts, listing, usage

FAMILIES = 10_000
HOSTS = 16
AT_ONCE = 8
DEADLINE = 60


@dataclass(frozen=True)
class Family:
    """Rank 0 of each job but the last spawns the next. See programs/soak_rank.c."""

    number: int
    sizes: tuple[int, ...]
    lines: int
    ending: str  # 0, an exit status of the last job, or "hang"
    detached: bool
    watcher_host: str | None
    kill: signal.Signals

    def words(self) -> list[str]:
        rank = [compiled("soak_rank"), str(self.number), "0", str(self.lines), self.ending]
        return ["--dvm", "default", "-n", str(self.sizes[0]), *rank, *map(str, self.sizes[1:])]

    def expected_lines(self) -> Counter[str]:
        return Counter(
            f"{self.number} {depth} {rank} {line}\n"
            for depth, size in enumerate(self.sizes)
            for rank in range(size)
            for line in range(self.lines)
        )

    def expected_status(self) -> int:
        return 128 + self.kill if self.ending == "hang" else int(self.ending)


def draw_family(number: int, chance: random.Random) -> Family:
    detached = chance.random() < 0.4
    return Family(
        number,
        sizes=tuple(chance.randint(1, 5) for _ in range(chance.choice((1, 1, 2, 3)))),
        lines=chance.choice((1, 3, 200)),
        ending=chance.choice(("0", "0", "0", "3", "hang")),
        detached=detached,
        watcher_host=f"node{chance.randint(1, HOSTS)}" if detached else None,
        kill=chance.choice((signal.SIGTERM, signal.SIGINT, signal.SIGKILL)),
    )


def brood(*words: str) -> str:
    return subprocess.check_output([BROOD, *words], env=ENVIRONMENT, text=True, timeout=DEADLINE)


def watch(family: Family, job: str | None) -> "subprocess.Popen[str]":
    if job:
        command = ["enter-node", str(family.watcher_host), BROOD, "attach", job]
    else:
        command = [BROOD, "run", *family.words()]
    return subprocess.Popen(
        ["timeout", "--foreground", "-sKILL", str(DEADLINE), *command],
        env=ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )


def job_of(family: Family) -> str:
    mark = f" {family.number} 0 "
    return next(
        str(job["job"]) for job in listing("ps") if mark in job["command"] and not job["parent"]
    )


def live_through(family: Family) -> None:
    expected = family.expected_lines()
    job = brood("submit", *family.words()).strip() if family.detached else None
    with watch(family, job) as watcher:
        assert watcher.stdout
        seen = Counter(watcher.stdout.readline() for _ in range(expected.total()))
        if family.ending == "hang":
            brood("kill", "-s", str(family.kill.value), job or job_of(family))
        seen.update(watcher.stdout)
    if seen != expected or watcher.returncode != family.expected_status():
        raise RuntimeError(
            f"{family}: status {watcher.returncode}, lost {list(expected - seen)[:3]}, "
            f"doubled {list(seen - expected)[:3]}"
        )
    if job:
        with open(f"brood-default-{job}.out") as file:
            recorded = Counter(line for line in file if not line.startswith("brood:"))
        if recorded != expected:
            raise RuntimeError(f"{family}: its file differs from what was written")
        os.remove(file.name)


def bench_families() -> None:
    seed = int(os.environ.get("SOAK_SEED", "1"))
    chance = random.Random(seed)
    families = [draw_family(number, chance) for number in range(FAMILIES)]
    compiled("soak_rank")
    step = FAMILIES // 5
    with dvm(f"--host {hosts(HOSTS, 2)}"), ThreadPoolExecutor(AT_ONCE) as pool:
        for done in range(step, FAMILIES + 1, step):
            start = time.perf_counter()
            list(pool.map(live_through, families[done - step : done]))
            rate = step / (time.perf_counter() - start)
            if listing("ps") or any(host["used"] for host in listing("hosts")):
                raise RuntimeError("a job or a slot is left over")
            head, *others = daemons()
            print(
                f"Seed {seed}, {done:,} families right: {rate:.0f} a second; "
                f"the head {usage([head])}; the {len(others)} others {usage(others)}",
                flush=True,
            )
