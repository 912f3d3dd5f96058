"""`ps` and the message of --timeout say who is being waited for."""

from pathlib import Path

import pytest

from support import for_libraries, libraries, wait_until
from support.faults import up_until
from support.pmix import client
from support.steps import HANG, spawn

RUN = ("run", "--host", "node1:2,node2:2,node3:2")


def await_explanation(brood, text, job=1):
    said = []

    def is_given():
        listing = brood("ps", "--json", status=None)
        said[:] = [listing.out]
        return listing.status == 0 and any(
            row["job"] == job and row["waiting"] == text for row in brood.json("ps")
        )

    wait_until(is_given, lambda: f"{text!r} in {said}")
    assert f"[{text}]" in brood("ps").out


def end(job):
    job.popen.terminate()
    job.wait(status=None)


@for_libraries(*libraries.MAIN, "mpich4")
def test_ps_names_the_ranks_that_have_not_reached_init(brood, steps):
    job = brood.start(*RUN, *steps(f"1:{HANG} 4:{HANG} 5:{HANG} init"))
    await_explanation(brood, "ranks 1,4-5 on node[1,3] have not reached MPI_Init")
    end(job)


def test_ps_names_a_child_that_has_not_reached_init(brood, steps):
    job = brood.start(*RUN, "-n", 2, *steps("init", spawn(2, steps(f"1:{HANG} init")), HANG))
    await_explanation(brood, "rank 1 on node2 has not reached MPI_Init", job=2)
    end(job)


@for_libraries(*libraries.OPEN_MPI)  # MPICH waits here without telling its launcher.
def test_ps_names_the_rank_that_has_not_reached_finalize(brood, steps):
    job = brood.start(*RUN, *steps(f"init say=up 3:{HANG} finalize"))
    job.wait_for("up", count=6)  # Rank 3 may also be the last, for a moment, in MPI_Init's fence.
    await_explanation(brood, "rank 3 on node2 has not reached a fence that others wait in")
    end(job)


@for_libraries(*libraries.OPEN_MPI)
def test_ps_tells_of_an_accept_that_nobody_calls(brood, steps):
    job = brood.start(*RUN, "-n", 1, *steps("init publish=service accept"))
    await_explanation(brood, "rank 0 waits for another job to connect or publish")
    end(job)


def pmi(*commands):
    """A shell script that speaks PMI-1."""
    talk = 'ask() { echo "cmd=$1" >&$PMI_FD; read -r answer <&$PMI_FD; }'
    return ("bash", "-c", "; ".join([talk, "ask 'init pmi_version=1 pmi_subversion=1'", *commands]))


def absentees(protocol):
    """A job in which all but rank 3 wait in a collective."""
    if protocol == "pmi":
        return pmi("[ $PMI_RANK = 3 ] && sleep 1000", "ask barrier_in")
    meet = ("fence", "self", "bare") if protocol == "pmix fence" else ("connect", "self")
    return client("sh", "[ $BROOD_RANK != 3 ] || sleep 1000", *meet)


@pytest.mark.parametrize(
    ("protocol", "collective"),
    [("pmi", "a fence"), ("pmix fence", "a fence"), ("pmix connect", "a connect")],
)
def test_the_rank_that_is_missing_from_a_collective_is_named(brood, protocol, collective):
    text = f"rank 3 on node2 has not reached {collective} that others wait in"
    result = brood(*RUN, "--timeout", 3, *absentees(protocol), status=124)
    assert result.message == f"brood: job 1 timed out after 3 s; {text}"


def test_nothing_is_said_of_a_job_that_waits_for_nobody(brood):
    job = brood.start(*RUN, *up_until("go"))
    job.wait_for("up", count=6)
    assert [row["waiting"] for row in brood.json("ps")] == [None]
    Path("go").touch()
    job.wait()


def test_a_silent_host_is_named_before_it_counts_as_lost(brood, cluster):
    job = brood.over_ssh().start(*RUN, *up_until("go"))
    job.wait_for("up", count=6)
    cluster["node3"].cut_off()
    assert brood.json("ps")[0]["waiting"] == "no answer comes from node3"
    cluster["node3"].heal()
    Path("go").touch()
    job.wait()
