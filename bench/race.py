"""Times commands side by side: in turns, so that a busy moment hits all alike."""

import os
import random
import select
import shlex
import signal
import statistics
import time
from dataclasses import dataclass

from bed import ENVIRONMENT, output

DEADLINE = 60
DISCARD = " | cat >/dev/null"
_QUIET = [(os.POSIX_SPAWN_OPEN, fd, "/dev/null", os.O_RDWR, 0) for fd in (0, 1, 2)]


class RunError(Exception):
    """A timed command has failed or hung."""


@dataclass(frozen=True)
class Timing:
    median: float
    low: float  # the quartiles
    high: float

    def __str__(self) -> str:
        digits = 2 if self.median < 10 else 1 if self.median < 100 else 0
        return f"{self.median:.{digits}f} ms ({self.low:.{digits}f}-{self.high:.{digits}f})"


def time_once(command: str, deadline: float = DEADLINE) -> float:
    """In milliseconds. A shell is used only where the command needs one."""
    words = (
        ["bash", "-o", "pipefail", "-c", command]
        if set(command) & set("|<>;")
        else shlex.split(command)
    )
    env = dict(ENVIRONMENT)
    while "=" in words[0]:
        name, value = words.pop(0).split("=", 1)
        env[name] = value
    start = time.perf_counter()
    pid = os.posix_spawnp(words[0], words, env, file_actions=_QUIET, setpgroup=0)
    with open(os.pidfd_open(pid)) as ended:
        in_time = select.select([ended], [], [], deadline)[0]
    elapsed = time.perf_counter() - start
    if not in_time:
        os.killpg(pid, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if status:
        raise RunError(f"{command}: " + (f"status {status}" if in_time else "hung"))
    return elapsed * 1000


def summarise(times: list[float]) -> Timing:
    low, median, high = statistics.quantiles(times, method="inclusive")
    return Timing(median, low, high)


def time_in_turns(commands: dict[str, str], rounds: int) -> dict[str, Timing]:
    """The first round only warms the caches. A peer's failed runs are left out; brood has none."""
    times: dict[str, list[float]] = {name: [] for name in commands}
    # How long a short command takes depends on which ran before it.
    order = random.Random(1)
    for _ in range(rounds + 1):
        for name, each in order.sample(list(times.items()), len(times)):
            deadline = 2 + max(each) / 50 if each else DEADLINE
            try:
                each.append(time_once(commands[name], deadline))
            except RunError:
                if name == "brood":
                    raise
    for name, each in times.items():
        if len(each) <= rounds:
            print(f"({name} failed or hung in {rounds + 1 - len(each)} of {rounds + 1} runs)")
    return {name: summarise(each[1:]) for name, each in times.items() if len(each) > 2}


def race(title: str, rounds: int, **commands: str) -> None:
    """Prints a row. The ratio is that of the best peer to `brood`; a floor is no peer."""
    timings = time_in_turns(commands, rounds)
    cells = [f"{name} {timing}" for name, timing in timings.items()]
    peers = [
        timing.median for name, timing in timings.items() if not name.startswith(("brood", "floor"))
    ]
    if peers:
        cells.append(f"ratio {min(peers) / timings['brood'].median:.2f}")
    print(f"{title}: {', '.join(cells)}", flush=True)


def race_output(title: str, rounds: int, at_least: int, **commands: str) -> None:
    """The same for commands that write into a pipe, once each is seen to write all its bytes."""
    for command in commands.values():
        if (
            int(
                output(
                    f"{command} </dev/null | wc -c" if "<" not in command else f"{command} | wc -c"
                )
            )
            < at_least
        ):
            raise RuntimeError(f"too little output from {command}")
    race(title, rounds, **{name: command + DISCARD for name, command in commands.items()})
