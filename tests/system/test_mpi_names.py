"""Published names, and connect and accept, between the jobs of a DVM."""

from pathlib import Path

import pytest

from support import for_libraries, libraries


@pytest.fixture
def dvm(start_dvm):
    return start_dvm("--host", "node[1-4]:2")


def look_up(dvm, steps):
    return dvm("run", "-H", "node3", "-n", 1, *steps("init lookup=tea finalize")).out


@for_libraries(*libraries.SPAWNING)
def test_two_jobs_meet_by_a_published_name(dvm, steps):
    serve = steps("init 0:publish=tea 0:say=open accept talk=server disconnect finalize")
    server = dvm.start("run", "-H", "node1,node2", "-n", 2, *serve)
    server.wait_for("open")
    visit = steps("init 0:lookup=tea connect talk=client disconnect finalize")
    client = dvm.on("node4")("run", "-H", "node3:2,node4", "-n", 3, *visit)
    assert client.lines == ["client heard 2"] * 3 + ["tea found"]
    assert server.wait().lines == ["open"] + ["server heard 3"] * 2


def test_a_server_takes_one_client_after_another(dvm, steps):
    visits = "accept talk=server disconnect " * 3
    server = dvm.start("run", "-n", 1, *steps("init publish=tea say=open", visits, "finalize"))
    server.wait_for("open")
    for host in ("node1", "node2", "node2"):
        dvm("run", "-H", host, "-n", 1, *steps("init lookup=tea connect talk disconnect finalize"))
    assert server.wait().lines.count("server heard 1") == 3


@pytest.mark.parametrize("ending", ["unpublish=tea finalize", "finalize", "raise=9"])
def test_a_name_goes_with_its_publisher(dvm, steps, ending):
    server = dvm.start("run", "-n", 1, *steps("init publish=tea say=open await=go", ending))
    server.wait_for("open")
    assert look_up(dvm, steps) == "tea found\n"
    Path("go").touch()
    server.wait(status=137 if ending == "raise=9" else 0)
    assert look_up(dvm, steps) == "tea not found\n"


def test_an_unpublished_name_is_gone_at_once(brood, steps):
    program = steps("init publish=tea lookup=tea unpublish=tea lookup=tea finalize")
    assert brood("run", "-n", 1, *program).out == "tea found\ntea not found\n"


def test_names_stay_inside_their_dvm(dvm, brood, steps):
    server = dvm.start("run", "-n", 1, *steps("init publish=tea say=open await=go finalize"))
    server.wait_for("open")
    assert look_up(brood, steps) == "tea not found\n"
    Path("go").touch()
    server.wait()
