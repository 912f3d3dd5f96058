"""What brood takes from an allocation's tasks and GPUs. Each host has four CPUs and GPUs."""

from pathlib import Path

import pytest

from support.scripts import sh, spawn, until

REPORT = sh("echo $(hostname) $CUDA_VISIBLE_DEVICES")
TWO_TASKS = ("salloc", "--quiet", "-wnode2", "-n2", "--gpus-per-task=1")


@pytest.mark.parametrize("allocation", ["-N2 -n4 --gpus-per-task=1", "-N2 -n3 --gpus-per-task=2"])
def test_ranks_get_the_gpus_of_sruns_tasks(slurm, brood, allocation):
    script = 'srun "$@" >srun; "$0" run "$@"'
    result = slurm.run(
        "salloc", "-Q", *allocation.split(), "sh", "-ec", script, brood.path, *REPORT
    )
    assert result.lines == sorted(Path("srun").read_text().splitlines())
    assert len(set(result.lines)) == len(result.lines) > 2


@pytest.mark.parametrize(
    ("options", "gpus"),
    [
        ("-n 1", ["0"]),
        ("-ppn 2", ["0", "1"]),
        ("-n 3", ["0,1"] * 3),
        ("-ppn 3", ["0,1"] * 3),
        ("-H node2:3", ["0,1"] * 3),
        ("-x CUDA_VISIBLE_DEVICES=1", ["1", "1"]),
        ("-x GPU_DEVICE_ORDINAL=1", ["0,1", "0,1"]),
        ("--gpus-per-rank 2", ["0,1"]),
    ],
)
def test_only_where_each_rank_has_a_task(slurm, brood, options, gpus):
    result = slurm.run(*TWO_TASKS, brood.path, "run", *options.split(), *REPORT)
    assert result.lines == [f"node2 {each}" for each in gpus]


def test_spawns_batches_and_mpiexec_see_all_gpus(slurm, brood):
    Path("report").write_text('echo "$1 $CUDA_VISIBLE_DEVICES"\n')
    Path("jobs").write_text("-n 2 sh report batch\n")
    Path("mpiexec").symlink_to(brood.path)
    child = spawn("sh report child", "touch spawned.$BROOD_RANK", count=2)
    parent = sh(child, until("spawned.0"), until("spawned.1"))
    script = '"$0" run -n 1 "$@"; "$0" batch jobs; ./mpiexec sh report mpiexec'
    result = slurm.run(*TWO_TASKS, "sh", "-ec", script, brood.path, *parent)
    assert result.lines == sorted(["child 0,1", "batch 0,1", "mpiexec 0,1"] * 2)


def test_a_dry_run_counts_the_allocations_gpus(slurm, brood):
    request = ("salloc", "--quiet", "-wnode[1-2]", "--ntasks-per-node=3", "--gres=gpu:2")
    dry_run = (brood.path, "run", "--dry-run", "--gpus-per-rank", 1)
    out = slurm.run(*request, *dry_run, "true").out
    assert "4 ranks on 2 hosts" in out and "node1: 2 GPUs" in out and "node2: 2 GPUs" in out
    assert "takes each host to be like this one" in out


def test_a_dry_run_says_what_it_assumes_of_other_hosts(brood):
    def dry_run(hosts, status=0):
        words = ("run", "--dry-run", "-H", hosts, "--gpus-per-rank", 1, "-n", 2, "true")
        return brood.with_env(CUDA_VISIBLE_DEVICES="0")(*words, status=status)

    assert "takes each host to be like this one" in dry_run("node1,node2").out
    assert "takes each host to be like this one" in dry_run("node2:2", status=2).message
    assert "like this one" not in dry_run("node1:2", status=2).message


@pytest.mark.parametrize(("tasks", "warnings"), [(1, 0), (2, 1)])
def test_srun_before_brood_is_warned_of_once(slurm, brood, tasks, warnings):
    result = slurm.run("srun", "-n", tasks, brood.path, "run", "-n", 1, "echo", "ran")
    assert result.lines == ["ran"] * tasks
    assert result.err.count("call brood without srun") == warnings


def test_a_gpu_type_is_passed_over(slurm, brood):
    request = ("salloc", "--quiet", "-wnode2", "-n2", "--gpus-per-task=mock:2")
    assert slurm.run(*request, brood.path, "run", *REPORT).lines == ["node2 0,1", "node2 2,3"]


def test_one_task_a_host_serves_pytorch_with_ppn(slurm, brood):
    request = ("salloc", "--quiet", "-N2", "--ntasks-per-node=1", "-c4", "--gres=gpu:4")
    run = (brood.path, "run", "-ppn", 4, "--torch", "--gpus-per-rank", 1)
    result = slurm.run(*request, *run, *sh("echo $WORLD_SIZE $LOCAL_RANK $BROOD_GPUS"))
    assert result.lines == sorted(f"8 {rank} {rank}" for rank in [0, 1, 2, 3] * 2)


def test_verbose_needs_no_scontrol(slurm, brood):
    Path("scontrol").write_text("#!/bin/sh\nexit 1\n")
    Path("scontrol").chmod(0o755)
    script = 'PATH=$PWD:$PATH "$0" run --verbose "$@"'
    result = slurm.run(*TWO_TASKS, "sh", "-c", script, brood.path, *REPORT)
    assert result.lines == ["node2 0", "node2 1"] and "scontrol does not tell" in result.err
