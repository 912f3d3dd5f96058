"""The cost of a launch on this machine as it is, beside Hydra and mpirun."""

from bed import BROOD, at_once, hydra, mpirun
from race import race


def launch_true(count: int, rounds: int, **more_peers: str) -> None:
    race(
        f"-n {count} true",
        rounds,
        brood=f"{BROOD} run -n {count} true",
        hydra=f"{hydra()} -n {count} true",
        floor=at_once(count, "true"),
        **more_peers,
    )


def bench_true_2() -> None:
    launch_true(2, 500, mpirun=f"{mpirun()} -n 2 true")


def bench_true_256() -> None:
    launch_true(256, 21)
