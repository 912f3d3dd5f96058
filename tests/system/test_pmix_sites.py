"""PMIx works, or says what to do, whatever a site's modules, kernel and mounts are like."""

import subprocess
from pathlib import Path

import pytest

from support import for_libraries
from support.faults import script
from support.libraries import OPEN_MPI
from support.pmix import client, printed
from support.programs import conda_prefix, package_flags
from support.steps import column, spawn

MEET = ("put", "k", "fence", "self", "data", "get", "self/1", "k")
SITE_SETTINGS = [
    {"LD_LIBRARY_PATH": "{}/lib"},
    {"LD_PRELOAD": "{}/lib/libpmix.so"},
    {"PMIX_INSTALL_PREFIX": "{}", "PMIX_MCA_mca_base_component_path": "{}/lib/pmix"},
    {"PMIX_MCA_ptl": "usock", "PMIX_MCA_bfrops": "v12", "PMIX_MCA_psec": "missing"},
    {"PMIX_MCA_ptl_base_if_include": "missing0", "PMIX_MCA_mca_base_param_files": "/missing"},
]


def problems(result):
    return [line for line in result.lines if line.startswith("problem")]


def inside(setup):
    """A prefix for a command, which then has mounts of its own."""
    return ["unshare", "--mount", "sh", "-ec", f'{setup}; exec "$@"', "sh"]


@pytest.mark.mpi
@pytest.mark.parametrize("other", ["openmpi5", "pmix6"])
@pytest.mark.parametrize("settings", SITE_SETTINGS, ids=lambda settings: next(iter(settings)))
def test_the_helper_gets_its_own_libpmix_and_ranks_the_users_settings(brood, other, settings):
    env = {name: value.format(conda_prefix(other)) for name, value in settings.items()}
    unset = " ".join(f"-u {name}" for name in env)
    rank = script("rank", f'printenv {" ".join(env)}; exec env {unset} "$@"')
    result = brood("run", "--simulate-hosts", 2, "-ppn", 1, rank, *client(*MEET), env=env)
    assert result.lines == sorted(["k 1", *env.values()] * 2)


@for_libraries("openmpi5")
def test_a_job_runs_after_module_load_openmpi(brood, mpi):
    env = {"LD_LIBRARY_PATH": conda_prefix(mpi.name) / "lib"}
    result = brood("run", "-H", "node1,node2", mpi.program("mpi_hello"), env=env)
    assert column(result, "sum") == [1, 1]
    assert "a PMIx client and a PMI client ran" in brood("doctor", "-H", "node1", env=env).out


@pytest.mark.mpi
def test_a_job_that_a_tool_spawns_gets_the_users_library_path(start_dvm, brood, cluster, program):
    start_dvm("-H", "node1", using=brood.with_env(LD_LIBRARY_PATH="/mine", PMIX_MCA_gds="^ds12"))
    tell = "echo $LD_LIBRARY_PATH $PMIX_MCA_gds"
    steps = ("listen", "ends", "spawn", "", tell, "await-events", 1)
    assert "/mine ^ds12\n" in cluster["node1"].run(program("pmix_steps"), "tool", *steps).out


def test_the_loaders_complaint_about_the_helper_is_passed_on(brood, tmp_path):
    broken = brood.copied_to(tmp_path / "prefix")
    helper = Path("prefix/libexec/brood/brood-pmix")
    helper.write_bytes(helper.read_bytes().replace(b"libhwloc.so", b"libgone0.so"))
    message = broken("run", "-n", 1, *client("name"), status=125).messages[0]
    assert "libgone0.so" in message and "build it again" in message
    assert "libgone0.so" in problems(broken("doctor", "-H", "node2", status=1))[0]


def test_doctor_finds_a_host_whose_clients_fail(brood):
    setting = "[ $host = node3 ] && setting=PMIX_MCA_gds=missing"
    login = script("login", f'host=$1; shift; {setting}; exec on-node $host "$setting $*"')
    result = brood("doctor", "--rsh", login, "-H", "node[2-4]", status=1)
    (problem,) = problems(result)
    assert "node3: PMIx_Init fails" in problem
    assert "node[2,4]: a PMIx client and a PMI client ran" in result.out


def test_without_sock_diag_the_owner_gets_in_and_no_stranger(brood, cluster, program):
    node1 = cluster["node1"]
    node1.run(program("without_sock_diag"), brood.path, "start", "--name", "box", "-H", "node1:2")
    dvm = brood.with_env(BROOD_DVM="box")
    uri = dvm("run", "-n", 1, "printenv", "PMIX_SERVER_URI41").out.strip()
    visit = [program("pmix_steps"), "tool-of-uri", uri, "name"]
    assert node1.run(*visit, stranger=True, status=1).out.startswith("tool-of-uri failed")
    assert len(printed(node1.run(*visit), "name")) == 1
    assert dvm("run", *client(*MEET)).lines == ["k 1"] * 2
    dvm("stop")


@for_libraries("openmpi4")
def test_jobs_run_on_an_old_kernel_and_get_no_descriptor_of_broods(brood, cluster, program, mpi):
    old = (program("on_linux_3_10"), brood.path, "run", "--simulate-hosts", 2, "-ppn", 1)
    assert column(cluster["node1"].run(*old, mpi.program("mpi_hello")), "sum") == [1, 1]
    listing = ("sh", "-c", "ls /proc/$$/fd")
    assert cluster["node1"].run(*old, *listing).lines == brood(*old[2:], *listing).lines


def test_a_kernel_that_names_no_peer_is_reported(brood, cluster, program, tmp_path):
    boxed = brood.copied_to(tmp_path / "prefix")
    helper = Path("prefix/libexec/brood/brood-pmix")
    helper.rename("real-helper")
    hide = f"mount -t tmpfs none /proc/$$/net; exec {tmp_path}/real-helper"
    script(helper, f"exec unshare --mount {program('without_sock_diag')} sh -ec '{hide}'")
    result = boxed("run", "-n", 1, *client("name"), status=125)
    assert "cannot tell which user connects" in result.messages[0]


@for_libraries(*OPEN_MPI)
def test_open_mpi_runs_with_a_read_only_dev_shm(brood, cluster, steps):
    family = steps("init barrier", spawn(2, steps("init barrier disconnect finalize")))
    run = [brood.path, "run", "-n", 2, *family, "disconnect", "finalize"]
    assert cluster["node1"].run(*inside("mount -t tmpfs -o ro none /dev/shm"), *run).err == ""


@for_libraries(*OPEN_MPI)
@pytest.mark.parametrize("place", ["variable", "file"])
def test_open_mpi_runs_without_a_security_module(brood, mpi, tmp_path, place):
    Path(".pmix").mkdir()
    Path(".pmix/mca-params.conf").write_text("psec = none\n")
    env = {"PMIX_MCA_psec": "none"} if place == "variable" else {"HOME": tmp_path}
    result = brood("run", "-H", "node1,node2", mpi.program("mpi_hello"), env=env)
    assert (column(result, "sum"), result.err) == ([1, 1], "")


@for_libraries("impi")
def test_intel_mpi_is_not_sent_to_slurms_pmi_library(brood, mpi):
    # Like Slurm's libpmi2, this stand-in finds no launcher of its kind.
    Path("pmi2.c").write_text("int PMI2_Init(void) { return -1; }\n")
    subprocess.run(["cc", "-shared", "-o", "libpmi2.so", "pmi2.c"], check=True)
    env = {"I_MPI_PMI_LIBRARY": Path("libpmi2.so").absolute()}
    result = brood("run", "-H", "node1,node2", mpi.program("mpi_hello"), env=env)
    assert column(result, "sum") == [1, 1]


def test_an_unbound_rank_has_a_locality_but_no_cpuset(brood):
    asked = client("get", "self/1", "pmix.locstr", "get", "self/1", "pmix.cpuset")
    result = brood("run", "--bind-to", "none", "-n", 1, *asked, ":", "-n", 1, *client())
    (locality,) = printed(result, "pmix.locstr")
    assert "HT" in locality
    assert not printed(result, "pmix.cpuset")


@for_libraries("openmpi4")
def test_unbound_ranks_share_out_two_network_cards(brood, cluster, mpi):
    if package_flags("--modversion", "ompi-c") < ("4.1.1",):
        pytest.skip("this Open MPI hangs there under its own mpirun too")
    cards = "ip link add name one type veth peer name two; ip link set lo up"
    for number, card in enumerate(("one", "two")):
        cards += f"; ip address add 10.9.{number}.1/24 dev {card}; ip link set {card} up"
    alone = ["unshare", "--net", "sh", "-ec", f'{cards}; exec "$@"', "sh"]
    ofi = {"pml": "cm", "mtl": "ofi", "mtl_ofi_provider_include": "tcp;ofi_rxm"}
    run = [brood.path, "run", "--bind-to", "none", "-n", 2, mpi.program("mpi_hello")]
    result = cluster["node1"].run(*alone, *run, env={f"OMPI_MCA_{k}": v for k, v in ofi.items()})
    assert (column(result, "sum"), result.err) == ([1, 1], "")
