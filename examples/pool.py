"""Counts primes in a pool of workers, one for each free slot of the universe.

brood run --host node1:2,node2:2 -n 1 python3 pool.py
"""

import math
import socket

from mpi4py.futures import MPIPoolExecutor

STEP = 10_000


def count_primes(start: int) -> int:
    numbers = range(max(start, 2), start + STEP)
    return sum(all(n % d for d in range(2, math.isqrt(n) + 1)) for n in numbers)


def greet() -> None:
    print(f"worker on {socket.gethostname()}", flush=True)


if __name__ == "__main__":
    with MPIPoolExecutor(initializer=greet) as pool:
        total = sum(pool.map(count_primes, range(0, 10 * STEP, STEP)))
    print(f"{total} primes below {10 * STEP}")
