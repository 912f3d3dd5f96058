"""MPI_Comm_spawn: where children go, what comes back from them, and spawns that cannot start."""

import os
import re
from collections import Counter
from pathlib import Path

import pytest

from support import for_libraries, libraries, wait_until
from support.steps import app, column, spawn

SPAWNING = for_libraries(*libraries.SPAWNING)
VISIT = "talk disconnect"


@pytest.fixture
def child(steps):
    return steps("init report=child", VISIT, "finalize")


@pytest.fixture
def parent(steps):
    """A program that does the spawn it is given, and hears from the children."""
    return lambda *request: steps("init", *request, "talk=parent disconnect finalize")


def worker_hosts(result):
    assert "manager: pi is 3.141592654" in result.lines
    return sorted(re.findall(r"^worker \d+ of \d+ on (.*)$", result.out, re.MULTILINE))


@SPAWNING
def test_the_manager_fills_the_universe(brood, examples):
    result = brood("run", "--host", "node1:2,node2:2", "-n", 1, "./manager")
    assert worker_hosts(result) == ["node1", "node2", "node2"]
    assert result.err == ""


@SPAWNING
def test_the_manager_over_ssh_from_a_host_outside_the_list(brood, examples):
    result = brood.over_ssh()("run", "--host", "node2:2,node3:1,node4:3", "-n", 1, "./manager")
    assert worker_hosts(result) == ["node2", "node3", "node4", "node4", "node4"]


@SPAWNING
def test_the_manager_with_a_librarys_default_settings(brood, mpi, examples):
    defaults = dict.fromkeys(mpi.env)
    result = brood("run", "--host", "node1,node2", "-n", 1, "./manager", env=defaults)
    assert worker_hosts(result) == ["node2"]


def test_the_manager_in_a_persistent_dvm(start_dvm, examples):
    dvm = start_dvm("--host", "node[1-3]:2")
    managers = [dvm.on("node3").start("run", "-n", 1, "--usize", 4, "./manager") for _ in range(2)]
    assert [len(worker_hosts(manager.wait())) for manager in managers] == [3, 3]


@pytest.mark.parametrize("hosts", [[], ["--simulate-hosts", 2]], ids=["alone", "simulated"])
def test_the_manager_with_no_network_no_name_and_too_few_cores(cluster, brood, examples, hosts):
    lonely = 'ip link set lo up; mount -t sysfs sysfs /sys; hostname nowhere; exec "$@"'
    machine = ["unshare", "--net", "--uts", "--mount", "sh", "-ec", lonely, "sh"]
    one_core = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    command = [brood.path, "run", *hosts, "--usize", 5, "-n", 1, "./manager"]
    assert len(worker_hosts(cluster["node2"].run(*machine, *one_core, *command))) == 4


def test_both_sides_may_finalize_without_disconnecting(brood, steps):
    request = spawn(3, steps("init talk=child finalize say=end"))
    result = brood("run", "-H", "node[1-2]:2", "-n", 1, *steps("init", request, "talk finalize"))
    assert result.lines == ["child heard 1"] * 3 + ["end"] * 3


@pytest.mark.parametrize("hosts", ["node1:3", "node1:2,node2"])
def test_a_merged_communicator_can_be_disconnected(brood, steps, hosts):
    visit = "merge talk=merged disconnect disconnect finalize"
    family = steps("init", spawn(2, steps("init", visit)), visit)
    assert brood("run", "-H", hosts, "-n", 1, *family).lines == ["merged heard 3"] * 3


def test_a_child_outlives_its_parent(brood, cluster, steps):
    late = steps("init", VISIT, "finalize await=go say=late warn=later exit=5")
    family = steps("init", spawn(1, late), VISIT, "finalize say=leaving")
    job = brood.start("run", "-H", "node2,node3", "-n", 1, *family)
    job.wait_for("leaving")
    wait_until(
        lambda: not any("say=leaving" in c for c in cluster["node2"].processes().values()),
        "the parent to end",
    )
    Path("go").touch()
    result = job.wait(status=5)
    assert result.out == "leaving\nlate\n"
    assert result.err.splitlines() == ["later", *result.messages]
    assert "node3" in result.messages[0]


@SPAWNING
def test_children_spawn_children(brood, steps, child):
    family = child
    for _ in range(3):
        family = steps("init report=elder", spawn(1, family), VISIT, VISIT, "finalize")
    family = steps("init", spawn(1, family), VISIT, "finalize")
    result = brood("run", "-H", "node[1-5]", "-n", 1, *family)
    assert column(result, "host", "elder") == ["node2", "node3", "node4"]
    assert column(result, "host", "child") == ["node5"]
    assert column(result, "universe", "child") == [5]


@SPAWNING
def test_a_world_across_hosts_spawns_together(brood, parent, child):
    result = brood("run", "-H", "node[1-3]:2", "-n", 3, *parent(spawn(3, child)))
    assert column(result, "host", "child") == ["node2", "node3", "node3"]
    assert result.lines.count("parent heard 3") == 3


@SPAWNING
def test_many_ranks_spawn_at_once(brood, parent, child):
    family = parent("barrier", app(2, child), "spawn=alone")
    result = brood("run", "-H", "node[1-3]:4", "-n", 4, "--nodes", 2, *family)
    assert result.lines.count("parent heard 2") == 4
    assert sorted(column(result, "rank", "child")) == [0] * 4 + [1] * 4


@SPAWNING
def test_spawn_multiple_makes_one_world(brood, steps, parent, child):
    other = steps("init report=other", VISIT, "finalize")
    request = app(1, child, {"host": "node3"}), app(2, other, {"host": "node2"}), "spawn"
    result = brood("run", "-H", "node[1-3]:2", "-n", 1, *parent(*request))
    seen = {f: column(result, f, "child") + column(result, f, "other") for f in ("rank", "app")}
    assert seen == {"rank": [0, 1, 2], "app": [0, 1, 1]}
    assert column(result, "host", "child") == ["node3"]
    assert column(result, "host", "other") == ["node2", "node2"]
    assert "parent heard 3" in result.lines


def test_a_childs_arguments_are_exact(brood, steps, parent):
    texts = ["a b", " padded ", "x=y", "$HOME;`id`", "back\\slash", "'\"", "zoë"]
    talker = steps("init", [f"say={text}" for text in texts], VISIT, "finalize")
    result = brood("run", "-H", "node1,node2", "-n", 1, *parent(spawn(1, talker)))
    assert result.lines == sorted([*texts, "parent heard 1"])


def test_labels_tell_children_from_parents(brood, steps):
    family = steps("init say=elder", spawn(2, steps("init say=young", VISIT, "finalize")), VISIT)
    result = brood("run", "-H", "node1,node2:2", "-n", 1, "--label", *family, "finalize")
    assert re.fullmatch(r"0: elder (\d+)\.0: young \1\.1: young", " ".join(result.lines))


def test_a_spawn_doubles_up_once_the_slots_are_taken(start_dvm, parent, child):
    dvm = start_dvm("--host", "node1,node2")
    result = dvm("run", "-n", 1, *parent(spawn(3, child)))
    assert Counter(column(result, "host", "child")) == {"node1": 1, "node2": 2}


# Requests that must fail, with the options of the run and the name that brood's message gives.
HOPELESS = {
    "missing": ([], spawn(2, ["./missing"]), "missing"),
    "not executable": ([], spawn(2, ["/etc/hosts"]), "/etc/hosts"),
    "unknown host": ([], spawn(1, ["true"], {"host": "elsewhere"}), "elsewhere"),
    "no slots": (["--no-oversubscribe"], spawn(4, ["true"]), "slots"),
}


@pytest.mark.parametrize("case", HOPELESS)
def test_a_spawn_that_cannot_start_is_an_error_and_the_next_works(brood, parent, child, case):
    options, request, cause = HOPELESS[case]
    result = brood("run", *options, "-H", "node[1-2]:2", "-n", 1, *parent(request, spawn(3, child)))
    assert "spawn failed" in result.lines
    assert column(result, "host", "child") == ["node1", "node2", "node2"]
    assert cause in "".join(result.messages)


def test_a_spawn_that_fails_on_one_host_leaves_nothing_on_the_others(brood, cluster, steps):
    request = app(1, ["sleep", "1000"]), app(1, ["./missing"]), "spawn"
    family = steps("init", *request, "await=go finalize")
    job = brood.start("run", "-H", "node[1-3]", "-n", 1, *family)
    job.wait_for("spawn failed")
    wait_until(lambda: "sleep 1000" not in cluster.processes().values(), "the other half to end")
    Path("go").touch()
    job.wait()


def descriptors_and_memory(cluster, brood):
    """The totals of brood's own processes, the latter in kB."""
    build = f"{brood.path.parents[1]}/"
    own = [Path(f"/proc/{pid}") for pid, c in cluster.processes().items() if c.startswith(build)]
    # AddressSanitizer holds on to what is freed.
    plain = [f for f in own if "/libasan" not in (f / "maps").read_text()]
    memory = [re.search(r"RssAnon:\s*(\d+)", (f / "status").read_text())[1] for f in plain]
    return sum(len(os.listdir(f / "fd")) for f in own), sum(map(int, memory))


def test_rounds_of_spawn_and_disconnect_leak_nothing(brood, cluster, steps):
    one_round = [*spawn(2, steps("init", VISIT, "finalize")), *VISIT.split()]
    family = steps("init", one_round * 10, "say=warm await=warm", one_round * 50)
    few_descriptors = ["prlimit", "--nofile=128", brood.path, "run", "-H", "node1:2,node2", "-n", 1]
    job = cluster["node1"].start(*few_descriptors, *family, "say=done", "await=done", "finalize")

    def measure(stage):
        job.wait_for(stage, timeout=180)
        wait_until(
            lambda: (
                not any(c.endswith("disconnect finalize") for c in cluster.processes().values())
            ),
            "the children to end",
        )
        totals = descriptors_and_memory(cluster, brood)
        Path(stage).touch()
        return totals

    (descriptors, memory), (later_descriptors, later_memory) = measure("warm"), measure("done")
    job.wait()
    # The last children's descriptors may still be open; a leak would be 50 or more.
    assert later_descriptors - descriptors < 20
    assert later_memory - memory < 1024


@for_libraries("mpich5", "mvapich")
def test_a_program_started_without_a_launcher_asks_mpiexec_for_one(cluster, brood, parent, child):
    Path("bin").mkdir()
    Path("bin/mpiexec").symlink_to(brood.path)
    path = f"{Path('bin').resolve()}:{cluster.env['PATH']}"
    result = cluster["node2"].run(*parent(spawn(2, child)), env={"PATH": path})
    assert column(result, "size", "child") == [2, 2]
    assert "parent heard 2" in result.lines


@SPAWNING
def test_the_host_key(brood, parent, child):
    request = spawn(2, child, {"host": "node3"})
    result = brood("run", "-H", "node[1-3]:2", "-n", 1, *parent(request))
    assert column(result, "host", "child") == ["node3", "node3"]


def test_the_hostfile_key(brood, parent, child):
    Path("hosts").write_text("node4 slots=1\nnode3 slots=2\n")
    request = spawn(3, child, {"hostfile": "hosts"})
    result = brood("run", "-H", "node[1-4]:2", "-n", 1, *parent(request))
    assert sorted(column(result, "host", "child")) == ["node3", "node3", "node4"]


@pytest.mark.parametrize("key", ["add-host", "add-hostfile"])
def test_a_spawn_grows_the_dvm(start_dvm, parent, child, key):
    Path("hosts").write_text("node4 slots=2\n")
    dvm = start_dvm("--host", "node1")
    request = spawn(2, child, {key: "node4:2" if key == "add-host" else "hosts"})
    result = dvm("run", "-n", 1, *parent(request))
    assert column(result, "host", "child") == ["node4", "node4"]
    assert column(result, "universe", "child") == [3, 3]
    assert dvm("run", "hostname").lines == ["node1", "node4", "node4"]


def test_a_host_that_cannot_be_added_fails_only_that_spawn(brood, parent, child):
    family = parent(spawn(1, child, {"add-host": "elsewhere"}), spawn(1, child))
    result = brood("run", "-H", "node1,node2", "-n", 1, *family)
    assert "spawn failed" in result.lines
    assert column(result, "host", "child") == ["node2"]


def test_a_running_job_spawns_onto_a_host_added_by_hand(start_dvm, parent, child):
    dvm = start_dvm("--host", "node1")
    job = dvm.start("run", "-n", 1, *parent("say=ready await=go", spawn(2, child)))
    job.wait_for("ready")
    dvm("hosts", "--add", "node5:2")
    Path("go").touch()
    assert column(job.wait(), "host", "child") == ["node5", "node5"]


@SPAWNING
def test_the_wdir_key(brood, parent, child, tmp_path):
    Path("work").mkdir()
    request = spawn(1, child, {"wdir": tmp_path / "work"})
    result = brood("run", "-H", "node1,node2", "-n", 1, *parent(request))
    assert column(result, "folder", "child") == [str(tmp_path / "work")]


@for_libraries("mpich5")  # Open MPI does not pass this key on.
def test_the_path_key(brood, parent, child):
    program, *arguments = child
    request = spawn(1, [program.name, *arguments], {"path": program.parent})
    assert "parent heard 1" in brood("run", "-H", "node1,node2", "-n", 1, *parent(request)).lines


def test_the_map_by_key(brood, parent, child):
    request = spawn(3, child, {"map_by": "node"})
    result = brood("run", "-H", "node[1-3]:4", "-n", 1, *parent(request))
    assert sorted(column(result, "host", "child")) == ["node1", "node2", "node3"]


def test_the_bind_to_key(brood, parent, child):
    showing_cpus = ["sh", "-c", 'nproc; exec "$@"', "sh", *child]
    request = spawn(1, showing_cpus, {"bind_to": "hwthread"})
    assert "1" in brood("run", "-H", "node1,node2", "-n", 1, *parent(request)).lines
