"""A portable build copies itself to the hosts that lack it. Any build can be sealed as one."""

import os
import random
import shutil
import stat
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from support import REPOSITORY, for_libraries, wait_until
from support.faults import script

# Each host has its own /tmp and /dev/shm.
PREFIX = Path("/tmp/it's here")
HOME = "/dev/shm/home"
CACHE = f"{HOME}/.cache/brood/builds"


def seal(prefix, mark=None):
    """With a `mark`, it becomes another build. Returns its id."""
    if mark:
        (prefix / "libexec/brood/mark").write_text(str(mark))
    subprocess.run([REPOSITORY / "scripts/seal-build", prefix], check=True)
    return (prefix / "libexec/brood/build-id").read_text().strip()


def login(setup="", through='on-node "$host"', shell="sh"):
    """A remote shell with a home on each host. It notes each copy in the file `copies`."""
    note = f'case $* in *"$(uname -m)") echo $host >>{Path("copies").absolute()};; esac'
    remote = f"export HOME={HOME}; mkdir -p $HOME; {setup or ':'}; exec {shell} -c"
    quoted = """"'$(printf %s "$*" | sed "s/'/'\\\\\\\\''/g")'\""""
    return script("login", f"host=$1; shift; {note}; {through} '{remote}' {quoted}")


def copies():
    return sorted(Path("copies").read_text().split()) if Path("copies").exists() else []


def builds(host):
    return {path.name for path in host.path(CACHE).glob("?" * 64)}


@pytest.fixture
def portable(brood, cluster):
    """On node1 alone."""
    only_here = brood.copied_to(PREFIX)
    seal(PREFIX)
    yield only_here.with_env(BROOD_RSH=login())
    wait_until(lambda: not cluster.processes(), "all processes to end")
    shutil.rmtree(PREFIX)
    for host in cluster:
        for folder in (HOME, "/run/tmp/brood-builds-root"):
            shutil.rmtree(host.path(folder), ignore_errors=True)


@for_libraries("openmpi4", "mpich5")
def test_hosts_get_one_private_copy(portable, cluster, examples):
    for _ in range(2):
        result = portable("run", "-H", "node2:2,node3:2", "--bind-to", "core", "-n", 1, "./manager")
        assert "worker 2 of 3 on node3" in result.lines and result.err == ""
    assert copies() == ["node2", "node3"]
    assert builds(cluster["node2"]) == {seal(PREFIX)}
    assert stat.S_IMODE(cluster["node2"].path(CACHE).stat().st_mode) == 0o700


@pytest.mark.parametrize("shell", ["bash", "tcsh -f"])
def test_any_login_shell_passes_the_script_on(portable, shell):
    rsh = login(through='ssh "$host"', shell=shell)
    assert portable("run", "--rsh", rsh, "-H", "node2", "cat", input="kept\n").out == "kept\n"


def test_a_host_with_this_build_at_this_path_gets_none(portable, cluster, tmp_path):
    shared = portable.copied_to(tmp_path / "shared")
    assert shared("run", "-H", "node2", "hostname").out == "node2\n"
    assert not copies() and not cluster["node2"].path(CACHE).exists()


def test_another_build_at_this_path_is_passed_over(portable, cluster):
    there = cluster["node2"].path(PREFIX)
    portable.copied_to(there)
    seal(there, mark="other")
    script(there / "bin/brood", "exit 1")
    assert portable("run", "-H", "node2", "hostname").out == "node2\n"
    shutil.rmtree(there)


def test_what_another_user_has_put_at_this_path_is_not_run(portable, cluster):
    there = cluster["node2"].path(PREFIX)
    portable.copied_to(there)
    script(there / "bin/brood", "exit 1")
    os.chown(there, 4242, 4242)
    assert portable("run", "-H", "node2", "hostname").out == "node2\n"
    shutil.rmtree(there)


def test_many_runs_at_once_send_one_copy(portable, cluster):
    runs = [portable.start("run", "-H", "node2,node3", "hostname") for _ in range(8)]
    assert [run.wait().lines for run in runs] == [["node2", "node3"]] * 8
    assert copies() == ["node2", "node3"]
    assert len(builds(cluster["node2"])) == 1


def test_a_copy_passes_itself_on(portable, cluster):
    """The head has 32 children, and the 33rd host is started by the first."""
    route = 'case $host in h1) host=node2;; h33) host=node4;; *) host=node3;; esac; on-node "$host"'
    result = portable("run", "--rsh", login(through=route), "-H", "h[1-33]", "hostname")
    assert result.lines == ["node2", *["node3"] * 31, "node4"]
    assert builds(cluster["node4"]) == builds(cluster["node2"])


@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_copy_is_refused_and_not_kept(portable, cluster, seed):
    files = [*sorted(PREFIX.glob("libexec/brood/brood-*")), PREFIX / "libexec/brood/SHA256SUMS"]
    with random.Random(seed).choice(files).open("ab") as file:
        file.write(b"\n")
    message = portable("run", "-H", "node2", "true", status=125).message
    assert "does not match its hash" in message and f"as {portable.path} there" in message
    wait_until(lambda: not any(cluster["node2"].path(CACHE).glob("[!.]*")), "an empty cache")


def test_files_that_a_cleaner_has_removed_come_back(portable, cluster):
    portable("run", "-H", "node2", "true")
    (helper,) = cluster["node2"].path(CACHE).glob("*/libexec/brood/brood-topology")
    helper.unlink()
    portable("run", "-H", "node2", "--bind-to", "core", "true")
    assert helper.exists()


def test_the_cache_keeps_three_builds_and_those_in_use(portable, cluster, start_dvm):
    in_use = seal(PREFIX)
    dvm = start_dvm("-H", "node2", using=portable)
    later = []
    for mark in range(1, 5):
        later.append(seal(PREFIX, mark))
        portable("run", "-H", "node2", "true")
    assert builds(cluster["node2"]) == {in_use, *later[1:]}
    dvm("run", "--bind-to", "core", "true")
    dvm("stop")


@pytest.mark.parametrize("home", ["HOME=/proc/none", "HOME=/run/noexec"])
def test_without_a_usable_home_the_copy_goes_to_tmpdir(portable, cluster, home):
    node2 = cluster["node2"]
    node2.run("sh", "-c", "mkdir /run/noexec && mount -t tmpfs -o noexec none /run/noexec")
    portable("run", "--rsh", login(home), "-H", "node2", "true")
    assert len(list(node2.path("/run/tmp/brood-builds-root").glob("*/bin/brood"))) == 1
    node2.run("sh", "-c", "umount /run/noexec && rmdir /run/noexec")


def test_a_folder_of_another_user_is_not_used(portable, cluster):
    planted = cluster["node2"].path("/tmp/brood-builds-root")
    portable.copied_to(planted / seal(PREFIX))
    os.chown(planted, 4242, 4242)
    rsh = login("HOME=/proc/none TMPDIR=/tmp")
    message = portable("run", "--rsh", rsh, "-H", "node2", "true", status=125).message
    assert "no folder there can hold a copy" in message
    shutil.rmtree(planted)


def test_a_host_of_another_architecture_is_named(portable):
    script("uname", "echo s390x")
    rsh = login(f"PATH={Path.cwd()}:$PATH")
    assert (
        "needs one for s390x"
        in portable("run", "--rsh", rsh, "-H", "node2", "true", status=125).message
    )
    assert not copies()


def test_doctor_copies_too(portable):
    assert "Found no problem on 3 hosts" in portable("doctor", "-H", "node[1-3]").out


def test_srun_carries_the_copy(portable, slurm, cluster):
    run = ("salloc", "-Q", "-N4", portable.path, "run", "-ppn", 1, "hostname")
    assert len(set(slurm.run(*run, env={"HOME": HOME}).lines)) == 4
    assert sum(bool(builds(host)) for host in cluster) >= 3


def test_a_build_that_cannot_be_copied_says_what_to_install_where(portable):
    (PREFIX / "libexec/brood/build-id").unlink()
    plain = replace(portable, env={})
    advice = f"install this build of brood as {plain.path} there, or use the portable archive"
    assert advice in plain("run", "-H", "node2", "true", status=125).message
    assert advice in plain("doctor", "-H", "node2", status=1).out
