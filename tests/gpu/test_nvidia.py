"""brood on a real NVIDIA GPU, which nothing else may be using. See docs/testing.md."""

import importlib.util
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parents[1]
BROOD = Path(os.environ.get("BROOD_BUILD") or REPOSITORY / "build").resolve() / "bin/brood"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
OPEN_MPI = Path(os.environ.get("BROOD_MPI_DIR") or CACHE / "brood/mpi").resolve() / "openmpi5"
CUDA = "CUDA_VISIBLE_DEVICES"
RANK = (sys.executable, HERE / "cuda_rank.py")
# The shell stays as the rank, and the process that holds the GPU is its child.
WRAPPED = ("sh", "-c", '"$@"; exit $?', "sh", *RANK)
ONE_EACH = ("--gpus-per-rank", 1)
DEADLINE = 120

needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")
needs_open_mpi = pytest.mark.skipif(not OPEN_MPI.is_dir(), reason=f"needs {OPEN_MPI}")


def run(*words, status=0, env=None):
    result = subprocess.run(
        list(map(str, words)),
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=DEADLINE,
    )
    print(*words, f"\n{result.stdout}{result.stderr}")
    assert result.returncode == status
    return result


def brood(*words, **options):
    return run(BROOD, *words, **options)


def query(field):
    return run("nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader,nounits").stdout.split()


def looks(*options, **more):
    """For each rank, what brood has named and what CUDA shows."""
    lines = brood("run", *options, *RANK, "look", **more).stdout.splitlines()
    return sorted((row["named"], row["seen"]) for row in map(json.loads, lines))


def batch(*lines, **options):
    Path("jobs").write_text("".join(shlex.join(map(str, line)) + "\n" for line in lines))
    return brood("batch", *ONE_EACH, "jobs", **options)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in (CUDA, "CUDA_DEVICE_ORDER", "BROOD_DVM"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def gpus():
    """The UUIDs, in the order of the bus."""
    return query("uuid")


@pytest.fixture
def one_gpu(own_folder, gpus, monkeypatch):
    """Makes jobs compete for a device, also on a host with several."""
    if len(gpus) > 1:
        monkeypatch.setenv(CUDA, gpus[0])
    return gpus[0]


@pytest.fixture
def dvm(one_gpu, monkeypatch):
    name = f"gpu-test-{os.getpid()}"
    brood("start", "--name", name)
    monkeypatch.setenv("BROOD_DVM", name)
    yield
    brood("stop", "--force")


@pytest.fixture
def start_spinning():
    """Starts a job, and returns once its rank has filled the GPU and waits for a kernel."""
    jobs = []

    def start(rank):
        words = (BROOD, "run", "--timeout", DEADLINE, "-n", 1, *ONE_EACH, *rank, "fill", "spin")
        job = subprocess.Popen(
            list(map(str, words)), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
        )
        jobs.append(job)
        assert "spinning\n" in job.stdout
        return job

    yield start
    for job in jobs:
        job.terminate()
        job.communicate()


def test_hosts_counts_the_gpu_and_its_use(dvm, start_spinning):
    def counts():
        (host,) = json.loads(brood("hosts", "--json").stdout)
        return host["gpus"], host["gpus_used"]

    assert counts() == (1, 0)
    start_spinning(RANK)
    assert counts() == (1, 1)


def test_a_dry_run_and_a_report_name_the_gpus(gpus):
    drawing = brood("run", "--dry-run", "-n", 1, *ONE_EACH, "true").stdout
    assert len(re.findall(r"GPU \d+ +\[.*near core", drawing)) == len(gpus)
    assert "GPU 0" in brood("run", "--report-bindings", "-n", 1, *ONE_EACH, "true").stderr


def test_the_doctor_finds_no_fault():
    brood("doctor")


def test_each_rank_sees_its_own_gpu(gpus):
    assert looks(*ONE_EACH) == sorted((str(number), [gpu]) for number, gpu in enumerate(gpus))


def test_without_the_option_a_rank_sees_all_and_with_0_none(gpus):
    ((named, seen),) = looks("-n", 1)
    assert named is None and sorted(seen) == sorted(gpus)
    assert looks("-n", 1, "--gpus-per-rank", 0) == [("", [])]


def test_two_ranks_share_a_gpu(one_gpu):
    assert [seen for _, seen in looks("--gpus-per-rank", 0.5)] == [[one_gpu]] * 2


def test_more_than_exists_is_refused(gpus):
    for options in (("--gpus-per-rank", len(gpus) + 1), ("-n", len(gpus) + 1, *ONE_EACH)):
        assert "not enough GPUs" in brood("run", *options, "true", status=2).stderr


@pytest.mark.parametrize(
    "value",
    ["0", "{uuid}", "{uuid:.12}", "0,99", "0,-1", "", "-1", "99", "99,0", "GPU-00000000-0000"],
)
def test_brood_gives_out_what_cuda_makes_of_an_inherited_list(gpus, value):
    env = {CUDA: value.format(uuid=gpus[0])}
    expected = json.loads(run(*RANK, "look", env=env).stdout)["seen"]
    ranks = looks(*ONE_EACH, env=env, status=0 if expected else 2)
    assert [seen for _, seen in ranks] == [[gpu] for gpu in expected]


def test_a_gpu_that_is_named_by_its_uuid_is_found_on_the_bus(gpus):
    assert "near core" in brood("run", "--dry-run", *ONE_EACH, "true", env={CUDA: gpus[0]}).stdout


def test_two_ranks_cannot_both_fill_a_gpu(one_gpu):
    """The tests below count on that."""
    job = ("run", "--gpus-per-rank", 0.5, *RANK, "fill", "spin")
    assert "cuMemAlloc_v2 has failed" in brood(*job, status=1).stderr


def test_the_lines_of_a_batch_take_turns(one_gpu):
    assert batch(*[(*RANK, "fill", "pause")] * 4).stdout == "filled\n" * 4


@pytest.mark.parametrize("rank", [RANK, WRAPPED], ids=["plain", "wrapped"])
def test_the_next_line_has_the_memory_of_one_that_timed_out(one_gpu, rank):
    result = batch(("--timeout", 5, *rank, "fill", "spin"), (*RANK, "fill"), status=124)
    assert result.stdout.split() == ["filled", "spinning", "filled"]


@pytest.mark.parametrize("rank", [RANK, WRAPPED], ids=["plain", "wrapped"])
@pytest.mark.parametrize("name", ["TERM", "KILL"])
def test_the_memory_is_free_when_a_killed_job_has_ended(dvm, start_spinning, rank, name):
    before = query("memory.used")
    job = start_spinning(rank)
    brood("kill", "-s", name, 1)
    job.wait(DEADLINE)
    assert query("memory.used") == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["INT", "KILL"])
def test_the_gpu_is_free_after_brood_itself_is_killed(one_gpu, start_spinning, number):
    job = start_spinning(WRAPPED)
    job.send_signal(number)
    job.wait(DEADLINE)
    run(*RANK, "pause", "pause", "pause", "fill")


@pytest.mark.parametrize("rank", [RANK, WRAPPED], ids=["plain", "wrapped"])
def test_stacks_shows_a_rank_inside_cuda_and_it_runs_on(dvm, start_spinning, rank):
    job = start_spinning(rank)
    for _ in range(3):
        assert "cuCtxSynchronize" in brood("stacks").stdout
    assert job.poll() is None


@needs_torch
@pytest.mark.parametrize("backend", ["nccl", "gloo"])
def test_an_all_reduce_gives_what_it_does_under_torchrun(gpus, backend):
    """NCCL refuses two ranks on one device, so it is gloo that shares one."""
    ranks, amount, env = (len(gpus), 1, {}) if backend == "nccl" else (2, 0.5, {CUDA: "0"})
    script = (HERE / "all_reduce.py", backend)
    ours = brood("run", "--torch", "--gpus-per-rank", amount, sys.executable, *script, env=env)
    torchrun = (sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}")
    theirs = run(*torchrun, *script, env=env)
    sums = [sorted(re.findall(r"rank \d+ of .*", each.stdout)) for each in (ours, theirs)]
    assert sums[0] == sums[1] and len(sums[0]) == ranks
    assert f"[{sum(range(ranks + 1))}], device='cuda:0'" in sums[0][0]


def mpi_program(name):
    source = REPOSITORY / f"tests/programs/{name}.c"
    link = (f"-L{OPEN_MPI}/lib", f"-Wl,-rpath,{OPEN_MPI}/lib", "-lmpi")
    run("cc", "-D_GNU_SOURCE", f"-I{OPEN_MPI}/include", source, "-o", name, *link)
    return Path(name).resolve()


def components(text):
    """Those opened and those selected. btl/uct reports success even with nothing to offer."""
    selections = (
        r"select: component (\w+) selected",
        r"select: init of component (?!uct)(\w+) returned success",
        r"bml: Using (\w+) btl",
        r"(\w+) component destroying window",
        r"select: selected (\w+)",
    )
    opened = set(re.findall(r"components_open: found loaded component (\w+)", text))
    return opened, {name for pattern in selections for name in re.findall(pattern, text)}


@needs_open_mpi
@pytest.mark.parametrize("cuda_support", ["0", "1"])
def test_open_mpi_selects_what_it_does_under_mpirun(cuda_support):
    frameworks = ("accelerator", "btl", "mtl", "osc", "pml")
    env = {f"OMPI_MCA_{name}_base_verbose": "40" for name in frameworks}
    env["OMPI_MCA_opal_cuda_support"] = cuda_support
    job = ("-n", 2, mpi_program("mpi_transports"))
    opened, selected = components(brood("run", *job, env=env).stderr)
    mpirun = (OPEN_MPI / "bin/mpirun", "--allow-run-as-root", "--oversubscribe")
    native_opened, native_selected = components(run(*mpirun, *job, env=env).stderr)
    print("selected:", selected, "not opened:", native_opened - opened)
    assert selected and selected == native_selected
    assert "ucx" in opened and opened <= native_opened


@needs_open_mpi
def test_a_spawned_worker_gets_the_gpu_that_its_manager_does_not_see(one_gpu):
    steps = mpi_program("mpi_steps")
    look_first = ("sh", "-c", f'{shlex.join(map(str, RANK))} look && exec "$@"', "sh", steps)
    worker = (*look_first, "init", "talk", "disconnect", "finalize")
    manager = (*look_first, "init", "app=1", "[", *worker, "]", "spawn", *worker[-3:])
    result = brood("run", "-n", 1, "--gpus-per-rank", 0, "--gpus-per-spawned-rank", 1, *manager)
    assert [json.loads(line)["seen"] for line in result.stdout.splitlines()] == [[], [one_gpu]]
