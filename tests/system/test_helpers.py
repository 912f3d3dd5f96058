"""brood-tls and brood-topology, when they are signalled, missing or short of room."""

import os
import random
import signal
from pathlib import Path

import pytest

from support import wait_until
from support.faults import (
    daemon_on,
    direct_links,
    host_states,
    move_link,
    script,
    tls_helper_on,
    up_until,
)
from support.scripts import sh, until

DATA = random.Random(2).randbytes(8 << 20)


@pytest.fixture
def dvm(start_dvm):
    """node2 has a direct link, and node3 has not."""
    dvm = start_dvm("--host", "node[1-3]")
    move_link(dvm, "node2")
    return dvm


@pytest.fixture
def own_brood(brood, tmp_path):
    """One whose helpers a test may break."""
    return brood.copied_to(tmp_path / "prefix")


def helper(name):
    return Path("prefix/libexec/brood", name)


@pytest.mark.parametrize("host", ["node1", "node2"])
def test_a_killed_tls_helper_costs_only_its_links(dvm, cluster, host):
    victim = dvm.start("run", "--host", "node2:1", *up_until("never"))
    victim.wait_for("up")
    os.kill(tls_helper_on(cluster[host]), signal.SIGKILL)
    assert "lost host node2" in victim.wait(status=125).message
    assert host_states(dvm) == {"node1": "up", "node2": "lost", "node3": "up"}
    wait_until(lambda: not cluster["node2"].processes(), "node2 to be clean")
    move_link(dvm, "node3")
    assert dvm("run", "--host", "node3:1", "cat", input=DATA).stdout == DATA


def test_a_schedulers_signals_do_not_end_a_tls_helper(dvm, cluster):
    for host in ("node1", "node2"):
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGUSR1, signal.SIGTSTP):
            os.kill(tls_helper_on(cluster[host]), number)
    assert dvm("run", "--host", "node2:1", "cat", input=DATA).stdout == DATA


@pytest.mark.parametrize("host", ["node1", "node2"])
def test_a_tls_helper_goes_with_its_killed_daemon(dvm, cluster, host):
    os.kill(daemon_on(cluster[host]), signal.SIGKILL)
    wait_until(lambda: not cluster[host].processes(), f"{host} to be clean")


def test_a_stopped_tls_helper_does_not_outlive_the_dvm(dvm, cluster):
    os.kill(tls_helper_on(cluster["node1"]), signal.SIGSTOP)
    dvm("stop")
    cluster.assert_clean()


def test_bulk_crosses_a_direct_link_with_no_room_for_shared_memory(brood, cluster):
    limited = script("limited", f'ulimit -f 8; exec "{brood.path}" "$@"')
    rank = sh("cat", until("go"))
    job = cluster["node1"].start(limited, "run", "-H", "node2", *rank, input=DATA)
    wait_until(lambda: direct_links(cluster["node2"]), "the link to move")
    Path("go").touch()
    assert job.wait().stdout == DATA


@pytest.mark.parametrize("fault", ["missing", "failing"])
def test_without_a_tls_helper_bulk_stays_on_the_remote_shell(own_brood, fault):
    helper("brood-tls").unlink()
    if fault == "failing":
        script(helper("brood-tls"), "exit 1")
    assert own_brood("run", "-H", "node2", "cat", input=DATA).stdout == DATA


def test_a_missing_tls_helper_is_named_under_srun(own_brood, slurm):
    helper("brood-tls").unlink()
    run = ("salloc", "--quiet", "--nodelist=node2", own_brood.path, "run", "true")
    assert "brood-tls: not found" in slurm.run(*run, status=125).message


def test_a_tls_helper_that_does_not_load_is_named_under_srun(own_brood, slurm):
    script(helper("brood-tls"), "exit 127")
    start = ("salloc", "--quiet", "--nodelist=node2", own_brood.path, "start")
    assert "on node1, brood-tls exited with 127" in slurm.run(*start, status=125).message


def test_too_few_descriptors_for_the_hosts_are_named(brood, slurm):
    limited = script("limited", f'ulimit -n 23; exec "{brood.path}" "$@"')
    run = ("salloc", "--quiet", "--nodelist=node[1-4]", limited, "run", "true")
    assert "4 hosts need 24 open files" in slurm.run(*run, status=125).message


def test_doctor_names_a_missing_tls_helper(own_brood):
    helper("brood-tls").unlink()
    assert "brood-tls: not found" in own_brood("doctor", "-H", "node[1-2]").out


@pytest.mark.parametrize(
    ("text", "cause"), [(None, "brood-topology: not found"), ("echo half", "has failed")]
)
def test_only_binding_needs_the_topology_helper(own_brood, text, cause):
    helper("brood-topology").unlink()
    if text:
        script(helper("brood-topology"), text)
    assert own_brood("run", "-n", 1, "--bind-to", "none", "echo", "ran").out == "ran\n"
    message = own_brood("run", "-n", 1, "--bind-to", "core", "true", status=125).message
    assert "cannot read the topology" in message and cause in message
