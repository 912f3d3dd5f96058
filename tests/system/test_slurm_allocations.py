"""`brood run` beside `srun`, in allocations of every shape. Each host has four CPUs and GPUs."""

import shlex
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from support import wait_until
from support.programs import need_slurm_21

ALLOCATIONS = [
    # Tasks and CPUs
    "-n1",
    "-N3",
    "-N2 -n5",
    "-N2 --ntasks-per-node=3",
    "-n3 -c2",
    "-N2 --ntasks-per-node=1 -c4",
    "-N2 -n3 --exclusive --gres=gpu:4",
    "-N1 -n6 --overcommit",
    "-w node2,node5 -n6",
    "-N3 -n7 --distribution=cyclic",
    "-N2 -n4 --threads-per-core=1",
    # Memory
    "-N2 -n4 --mem=300",
    "-N2 -n5 --mem-per-cpu=200",
    "-N2 -n2 --gpus-per-node=2 --mem-per-gpu=300",
    # GPUs
    "-N2 --ntasks-per-node=4 --gpus-per-task=1",
    "-N2 -n5 --gpus-per-task=1",
    "-N2 -n3 -c2 --gpus-per-task=2",
    "-N2 --gpus=8",
    "-N2 --gpus=mock:6",
    "-N2 -n2 --gpus=5",
    "-N2 -n4 --gpus-per-node=3",
    "-N2 -n2 --gres=gpu:2",
    "-N2 -n4 --gres=gpu:mock:2 --gpu-bind=single:1",
    "-N2 -n2 --sockets-per-node=1 --gpus-per-socket=2",
    "-N1 -n4 --ntasks-per-gpu=2",
    "-N2 --gpus=4 --ntasks-per-gpu=2",
    "-N2 -n2 --gpus-per-task=2 --cpus-per-gpu=2",
    # Heterogeneous
    "-N1 -n1 : -N2 -n4",
    "-N1 -n2 -c2 : -N2 -n5 --gpus-per-task=1",
    "-N1 -n1 --gres=gpu:3 : -N1 -n3 --mem=200 : -N2 -n2 --gpus-per-node=1",
]
REPORT = 'echo "$(hostname) $SLURM_NODEID $CUDA_VISIBLE_DEVICES"'


def read_report(name):
    """The number of tasks of each host and node id, and each host's GPUs."""
    tasks, gpus = Counter(), defaultdict(set)
    for line in Path(name).read_text().splitlines():
        host, node_id, devices = line.split(" ")
        tasks[host, node_id] += 1
        gpus[host].update(filter(None, devices.split(",")))
    return tasks, dict(gpus)


@pytest.mark.parametrize("allocation", ALLOCATIONS)
def test_ranks_are_where_srun_puts_tasks_and_have_their_gpus(slurm, brood, allocation):
    if " : " in allocation:
        need_slurm_21("cannot start daemons in several components")
    groups = f"--het-group=0-{allocation.count(' : ')}" if " : " in allocation else ""
    task = shlex.join(["sh", "-c", REPORT])
    Path("job").write_text(
        f"#!/bin/sh\nsrun {groups} {task} >srun && {brood.path} run {task} >brood\n"
        "echo $? >part; mv part status\n"
    )
    slurm.run("sbatch", "--output=log", *allocation.split(), "job")
    wait_until(Path("status").exists, "the batch job")
    assert Path("status").read_text() == "0\n", Path("log").read_text()
    assert read_report("brood") == read_report("srun")
