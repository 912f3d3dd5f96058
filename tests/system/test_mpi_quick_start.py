"""Ranks skip the search for absent hardware, and select as under their own launcher."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import for_libraries
from support.faults import script
from support.libraries import OPEN_MPI
from support.programs import compile_program, package_flags

VERBOSE = {f"OMPI_MCA_{name}_base_verbose": 40 for name in ("btl", "mtl", "osc", "pml")}
SLOW = {"ofi", "psm", "psm2", "ucx", "uct"}
HOOKS = "UCX_MEM_MMAP_HOOK_MODE"
PRESETS = {HOOKS, "OMPI_MCA_opal_mca_base_component_path"}
DEVICES = {
    "infiniband": "/sys/class/infiniband/mlx5_0",
    "omni-path": "/dev/hfi1_0",
    "slingshot": "/sys/class/cxi/cxi0",
    "in-a-container": "/dev/infiniband/uverbs0",
    "nvidia": "/dev/nvidiactl",
    "amd": "/dev/kfd",
    "intel": "/dev/dri/renderD128",
    "xpmem": "/dev/xpmem",
}
FABRICS = list(DEVICES)[:4]
# Where the host's own devices, if it has any, are out of sight.
NO_DEVICES = """
mkdir -p hidden.$$/class hidden.$$/dev/shm hidden.$$/dev/pts
cp -a /sys/class/net /dev/fd /dev/stdin /dev/stdout /dev/stderr hidden.$$/class
mv hidden.$$/class/fd hidden.$$/class/std* hidden.$$/dev
for name in null zero random urandom; do touch hidden.$$/dev/$name; done
ln -s pts/ptmx hidden.$$/dev/ptmx
for name in null zero random urandom shm pts; do mount --bind /dev/$name hidden.$$/dev/$name; done
mount --rbind hidden.$$/dev /dev
mount --bind hidden.$$/class /sys/class
[ ! -d /proc/driver ] || mount -t tmpfs none /proc/driver
"""


def machine(name="machine", device=None, mounts=""):
    """A script that runs a command where there is only that device, a mock."""
    mock = f"mkdir -p {Path(DEVICES[device]).parent}; touch {DEVICES[device]}" if device else ""
    inner = script(
        f"{name}-inner", f'set -e\ncd {Path.cwd()}{NO_DEVICES}{mock}\n{mounts}\nexec "$@"'
    )
    return script(name, f'exec unshare --mount {inner} "$@"')


def site_file(mpi):
    """Open MPI 5's is not on $PATH, so a daemon takes Debian's for it."""
    etc = Path("/etc/openmpi") if mpi.name == "openmpi4" else mpi.mpiexec.parents[1] / "etc"
    return etc / "openmpi-mca-params.conf"


@dataclass(frozen=True)
class Components:
    opened: set
    selected: set


def components(text):
    """From Open MPI's verbose output. btl/uct reports success even with nothing to offer."""
    patterns = (
        r"select: component (\w+) selected",
        r"select: init of component (?!uct)(\w+) returned success",
        r"bml: Using (\w+) btl",
        r"(\w+) component destroying window",
    )
    found = Components(
        set(re.findall(r"components_open: found loaded component (\w+)", text)),
        {name for pattern in patterns for name in re.findall(pattern, text)},
    )
    assert found.selected, text
    return found


@pytest.fixture
def mpi(mpi):
    if mpi.name == "openmpi4" and package_flags("--modversion", "ompi-c") < ("4.1.1",):
        pytest.skip("brood leaves an Open MPI before 4.1.1 as it is")
    return mpi


@pytest.fixture
def bare(cluster, brood):
    """`brood run` on a host with no devices."""
    return lambda *words, env: cluster["node1"].run(machine(), brood.path, "run", *words, env=env)


@pytest.fixture
def compare(cluster, brood, mpi):
    """Runs two ranks under brood and under mpirun, and requires that they select the same."""

    def run(*wrapper, device=None, site=None, env=None):
        Path("site.conf").write_text(f"{site}\n" if site else site_file(mpi).read_text())
        host = machine(device=device, mounts=f"mount --bind site.conf {site_file(mpi)}")
        job = ("-n", 2, *wrapper, mpi.program("mpi_transports"))
        settings = VERBOSE | {"HOME": Path.cwd()} | (env or {})
        runs = [
            cluster["node1"].start(host, *launcher, *job, env=settings)
            for launcher in ((brood.path, "run"), mpi.launcher)
        ]
        ours, native = (components(each.wait().err) for each in runs)
        assert ours.selected == native.selected
        assert ours.opened <= native.opened
        return ours, native

    return run


@for_libraries(*OPEN_MPI)
def test_no_component_looks_for_absent_hardware(compare):
    ours, native = compare()
    assert native.opened & SLOW and not ours.opened & SLOW
    assert {"ob1", "tcp"} <= ours.selected


@for_libraries(*OPEN_MPI)
def test_a_sites_exclusions_stand_and_are_added_to(compare):
    ours, _ = compare(site="btl = ^ofi,sm,vader\nmtl = ^ofi\nosc = ^ucx")
    assert not ours.opened & SLOW
    assert not ours.selected & {"sm", "vader"}


@for_libraries(*OPEN_MPI)
def test_a_site_may_run_ucx_over_tcp(compare):
    ours, _ = compare(site="pml_ucx_tls = any\npml_ucx_devices = any\nmtl = ^ofi\nbtl = ^ofi")
    assert "ucx" in ours.selected


@for_libraries(*OPEN_MPI)
def test_a_users_file_may_run_libfabric_over_tcp(compare):
    Path(".openmpi").mkdir()
    Path(".openmpi/mca-params.conf").write_text("mtl = ^psm\nmtl_ofi_provider_include = tcp\n")
    assert {"cm", "ofi"} <= compare()[0].selected


@for_libraries(*OPEN_MPI)
def test_what_a_wrapper_sets_stands(compare):
    settings = "OMPI_MCA_pml=^v OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any"
    ours, _ = compare(script("wrapper", f'{settings} OMPI_MCA_btl=self,tcp exec "$@"'))
    assert "ucx" in ours.selected and not ours.opened & {"ofi", "psm2", "vader"}


@for_libraries("openmpi4")
def test_a_provider_that_needs_no_fabric_keeps_libfabric_in(compare):
    """Debian's libfabric has `net`, which this Open MPI does not pass over."""
    ours, _ = compare(site="osc = ^ucx")
    assert "ofi" in ours.opened and not ours.opened & {"psm", "psm2"}


@for_libraries(*OPEN_MPI)
@pytest.mark.parametrize("way", ["file", "variable"])
def test_a_wrapper_may_set_the_path_that_brood_has_set(bare, mpi, way):
    """It leads to a site's file that no daemon sees, or has a variable of its own."""
    Path("components").mkdir()
    own = "/usr/lib/*/openmpi/lib/openmpi3" if mpi.name == "openmpi4" else "lib/openmpi"
    for component in next(mpi.mpiexec.parents[1].glob(own.removeprefix("/usr/"))).glob("mca_*.so"):
        if component.name not in ("mca_btl_vader.so", "mca_btl_smcuda.so"):
            Path("components", component.name).symlink_to(component)
    Path("openmpi-mca-params.conf").write_text(
        f"{site_file(mpi).read_text()}\nmca_base_component_path = {Path.cwd()}/components\n"
    )
    setting = {
        "file": f"OPAL_SYSCONFDIR={Path.cwd()}",
        "variable": f"OMPI_MCA_mca_base_component_path={Path.cwd()}/components",
    }[way]
    module = script("module", f'{setting} exec "$@"')
    result = bare("-n", 2, module, mpi.program("mpi_transports"), env=VERBOSE)
    assert not components(result.err).opened & (SLOW | {"vader"})
    assert "smcuda" not in result.err


@for_libraries(*OPEN_MPI)
def test_nothing_is_skipped_beside_a_fabric(compare):
    ours, native = compare(device="infiniband")
    assert ours == native


@for_libraries("openmpi5")
def test_ucx_stays_beside_a_gpu(compare):
    assert compare(device="nvidia")[0].opened & SLOW == {"ucx", "uct"}


@for_libraries(*OPEN_MPI)
def test_each_host_of_a_growing_dvm_decides_for_itself(start_dvm, mpi):
    machine("node2")
    machine("node3", device="infiniband")
    login = script("login", f'host=$1; shift; exec enter-node $host {Path.cwd()}/$host sh -c "$*"')
    dvm = start_dvm("--rsh", login, "-H", "node2")
    dvm("hosts", "--add", "node3")
    lines = dvm("run", "--label", "-n", 2, mpi.program("mpi_transports"), env=VERBOSE).err.split(
        "\n"
    )
    bare, equipped = (
        components("\n".join(line for line in lines if line.startswith(f"{rank}:")))
        for rank in (0, 1)
    )
    assert equipped.opened & SLOW and not bare.opened & SLOW
    assert bare.selected == equipped.selected


@for_libraries(*OPEN_MPI)
@pytest.mark.parametrize("language", ["python", "r"])
def test_an_interpreter_is_spared_too(bare, mpi, language):
    command = {
        "python": (mpi.python, "-c", "from mpi4py import MPI"),
        "r": (mpi.rscript, "-e", "library(Rmpi); invisible(mpi.finalize())"),
    }[language]
    assert not components(bare("-n", 1, *command, env=VERBOSE).err).opened & SLOW


@for_libraries(*OPEN_MPI)
def test_a_tool_interface_sees_the_settings_as_they_were_made(bare, mpi):
    result = bare("-n", 2, mpi.program("mpi_tool_interface"), env={"OMPI_MCA_btl": "^ofi"})
    assert (result.lines, result.err) == (["^ofi"] * 2, "")


@for_libraries("openmpi4")
def test_a_wrapper_can_switch_it_off(brood, mpi):
    job = ("env", "BROOD_NO_FABRIC=0", mpi.program("mpi_transports"))
    assert "psm2" in components(brood("run", "-n", 1, *job, env=VERBOSE).err).opened


@for_libraries(*OPEN_MPI)
def test_a_rank_that_cannot_see_the_component_runs_without_it(brood, mpi):
    container = machine(mounts=f"mount -t tmpfs none {brood.path.parents[1]}/libexec")
    assert brood("run", "-n", 1, container, mpi.program("mpi_hello")).err == ""


@for_libraries("openmpi4")
@pytest.mark.parametrize("options", [(), ("--no-fabric",)])
def test_switched_off_it_leaves_a_container_its_component_path(brood, mpi, options):
    Path("home/.openmpi").mkdir(parents=True)
    Path("home/.openmpi/mca-params.conf").write_text("mca_base_component_path = SYS_DEFAULT:/usr\n")
    container = machine(mounts=f"mount -t tmpfs none {brood.path.parents[1]}/libexec")
    info = ("ompi_info", "--parsable", "--level", 9, "--param", "mca", "base")
    job = (container, "env", f"HOME={Path.cwd()}/home", *info)
    result = brood("run", *options, "-n", 1, *job, env={"BROOD_NO_FABRIC": "0"})
    assert 'mca_base_component_path:value:"SYS_DEFAULT:/usr"' in result.out


@for_libraries("openmpi4")
@pytest.mark.parametrize("options", [(), ("--no-fabric",)])
def test_finalize_does_not_outrun_the_progress_thread(bare, mpi, options):
    late = compile_program("late_thread", flags=("-shared", "-fPIC", "-ldl"))
    job = ("-n", 2, "env", f"LD_PRELOAD={late}", mpi.program("mpi_hello"))
    result = bare(*options, *job, env={})
    assert (len(result.lines), result.err) == (2, "")


@for_libraries("mpich5")
def test_ucx_picks_the_same_transports_without_its_hooks(cluster, brood, mpi):
    settings = dict.fromkeys(mpi.env) | {"UCX_LOG_LEVEL": "info"}
    job = ("-n", 2, "env", "UCX_MEM_LOG_LEVEL=info", mpi.program("mpi_transports"))
    ours, native = (
        cluster["node1"].run(machine(), *launcher, *job, env=settings)
        for launcher in ((brood.path, "run"), mpi.launcher)
    )
    ours, native = ours.out + ours.err, native.out + native.err
    lanes = r"\w+\((?:\w+/\w+ ?)+\)"
    assert set(re.findall(lanes, ours)) == set(re.findall(lanes, native)) != set()
    assert "mmap installed events" in native and "mmap installed events" not in ours
    assert "WARN" not in ours


@pytest.fixture
def presets(cluster, brood):
    """Which of PRESETS brood gives a rank."""

    def run(*options, device=None, env=None):
        settings = {"HOME": Path.cwd() / "home"} | (env or {})
        command = (machine(device=device), brood.path, "run", "-n", 1, *options, "env")
        lines = cluster["node1"].run(*command, env=settings).lines
        given = {f"{name}={value}" for name, value in settings.items()}
        assert given <= set(lines)
        return {line.partition("=")[0] for line in set(lines) - given} & PRESETS

    return run


@pytest.mark.parametrize("device", [None, *DEVICES])
def test_a_device_keeps_what_could_matter_to_it(presets, device):
    expected = set() if device in FABRICS else PRESETS - {HOOKS} if device else PRESETS
    assert presets(device=device) == expected


@pytest.mark.parametrize(
    ("name", "value", "left"),
    [
        ("BROOD_NO_FABRIC", "0", set()),
        (HOOKS, "bistro", PRESETS - {HOOKS}),
        ("UCX_RCACHE_ENABLE", "yes", PRESETS - {HOOKS}),
        ("OMPI_MCA_mca_base_component_path", "/mine", {HOOKS}),
    ],
)
def test_a_variable_stands(presets, name, value, left):
    assert presets(env={name: value}) == left


@pytest.mark.parametrize("folder", [".", "home", "chosen", "bin/../etc/ucx", "lib/../etc/ucx"])
def test_a_ucx_conf_stands(cluster, presets, folder):
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, "ucx.conf").write_text(f"[all]\n{HOOKS}=reloc\n")
    top = folder.partition("/")[0]
    ways = {
        "chosen": {"UCX_CONFIG_DIR": Path.cwd() / top},
        "bin": {"PATH": f"{Path.cwd()}/bin:{cluster.env['PATH']}"},
        "lib": {"LD_LIBRARY_PATH": Path.cwd() / top},
    }
    assert presets(env=ways.get(top)) == PRESETS - {HOOKS}


def test_a_users_own_components_stand(presets):
    Path("home/.openmpi/components").mkdir(parents=True)
    assert presets() == {HOOKS}


def test_a_job_inside_a_rank_takes_no_preset_to_a_host_with_a_fabric(presets, brood):
    assert presets(machine("inner", device="infiniband"), brood.path, "run", "-n", 1) == set()
