"""What a rank gets: arguments, directory, umask and variables."""

import os
import resource
from pathlib import Path

import pytest

from support.faults import script
from support.scripts import sh, spawn

SAVE_ENVIRONMENT = "cat /proc/$$/environ >env.$BROOD_JOB.$BROOD_RANK"


def saved_environment(job, rank):
    entries = os.fsdecode(Path(f"env.{job}.{rank}").read_bytes()).split("\0")[:-1]
    variables = dict(entry.split("=", 1) for entry in entries)
    assert len(variables) == len(entries), "a variable is set twice"
    return variables


@pytest.fixture(params=["private", "persistent"])
def launch(request, brood, start_dvm):
    """Runs a job on node1 and node3. A persistent DVM was started elsewhere, in other settings."""
    hosts = ("-H", "node1:2,node3:2")
    if request.param == "persistent":
        start_dvm(*hosts, using=brood.on("node3").with_env(OF_THE_DVM="1"))
        brood = brood.with_env(BROOD_DVM="test")
    return lambda *words, **options: brood("run", *hosts, *words, **options)


def test_arguments_are_exact(brood):
    words = [b"", b"a b", b"'\"\\", b"$HOME;`x`*", b"\n\t\r", b"\xff\xfe", b"-n", b"%t"]
    words.append(b"x" * 100_000)
    result = brood.over_ssh()("run", "-H", "node2", "printf", "%s\\0", *words)
    assert result.stdout.split(b"\0")[:-1] == words


def test_directory_umask_and_descriptor_limit_are_those_of_the_command(launch):
    folder = Path("it's a $folder").resolve()
    folder.mkdir()
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (300, hard))

    tell = "echo $(pwd -P) $(printenv PWD) $(umask) $(ulimit -n)"
    result = launch(*sh(tell, spawn(tell)), cwd=folder, umask=0o027, preexec_fn=limit)
    assert result.lines == [f"{folder} {folder} 0027 300"] * 8


def test_the_environment_is_that_of_the_command(launch):
    odd = {"EMPTY": "", "LINES": "a\nb=c", "BYTES": "\udcff", "BASH_FUNC_f%%": "() { :; }"}
    launch(*sh(SAVE_ENVIRONMENT), env=odd | {"HOME": "/elsewhere"})
    for rank in range(4):
        variables = saved_environment(1, rank)
        assert variables.items() >= odd.items() | {("HOME", "/elsewhere")}
        assert not variables.keys() & {"OF_THE_DVM", "BROOD_DVM", "BROOD_INHERITED"}


@pytest.fixture
def site(brood):
    """brood at a site whose remote login exports variables, some of them for that host alone."""
    exports = "SITE_NIC=eth7 SITE_QUEUE=login SLINGSHOT_VNIS=$host PMI_RANK=stale PMI_PORT=stale"
    login = script("login", f'host=$1; shift; exec on-node $host "export {exports}; $*"')
    return brood.with_env(BROOD_RSH=login)


@pytest.mark.parametrize("persistent", [False, True])
def test_a_rank_gets_what_the_login_sets_and_the_command_does_not(site, start_dvm, persistent):
    if persistent:
        site = start_dvm("-H", "node1,node2", using=site.with_env(SITE_NIC="eth7"))
    own = {"SITE_NIC": None, "SITE_QUEUE": "mine", "SLINGSHOT_VNIS": "node1"}
    family = sh(SAVE_ENVIRONMENT, spawn(SAVE_ENVIRONMENT, host="node2"))
    site("run", "-H", "node2", *family, env=own)
    expected = {"SITE_NIC": "eth7", "SITE_QUEUE": "mine", "SLINGSHOT_VNIS": "node2"}
    for job in (1, 2):
        assert saved_environment(job, 0).items() >= expected.items()
        assert "stale" not in saved_environment(job, 0).values()


@pytest.mark.parametrize("option", ["--unset-env SITE_NIC", "-envnone", "-genvlist HOME"])
@pytest.mark.parametrize("programs", [1, 2])
def test_what_is_kept_back_does_not_come_from_the_login(site, option, programs):
    group = [*option.split(), "-n", 1, *sh(SAVE_ENVIRONMENT)]
    site("run", "-H", "node2:2", *group, *([":", "-n", 1, "true"] if programs == 2 else []))
    assert "SITE_NIC" not in saved_environment(1, 0)
    assert saved_environment(1, 0)["SLINGSHOT_VNIS"] == "node2"


def test_daemons_that_inherit_the_starters_environment_pass_on_only_their_own(brood, start_dvm):
    step = script("step", 'host=$1; shift; OF_THE_STEP=$host exec enter-node $host sh -c "$*"')
    starter = brood.with_env(OF_THE_DVM=1, OF_THE_STEP="none", BROOD_RSH=step)
    start_dvm("-H", "node1,node2", using=starter)
    tell = sh("echo $BROOD_HOST ${OF_THE_DVM-unset} ${OF_THE_STEP-unset}")
    assert brood("run", "--dvm", "test", *tell).lines == ["node1 unset unset", "node2 unset node2"]


def test_the_daemons_step_does_not_describe_the_ranks(brood, slurm):
    tell = sh("echo ${SLURM_NTASKS-unset} ${SLURM_STEP_ID-unset} $SLURMD_NODENAME")
    result = slurm.run(
        "salloc", "--quiet", "-N2", "--nodelist=node2,node3", brood.path, "run", *tell
    )
    assert result.lines == ["unset unset node2", "unset unset node3"]


def test_tmpdir_exists_on_each_host(launch, cluster, tmp_path):
    only_here = Path("/tmp/only-here")
    only_here.mkdir()
    tell = sh("rm $(mktemp)", "echo $BROOD_HOST $TMPDIR")
    found = launch(*tell, env={"TMPDIR": only_here}).lines
    assert found == ["node1 /tmp/only-here"] * 2 + ["node3 /run/tmp"] * 2
    only_here.rmdir()
    assert launch("printenv", "TMPDIR", env={"TMPDIR": tmp_path}).lines == [str(tmp_path)] * 4
    assert launch("-x", "TMPDIR=/chosen", "printenv", "TMPDIR").lines == ["/chosen"] * 4


def test_tmpdir_is_tmp_where_the_daemon_has_no_better(brood):
    assert brood("run", "-n", 1, "printenv", "TMPDIR", env={"TMPDIR": "/missing"}).out == "/tmp\n"


def test_what_belongs_to_one_host_stays_there(launch):
    own = {"HOSTNAME": "h", "DISPLAY": ":7", "SSH_CONNECTION": "c", "CUDA_VISIBLE_DEVICES": "3"}
    launch(
        "-x", "ROCR_VISIBLE_DEVICES", *sh(SAVE_ENVIRONMENT), env=own | {"ROCR_VISIBLE_DEVICES": 1}
    )
    here, there = saved_environment(1, 0), saved_environment(1, 2)
    assert here.items() >= own.items()
    assert not there.items() & own.items()
    assert there["ROCR_VISIBLE_DEVICES"] == "1"


def test_what_an_enclosing_launcher_set_is_dropped(launch):
    stale = ["PMI_PORT", "PMI_SPAWNED", "PMIX_SERVER_URI41", "OMPI_PARENT_PORT", "SLURM_PROCID"]
    stale += ["BROOD_RANK", "OMPI_COMM_WORLD_SIZE", "FLUX_TASK_RANK"]
    settings = {"PMIX_MCA_psec_base_verbose": "0", "OMPI_MCA_btl": "self", "FI_PROVIDER": "tcp"}
    launch(*sh(SAVE_ENVIRONMENT), env=dict.fromkeys(stale, "stale") | settings)
    for rank in (0, 2):
        assert "stale" not in saved_environment(1, rank).values()
        assert saved_environment(1, rank).items() >= settings.items()


def test_variables_tell_a_rank_its_place(brood):
    program = sh(SAVE_ENVIRONMENT)
    brood("run", "-H", "node1:2,node2:3,node3", "-n", 1, *program, ":", "-n", 4, *program)
    expected = {
        "BROOD_RANK PMI_RANK PMIX_RANK OMPI_COMM_WORLD_RANK": "01234",
        "BROOD_SIZE PMI_SIZE OMPI_COMM_WORLD_SIZE": "55555",
        "BROOD_LOCAL_RANK MPI_LOCALRANKID OMPI_COMM_WORLD_LOCAL_RANK": "01012",
        "BROOD_LOCAL_SIZE MPI_LOCALNRANKS OMPI_COMM_WORLD_LOCAL_SIZE": "22333",
        "BROOD_JOB": "11111",
        "BROOD_APP": "01111",
        "BROOD_HOST": "node1" * 2 + "node2" * 3,
    }
    ranks = [saved_environment(1, rank) for rank in range(5)]
    for names, values in expected.items():
        for name in names.split():
            assert "".join(variables[name] for variables in ranks) == values, name


def test_a_nested_run_is_private_unless_given_the_dvm(start_dvm):
    dvm = start_dvm("-H", "node1,node2")
    inner = ("-n", 1, "printenv", "BROOD_JOB")
    assert dvm("run", "-n", 1, dvm.path, "run", *inner).out == "1\n"
    assert dvm("run", "-n", 1, dvm.path, "run", "--dvm", "test", *inner).out == "3\n"


def test_a_rank_has_no_descriptor_of_brood_but_its_pmi_socket(launch):
    result = launch(*sh("echo $PMI_FD", "exec ls /proc/self/fd"))
    assert sorted(set(result.lines)) == ["0", "1", "2", "3", "9"]


def test_ranks_that_speak_pmi_share_one_topology_file(brood):
    ask = (
        "echo cmd=get kvsname=x key=PMI_hwloc_xmlfile >&$PMI_FD; read -r answer <&$PMI_FD;"
        'grep -l "type=.PU." "${answer#*value=}"'
    )
    paths = brood("run", "-H", "node1:2,node2:2", "sh", "-c", ask).lines
    assert (len(paths), len(set(paths))) == (4, 2)
