"""Many hosts. These need `bench/run --hosts 200 scale`."""

import re
import struct
from collections import Counter
from pathlib import Path

from bed import (
    BROOD,
    CHEAP_SHELL,
    HYDRA_CHEAPLY,
    compiled,
    dvm,
    hosts,
    hydra,
    listing,
    output,
    pmix_program,
)
from race import race, time_once


def bench_200_hosts() -> None:
    start = time_once(f"{BROOD} start --rsh {CHEAP_SHELL} --host {hosts(200, 1)}")
    try:
        if len(set(output(f"{BROOD} run --dvm default hostname </dev/null").split())) != 200:
            raise RuntimeError("the job did not run on every host")
        race("A job on all 200 hosts of a running DVM", 7, brood=f"{BROOD} run --dvm default true")
    finally:
        stop = time_once(f"{BROOD} stop")
    print(f"A DVM of 200 hosts: start {start:.0f} ms, stop {stop:.0f} ms")


def bench_fences() -> None:
    for count in (4, 128):
        work = f"{compiled('pmi_fences')} 20"
        race(
            f"Starting on {count} hosts, with 20 PMI fences",
            5,
            brood=f"{BROOD} run --rsh {CHEAP_SHELL} --host {hosts(count, 1)} {work}",
            hydra=f"{hydra()} {HYDRA_CHEAPLY} -hosts {hosts(count, 1)} {work}",
        )
        with dvm(f"--host {hosts(count, 1)}"):
            for kind, program in (
                ("PMI", compiled("pmi_fences")),
                ("PMIx", pmix_program("pmix_fences")),
            ):
                each = output(f"{BROOD} run --dvm default {program} 20 </dev/null").strip()
                print(f"One {kind} fence over {count} hosts: {each} ms")


def count_frames(data: bytes) -> int:
    greeting = re.search(rb"brood-daemon-speaks-\d+\n", data)
    position, frames = greeting.end() if greeting else 0, 0
    while position < len(data):
        _, envelope, bulk = struct.unpack_from("!III", data, position)
        position += 12 + envelope + bulk
        frames += 1
    return frames


def read_taps(parents: dict[str, str]) -> tuple[Counter[str], Counter[str]]:
    """The messages and the bytes that each daemon has sent and received."""
    messages: Counter[str] = Counter()
    sizes: Counter[str] = Counter()
    for host, parent in parents.items():
        for direction in ("down", "up"):
            data = Path(f"tap.{host}.{direction}").read_bytes()
            for end in (host, parent):
                messages[end] += count_frames(data)
                sizes[end] += len(data)
    return messages, sizes


def bench_traffic() -> None:
    """One job with a rank on each host and one fence, counted by a tap in the remote shell."""
    tap = Path("tapped-shell").resolve()
    tap.write_text(
        f'#!/bin/bash\nexec {CHEAP_SHELL} "$@" < <(tee {tap.parent}/tap.$1.down) '
        f"> >(tee {tap.parent}/tap.$1.up)\n"
    )
    tap.chmod(0o755)
    for count in (8, 32, 100, 200):
        with dvm(f"--rsh {tap} --link-timeout 3600 --host {hosts(count, 1)}"):
            parents = {host["name"]: host["parent"] for host in listing("hosts") if host["parent"]}
            before = read_taps(parents)
            output(f"{BROOD} run --dvm default {compiled('pmi_fences')} 1 </dev/null")
            messages, sizes = (
                now - then for now, then in zip(read_taps(parents), before, strict=True)
            )
        roles = {"the head": "node1", "its first child": "node2", "a leaf": f"node{count}"}
        cells = [
            f"{role} {messages[host]} messages, {sizes[host]:,} bytes"
            for role, host in roles.items()
        ]
        print(f"{count} hosts: {'; '.join(cells)}", flush=True)
