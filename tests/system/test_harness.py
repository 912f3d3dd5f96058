"""The test cluster is what the other tests take it for, and the leftover check can fail."""

import pytest

from support import for_libraries, libraries


@pytest.mark.parametrize("shell", ["on-node", "ssh"])
def test_hosts_share_no_temporary_files(cluster, shell):
    places = "/dev/shm/a /tmp/a $TMPDIR/a"
    node1 = cluster["node1"]
    assert node1.run(shell, "node2", f"touch {places}; hostname").out == "node2\n"
    assert node1.run(shell, "node3", f"ls {places}", status=2).out == ""
    assert cluster.leftovers()[-3:] == ["node2:/dev/shm/a", "node2:/run/tmp/a", "node2:/tmp/a"]
    cluster["node2"].crash()


def test_a_stray_process_is_noticed(cluster):
    cluster["node3"].run("sh", "-c", "setsid sleep 1000 >/dev/null 2>&1 &")
    with pytest.raises(AssertionError, match="sleep 1000"):
        cluster.assert_clean(timeout=0.2)
    assert not cluster["node2"].processes()
    cluster["node3"].crash()


def test_a_host_can_be_cut_off(cluster):
    cluster["node2"].cut_off()
    cluster["node1"].run("ssh", "-oConnectTimeout=1", "node2", "true", status=255)
    cluster["node2"].heal()
    assert cluster["node1"].run("ssh", "node2", "hostname").out == "node2\n"


def test_the_stranger_is_another_user(cluster):
    assert cluster["node2"].run("whoami", stranger=True).out == "stranger\n"


def test_slurm_reaches_every_host(cluster, slurm):
    assert slurm.run("srun", "-N5", "hostname").lines == [host.name for host in cluster]


@for_libraries(*libraries.ALL)
def test_each_library_runs_under_its_own_launcher(cluster, mpi):
    result = cluster["node1"].run(*mpi.launcher, "-n", 2, mpi.program("mpi_hello"))
    assert result.out.count("size=2 host=node1 sum=1") == 2
    cluster["node1"].crash()  # what other launchers leave behind is not brood's concern
