"""GPUs as ranks are told of them. They are named in variables, host files and topology files."""

import re
from pathlib import Path

import pytest

from support import machines, wait_until
from support.libraries import OPEN_MPI, SPAWNING, for_libraries
from support.machines import EIGHT_AMD_GPUS, EIGHT_GPUS, FOUR_GPUS, SIX_INTEL_GPUS, rsh_with
from support.steps import spawn

CUDA = "CUDA_VISIBLE_DEVICES"
ROCR = "ROCR_VISIBLE_DEVICES"
HIP = "HIP_VISIBLE_DEVICES"
ZE = "ZE_AFFINITY_MASK"
ORDINAL = "GPU_DEVICE_ORDINAL"
HIERARCHY = "ZE_FLAT_DEVICE_HIERARCHY"


def show(*names):
    values = " ".join(f"${{{name}-unset}}" for name in names)
    return ("sh", "-c", f'echo "$BROOD_RANK {values}"')


def by_rank(result):
    rows = sorted((int(line.split()[0]), line.partition(" ")[2]) for line in result.lines)
    return [values for _, values in rows]


def hostfile(*lines):
    Path("hosts").write_text("\n".join(lines))
    return ("--hostfile", "hosts")


def cores(result):
    rows = re.findall(r"rank (\d+)\b.*?, cores? (\S+) ", result.err)
    return [text for _, text in sorted(rows, key=lambda row: int(row[0]))]


@pytest.mark.parametrize(
    ("variable", "devices", "amount", "expected"),
    [
        (CUDA, "3,1,2", 1, ["3", "1", "2"]),
        (CUDA, "0,1,2,3,4", 2, ["0,1", "2,3"]),
        (CUDA, "4,5", 0.5, ["4", "4", "5", "5"]),
        (CUDA, "7", 0.25, ["7"] * 4),
        (
            CUDA,
            "GPU-8932f937,MIG-GPU-89/1/0,MIG-c6d4",
            1,
            ["GPU-8932f937", "MIG-GPU-89/1/0", "MIG-c6d4"],
        ),
        (CUDA, "0,2,-1,1", 1, ["0", "2"]),
        (ROCR, "2,GPU-4b2c1a9f", 1, ["2", "GPU-4b2c1a9f"]),
        (ZE, "0.0,0.1,1", 1, ["0.0", "0.1", "1"]),
    ],
)
def test_as_many_ranks_as_fit_get_the_inherited_devices(brood, variable, devices, amount, expected):
    run = ("run", "-H", "node1:8", "--gpus-per-rank", amount, *show(variable, "BROOD_GPUS"))
    assert by_rank(brood(*run, env={variable: devices})) == [f"{e} {e}" for e in expected]


@pytest.mark.parametrize("option", ["--gpus-per-task", "-gpus-per-proc"])
def test_other_names_of_the_option_count_too(brood, option):
    result = brood("run", "-n", 2, option, 1, *show(CUDA), env={CUDA: "0,1"})
    assert by_rank(result) == ["0", "1"]


def test_the_option_wins_over_a_variable_that_another_sets_and_says_so(brood):
    run = ("run", "-n", 2, "--gpus-per-rank", 1, "-x")
    result = brood(*run, f"{CUDA}=7", *show(CUDA), env={CUDA: "0,1"})
    assert by_rank(result) == ["0", "1"]
    assert f"{CUDA}=7 does not choose" in result.message
    assert not brood(*run, CUDA, "true", env={CUDA: "0,1"}).err


def test_nothing_chooses_again_among_a_ranks_amd_devices(brood):
    run = ("run", "-H", "node1:8", "--gpus-per-rank", 1, *show(ROCR, HIP))
    assert by_rank(brood(*run, env={ROCR: "4,5,6", HIP: "2,0"})) == ["6 unset", "4 unset"]


def test_without_the_option_a_rank_sees_all_and_with_0_none(brood, start_dvm):
    dvm = start_dvm("-H", "node1:2", using=brood.with_env(**{CUDA: "2,3"}))
    later = brood.with_env(BROOD_DVM=dvm.env["BROOD_DVM"])
    look = ("-n", 1, *show(CUDA, "BROOD_GPUS"))
    assert by_rank(later("run", *look, env={"BROOD_GPUS": "9"})) == ["2,3 unset"]
    assert by_rank(later("run", *look, env={CUDA: "3"})) == ["3 unset"]
    assert by_rank(later("run", "--gpus-per-rank", 1, *look, env={CUDA: "3"})) == ["2 2"]
    assert by_rank(later("run", "--gpus-per-rank", 0, *look)) == [" "]


def test_a_host_file_overrides_the_variable(brood):
    hosts = hostfile("node1 slots=4 gpus=2", "node2 slots=4", "node3 slots=2 gpus=3")
    brood = brood.with_env(**{CUDA: "7"})
    result = brood("run", *hosts, "--gpus-per-rank", 1, *show("BROOD_HOST", CUDA))
    assert by_rank(result) == ["node1 0", "node1 1", "node3 0", "node3 1"]
    assert by_rank(brood("run", *hosts, "-ppn", 1, *show(CUDA))) == ["0,1", "unset", "0,1,2"]


def test_a_host_file_declares_devices_of_the_hosts_vendor(brood):
    brood = brood.with_env(**EIGHT_AMD_GPUS.write(), **dict.fromkeys((CUDA, ROCR, ORDINAL), "4,5"))
    run, report = ("run", *hostfile("node1 slots=4 gpus=3")), show(ROCR, CUDA, ORDINAL)
    result = brood(*run, "--gpus-per-rank", 1, *report)
    assert by_rank(result) == [f"{n} unset unset" for n in range(3)]
    assert by_rank(brood(*run, "-n", 1, *report)) == ["0,1,2 0,1,2 0,1,2"]


def test_the_first_host_comes_back_with_more_gpus(start_dvm):
    dvm = start_dvm(*hostfile("node1 slots=1 gpus=1", "node2 slots=1 gpus=2"))
    dvm("submit", "-H", "node2", "--gpus-per-rank", 2, "sleep", 600)
    dvm.wait_for_job(1, "running")
    dvm("hosts", "--remove", "node1")
    dvm("hosts", "--add-hostfile", hostfile("node1 slots=16 gpus=16")[1])
    assert [(h["gpus"], h["gpus_used"]) for h in dvm.json("hosts")] == [(16, 0), (2, 2)]
    result = dvm("run", "-H", "node1:16", "--gpus-per-rank", 1, *show(CUDA))
    assert by_rank(result) == [str(n) for n in range(16)]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-hosts node1:2,node2:2,node1:2", "1122"),
        ("-hosts node1:1,node2:1,node1:3,node2:1", "1212"),
        ("--host node1:4 --cpus-per-rank 8 --bind-to none", "11"),
    ],
)
def test_without_a_count_a_job_has_no_more_ranks_than_gpus(brood, options, expected):
    run = ("run", *rsh_with(f"{CUDA}=0,1"), *options.split(), "--gpus-per-rank", 1)
    result = brood(*run, *show("BROOD_HOST"), env={CUDA: "0,1"})
    assert by_rank(result) == [f"node{number}" for number in expected]


@pytest.mark.parametrize(
    ("options", "used"),
    [
        ("-H node1:2 --gpus-per-rank 1", 2),
        ("-H node1:2 --gpus-per-rank 0.5", 1),
        ("-H node1:5 --gpus-per-rank 1 --cpus-per-rank 2 --bind-to none", 2),
        ("-H node1:4 --gpus-per-rank 1", None),
        ("-H node1:1 --gpus-per-rank 3", None),
        ("-H node1:2 --gpus-per-rank 1 -n 2", None),
        ("-H node1:2 --gpus-per-rank 1 -ppn 2", None),
        ("-H node1:2 --gpus-per-rank 1 --gpus-per-spawned-rank 1", None),
    ],
)
def test_a_message_says_when_slots_leave_gpus_unused(brood, options, used):
    errors = brood("run", *options.split(), "true", env={CUDA: "0,1,2,3"}).err
    assert (
        f"uses {used} of the 4 GPUs on node1, for lack of slots" in errors if used else not errors
    )


def test_intels_numbers_mean_cards_unless_a_mask_has_named_tiles(brood):
    brood = brood.with_env(**SIX_INTEL_GPUS.write(), **{HIERARCHY: "FLAT"})
    run = ("run", "--gpus-per-rank", 1, *show(ZE, HIERARCHY))
    assert by_rank(brood(*run)) == [f"{n} COMPOSITE" for n in range(6)]
    assert by_rank(brood(*run, env={ZE: "10,11"})) == ["10 FLAT", "11 FLAT"]


def test_inherited_numbers_end_with_the_hardware(brood):
    run = ("run", "--gpus-per-rank", 1, *show(CUDA))
    brood = brood.with_env(**FOUR_GPUS.write())
    assert by_rank(brood(*run, env={CUDA: "0,1,2,3,4,5"})) == list("0123")
    assert "names none that the daemon can use" in brood(*run, env={CUDA: "4"}, status=2).message


def test_another_host_has_its_own_gpus_and_not_the_launching_hosts(brood):
    run = ("run", *rsh_with(f"{ROCR}=5,6"), "-H", "node1:4,node2:4", "--gpus-per-rank", 1)
    result = brood(*run, *show(CUDA, ROCR), env={CUDA: "1"})
    assert by_rank(result) == ["1 unset", "unset 5", "unset 6"]


@pytest.mark.parametrize(
    ("options", "numbers"),
    [
        (
            "-n 7 --gpus-per-rank 1",
            "7 ranks with 1 GPU each, but there is room for 6: the job has 6 GPUs on 2 hosts",
        ),
        (
            "-n 13 --gpus-per-rank 0.5 --oversubscribe",
            "13 ranks with 0.5 GPUs each, but there is room for 12",
        ),
        ("-n 2 --gpus-per-rank 3", "2 ranks with 3 GPUs each, but there is room for 1"),
        ("-n 6 -ppn 3 --gpus-per-rank 1", "at 3 per node, but there is room for 4"),
        ("--gpus-per-rank 5", "each rank needs 5, but node2 has 4"),
    ],
)
def test_more_than_exists_is_refused_with_the_numbers(brood, options, numbers):
    hosts = hostfile("node1 slots=8 gpus=2", "node2 slots=8 gpus=4")
    assert numbers in brood("run", *hosts, *options.split(), "true", status=2).message


def test_jobs_wait_for_gpus_and_hosts_counts_them(start_dvm):
    dvm = start_dvm(*hostfile("node1 slots=8", "node2 slots=8 gpus=2"))

    def hold(name, amount):
        script = f"echo $BROOD_GPUS >{name}; until [ -e {name}.end ]; do sleep 0.02; done"
        dvm("submit", "-n", 1, "--gpus-per-rank", amount, "sh", "-c", script)

    def held_by(name):
        wait_until(lambda: Path(name).exists() and Path(name).read_text(), f"{name} to start")
        return Path(name).read_text().strip()

    for name, amount in (("half", 0.5), ("whole", 1), ("late", 1)):
        hold(name, amount)
    assert (held_by("half"), held_by("whole")) == ("0", "1")
    assert [(h["gpus"], h["gpus_used"]) for h in dvm.json("hosts")] == [(0, 0), (2, 1.5)]
    assert dvm("hosts").lines[-1].split()[-2:] == ["2", "1.5"]
    assert dvm("run", "-n", 1, "hostname").lines == ["node1"]
    dvm.wait_for_job(3, "queued")
    Path("whole.end").touch()
    assert held_by("late") == "1"


def test_the_lines_of_a_batch_never_meet_on_a_device(brood):
    line = "sh -c 'mkdir gpu$BROOD_GPUS && sleep 0.03 && rmdir gpu$BROOD_GPUS && echo $BROOD_GPUS'"
    Path("lines").write_text(f"--gpus-per-rank 1 {line}\n" * 8)
    result = brood("batch", "-H", "node1:8", "lines", env={CUDA: "4,6"})
    assert len(result.lines) == 8
    assert set(result.lines) == {"4", "6"}


def test_a_job_without_gpus_starts_no_helper(brood, tmp_path):
    brood = brood.copied_to(tmp_path / "copy").with_env(**{CUDA: "0,1"}, **FOUR_GPUS.write())
    helper = tmp_path / "copy/libexec/brood/brood-topology"
    real = helper.rename(helper.with_name("real"))
    helper.write_text(f'#!/bin/sh\necho "$1" >>{tmp_path}/calls\nexec {real} "$@"\n')
    helper.chmod(0o755)
    brood("run", "-n", 2, "true")
    assert "--gpus" not in Path("calls").read_text()
    brood("run", "-n", 2, "--gpus-per-rank", 1, "true")
    assert Path("calls").read_text().count("--gpus") == 1


@pytest.mark.parametrize(
    ("machine", "names", "expected"),
    [
        (FOUR_GPUS, (CUDA, "CUDA_DEVICE_ORDER"), [f"{n} PCI_BUS_ID" for n in range(4)]),
        (EIGHT_GPUS, (CUDA, "BROOD_NICS"), [f"{n} mlx5_{n}" for n in range(8)]),
        (EIGHT_AMD_GPUS, (ROCR, CUDA, "BROOD_NICS"), [f"{n} unset hsn{n // 2}" for n in range(8)]),
        (
            SIX_INTEL_GPUS,
            (ZE, HIERARCHY, "BROOD_NICS"),
            [f"{n} COMPOSITE hsn{n // 3}" for n in range(6)],
        ),
    ],
)
def test_hwloc_finds_each_vendors_gpus(brood, machine, names, expected):
    result = brood("run", "--gpus-per-rank", 1, *show(*names), env=machine.write())
    assert by_rank(result) == expected


@pytest.mark.parametrize(
    ("machine", "options", "expected"),
    [
        (FOUR_GPUS, "1", "48-63 32-47 16-31 0-15"),
        (FOUR_GPUS, "2", "32-63 0-31"),
        (FOUR_GPUS, "0.5 -n 3 --bind-to core", "48 49 32"),
        (EIGHT_GPUS, "1 --cpus-per-rank 8", "48-55 56-63 16-23 24-31 112-119 120-127 80-87 88-95"),
        # The near domain is full, so the second rank takes the rest from the same package.
        (EIGHT_GPUS, "1 -n 2 --cpus-per-rank 10", "48-57 0-3,58-63"),
        (EIGHT_GPUS, "2 --map-by numa --bind-to core", "48 16 112 80"),
        (EIGHT_GPUS, "4 --bind-to package", "0-63 64-127"),
        (EIGHT_GPUS, "1 -n 2 --bind-to none", ""),
        (EIGHT_AMD_GPUS, "2", "48-63 16-31 0-15 32-47"),
        # Three to a package: only the last pair has to be split.
        (SIX_INTEL_GPUS, "2", "0-7 8-15 0-15"),
    ],
)
def test_a_ranks_cores_are_near_its_gpus(brood, machine, options, expected):
    run = ("run", "--report-bindings", "--gpus-per-rank", *options.split(), "true")
    assert cores(brood(*run, env=machine.write())) == expected.split()


@pytest.mark.parametrize("domain", ["auto", "numa"])
def test_a_rank_gets_the_one_of_intels_domains_that_is_near_its_gpu(brood, domain):
    env = FOUR_GPUS.write() | {"I_MPI_PIN_DOMAIN": domain}
    result = brood("run", "--report-bindings", "--gpus-per-rank", 1, "true", env=env)
    assert cores(result) == ["48-63", "32-47", "16-31", "0-15"]


@pytest.mark.parametrize(
    ("pinning", "options", "gpus", "expected"),
    [
        ("", "1 --map-by ppr:2:package", "0 1 4 5", "0-63 0-63 64-127 64-127"),
        ("", "0.25 --map-by ppr:2:package", "0 0 4 4", "0-63 0-63 64-127 64-127"),
        ("", "2 --map-by ppr:1:package", "0,1 4,5", "0-63 64-127"),
        ("", "1 -n 3 --map-by package", "0 4 1", "0-63 64-127 0-63"),
        ("", "1 -n 2 --bind-to package", "0 4", "0-63 64-127"),
        ("", "1 -n 4 --map-by ppr:1:numa", "0 2 4 6", "48-63 16-31 112-127 80-95"),
        ("", "1 --hostfile hosts --map-by ppr:1:package", "0 4", "0-63 64-127"),
        ("auto", "1 -n 4", "0 2 4 6", "32-63 0-31 96-127 64-95"),
        ("socket", "1 -n 8", "0 1 2 3 4 5 6 7", "0-63 " * 4 + "64-127 " * 4),
        ("numa", "1 -n 2", "0 4", "48-63 112-127"),
        ("numa", "1 -n 5", "0 1 2 4 6", "48-63 48-63 16-31 112-127 80-95"),
        ("core", "1 -n 5", "0 1 2 4 6", "48 49 16 112 80"),
        ("core compact", "1 -n 3", "0 1 2", "48 49 16"),
        ("core scatter", "1 -n 3", "0 4 2", "48 112 16"),
        # Rank 1 has to move, and does not take the domain at rank 2's GPU.
        ("32", "1 -n 5", "0 1 2 4 6", "48-63 0-15 16-31 112-127 80-95"),
    ],
)
def test_gpus_are_spread_as_the_ranks_are(brood, pinning, options, gpus, expected):
    hostfile("node1 slots=8 gpus=8")
    env = EIGHT_GPUS.write() | dict(zip(("I_MPI_PIN_DOMAIN", "I_MPI_PIN_ORDER"), pinning.split()))
    run = ("run", "--report-bindings", "--gpus-per-rank", *options.split(), *show(CUDA))
    result = brood(*run, env=env)
    assert (by_rank(result), cores(result)) == (gpus.split(), expected.split())


def test_a_second_job_shares_the_package_that_its_gpu_is_in(start_dvm, brood):
    dvm = start_dvm(using=brood.with_env(**EIGHT_GPUS.write(), I_MPI_PIN_DOMAIN="socket"))
    one = ("-n", 1, "--gpus-per-rank", 1)
    dvm.start("run", *one, "sh", "-c", "echo bound; exec sleep 600").wait_for("bound")
    result = dvm("run", "--report-bindings", *one, *show(CUDA))
    assert (by_rank(result), cores(result)) == (["1"], ["0-63"])
    dvm("kill", 1)


def test_inherited_names_are_found_on_the_bus(brood):
    names = f"6,{machines.uuid_of(2)[:12]},MIG-{machines.uuid_of(4)}/1/0,MIG-c6d4"
    run = ("run", "--report-bindings", "--gpus-per-rank", 1, *show("CUDA_DEVICE_ORDER"))
    result = brood(*run, env=EIGHT_GPUS.write() | {CUDA: names})
    assert cores(result) == ["80-95", "16-31", "112-127", "0-127"]
    assert by_rank(result) == ["unset"] * 4


@pytest.mark.parametrize("in_dvm", [False, True])
def test_a_dry_run_draws_the_gpus(brood, start_dvm, in_dvm):
    brood = brood.with_env(**FOUR_GPUS.write())
    brood = start_dvm(using=brood) if in_dvm else brood
    picture = brood("run", "--dry-run", "-n", 3, "--gpus-per-rank", 0.5, "true").out
    assert "  GPU 0  [0-1]  near cores 48-63, hsn0\n" in picture
    assert "  GPU 1  [2  ]  near cores 32-47, hsn1\n" in picture
    assert "  GPU 3  [.  ]  near cores 0-15, hsn3\n" in picture
    assert re.search(r"NUMA 3, cores 48-63 +\[0-1 +\]", picture)


def workers_gpus(result):
    return sorted(line.partition("=")[2] for line in result.lines if line.startswith(f"{CUDA}="))


def family(steps, count, keys=None):
    worker = steps(f"init getenv={CUDA} talk disconnect finalize")
    return steps("init getenv=BROOD_GPUS", spawn(count, worker, keys), "talk disconnect finalize")


@for_libraries(*SPAWNING)
def test_a_manager_without_a_gpu_spawns_workers_with_one_each(brood, mpi, steps):
    keys = {"map_by": "slot:GPUS=1"} if mpi.name in OPEN_MPI else {"gpus_per_rank": 1}
    result = brood("run", "-H", "node1:4", "-n", 1, *family(steps, 2, keys), env={CUDA: "5,7"})
    assert workers_gpus(result) == ["5", "7"]
    assert not re.search(r"BROOD_GPUS=\d", result.out)


def test_an_option_gives_workers_gpus_on_other_hosts(start_dvm, steps):
    dvm = start_dvm(*hostfile("node1 slots=4", "node2 slots=4 gpus=2"))
    result = dvm("run", "-n", 1, "--gpus-per-spawned-rank", 1, *family(steps, 2))
    assert workers_gpus(result) == ["0", "1"]


@for_libraries("openmpi4", "mpich5")
def test_workers_get_as_many_as_their_manager_and_never_its_own(brood, steps):
    run = ("run", "-H", "node1:4", "-n", 1, "--gpus-per-rank", 1)
    brood = brood.with_env(**{CUDA: "0,1,2"})
    assert workers_gpus(brood(*run, *family(steps, 2))) == ["1", "2"]
    refused = brood(*run, *family(steps, 3), status=None)
    assert refused.status
    assert "room for 2: the job has 3 GPUs on 1 host, and other jobs hold 1" in refused.err


def test_a_daemon_that_ssh_starts_for_a_slurm_job_takes_no_gpu_that_it_finds(brood):
    ((name, value),) = FOUR_GPUS.write().items()
    run = ("run", *rsh_with(f"{name}={value}"), "-H", "node2", "--gpus-per-rank", 1, "true")
    brood(*run)
    job = {"SLURM_JOB_ID": 7, "SLURM_JOB_NODELIST": "node2", "SLURM_TASKS_PER_NODE": 1}
    assert "in a Slurm allocation" in brood(*run, env=job, status=2).message


def test_in_slurm_only_the_jobs_own_count(slurm, brood):
    def run(*request, status=0):
        command = (brood.path, "run", "--gpus-per-rank", 1, *show("BROOD_HOST", CUDA))
        return slurm.run(
            "salloc", "--quiet", *request, *command, env=EIGHT_GPUS.write(), status=status
        )

    other = slurm.start(
        "salloc",
        "-w",
        "node2",
        "--gres=gpu:1",
        "sh",
        "-c",
        "echo held; until [ -e end ]; do sleep 0.05; done",
    )
    other.wait_for("held")
    result = run("-w", "node2,node3", "--ntasks-per-node=3", "--gres=gpu:2")
    assert by_rank(result) == ["node2 1", "node2 2", "node3 0", "node3 1"]
    assert "in a Slurm allocation" in run("-w", "node3", status=2).messages[0]
    Path("end").touch()
    other.wait()
