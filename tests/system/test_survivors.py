"""Jobs that outlive ranks and hosts: --with-ft, and Hydra's -disable-auto-cleanup."""

import os
import signal

import pytest

from support import wait_until
from support.faults import daemon_on
from support.libraries import for_libraries
from support.pmix import client, shell, spawn
from support.steps import column

RUN = ("run", "-H", "node1:2,node2:2")
FT = (*RUN, "--with-ft", "ulfm")


@for_libraries("openmpi5")
@pytest.mark.parametrize(("deaths", "how"), [(1, "kill"), (2, "exit")])
def test_ulfm_replaces_dead_ranks(brood, mpi, deaths, how):
    result = brood(*FT, mpi.program("mpi_survivors"), deaths, how)
    assert column(result, "lowest", "survivor") == [4 - deaths] * (4 - deaths)
    assert column(result, "sum", "merged") == [4] * 4
    assert len(result.messages) == deaths and "rank 3 on node2" in result.err


@for_libraries("openmpi5")
@pytest.mark.parametrize("how", ["crash", "term"])
def test_ulfm_replaces_a_lost_host(brood, cluster, mpi, how):
    job = brood.start(*FT, mpi.program("mpi_survivors"), 2, "wait")
    job.wait_for("waiting", count=2)
    if how == "crash":
        cluster["node2"].crash()
    else:
        os.kill(daemon_on(cluster["node2"]), signal.SIGTERM)
    result = job.wait()
    assert column(result, "sum", "merged") == [4] * 4
    assert "node2" in result.messages[0]


@for_libraries("mpich5")
@pytest.mark.parametrize(
    ("option", "status"), [("--with-ft=mpi", 0), ("-disable-auto-cleanup", 137)]
)
def test_mpich_learns_of_a_death(brood, mpi, option, status):
    result = brood(*RUN, option, mpi.program("mpi_survivors"), 1, "kill", status=status)
    assert column(result, "lowest", "survivor") == [3] * 3
    assert "rank 3 on node2 was killed" in result.message


@for_libraries("mpich5")
def test_mpich_learns_of_a_lost_host(brood, cluster, mpi):
    job = brood.start(*FT, mpi.program("mpi_survivors"), 2, "wait")
    job.wait_for("waiting", count=2)
    cluster["node2"].crash()
    assert column(job.wait(), "lowest", "survivor") == [2, 2]


def test_a_survivor_that_fails_sets_the_status(brood):
    script = "case $BROOD_RANK in 1) kill -9 $$;; 2) exit 3;; esac; sleep 0.2; echo done"
    assert brood(*FT, "sh", "-c", script, status=3).lines == ["done"] * 2


def test_a_job_with_no_survivor_fails(brood):
    assert len(brood(*FT, "sh", "-c", "kill -9 $$", status=137).messages) == 4


@for_libraries("openmpi5")
def test_an_abort_still_ends_the_job(brood, steps):
    brood(*FT, *steps("init 1:abort=7 await=never"), status=7)


@for_libraries("openmpi5", "mpich5")
def test_a_death_before_mpi_init_still_ends_the_job(brood, steps):
    assert brood(*FT, *steps("3:raise=9 init finalize"), status=None).status


def test_a_spawn_that_has_failed_leaves_no_survivor(brood):
    script = f"{shell(client(*spawn('true', 'pmix.wdir=/missing')))}; kill -9 $$"
    assert brood(*FT, "-n", 1, "sh", "-c", script, status=137).out.startswith("spawn failed")


@for_libraries("openmpi5", "mpich5")
def test_a_host_that_is_lost_before_mpi_init_ends_the_job(brood, cluster, steps):
    ranks = ("-n", 2, *steps("init finalize"), ":", "-n", 2, "sleep", 1000)
    job = brood.start(*FT, *ranks)
    wait_until(lambda: "MPI_Init" in brood("ps", status=None).out, "node1's ranks to wait")
    cluster["node2"].crash()
    job.wait(status=125)
