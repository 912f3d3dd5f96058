"""PMIx debuggers launch a job held, attach to one that runs, and put daemons beside its ranks."""

from pathlib import Path

import pytest

from support import wait_until
from support.pmix import client, namespace_of, printed, shell, spawn, tool
from support.programs import program
from support.scripts import until

HOSTS = ("--host", "node[1-3]:2")
ON_EXEC, IN_INIT, IN_APP = "pmix.dbg.exec", "pmix.dbg.init", "pmix.dbg.notify"
DAEMONS = "pmix.debugger=true"
AWAIT_READY = ("listen", "ready", "await-events", 1)
# Writes one file before PMIx_Init, and one after it.
RANK = f"touch before.$PMIX_RANK; exec {shell(client('sh', 'touch after.$PMIX_RANK'))}"


def files(stem):
    return len(list(Path().glob(f"{stem}.*")))


def resume():
    Path("resume").touch()


def test_the_support_queries_name_the_attributes(start_dvm, cluster):
    start_dvm()
    asked = tool("query", "pmix.qry.debug", "*", "query", "pmix.qry.spawn", "*")
    debug, spawning = (set(a.split(",")) for a in printed(cluster["node1"].run(*asked), "answer"))
    assert {ON_EXEC, IN_INIT, IN_APP, "pmix.dbg.tgt"} <= debug
    assert debug | {"pmix.mapby", "pmix.cospawn"} <= spawning


def test_a_tool_learns_the_jobs_their_sizes_and_its_server(start_dvm, cluster):
    dvm = start_dvm(*HOSTS)
    dvm("submit", "-n", 3, "sleep", 1000)
    dvm.wait_for_job(1)

    def ask(key, namespace="*"):
        return printed(cluster["node3"].run(*tool("query", key, namespace)), "answer")

    name, command = ask("pmix.qry.nsinfo")
    assert (name[-2:], command) == ("@1", "sleep 1000")
    assert ask("pmix.job.size", name) == ["3"]
    (uri,) = ask("pmix.srvr.uri")
    by_uri = [program("pmix_steps"), "tool-of-uri", uri, "query", "pmix.qry.ns", "*"]
    assert printed(cluster["node3"].run(*by_uri), "answer") == [name]


def test_ranks_wait_in_init_until_they_are_released(start_dvm, cluster):
    start_dvm(*HOSTS)
    late = f'[ "$PMIX_RANK" != 3 ] || {{ {until("last")}; }}; {RANK}'
    steps = [*spawn(late, "n=4", f"{IN_INIT}=true"), *AWAIT_READY, "await", "resume"]
    ending = ["listen", "ends", "release", "child", "await-events", 1]
    debugger = cluster["node3"].start(*tool(*steps, *ending))
    wait_until(lambda: files("before") == 3, "three ranks")
    Path("last").touch()
    debugger.wait_for("ready")
    assert (files("before"), files("after")) == (4, 0)
    resume()
    result = debugger.wait()
    assert [f"{name} 0" for name in printed(result, "ready")] == printed(result, "end")
    assert files("after") == 4


def test_ranks_stop_on_exec_and_nobody_traces_them(start_dvm, cluster):
    start_dvm(*HOSTS)
    steps = [*spawn(RANK, "n=3", f"{ON_EXEC}=true"), *AWAIT_READY]
    steps += ["query", "pmix.qry.ptable", "child", "await", "resume"]
    debugger = cluster["node1"].start(
        *tool(*steps, "listen", "ends", "signal", "child", 18, "await-events", 1)
    )
    for row in printed(debugger.wait_for("answer", count=3), "answer"):
        status = Path(f"/proc/{row.split()[2]}/status")
        wait_until(lambda status=status: "T (stopped)" in status.read_text(), "the stop")
        assert "TracerPid:\t0\n" in status.read_text()
        assert "Name:\tsh\n" in status.read_text()
    assert files("before") == 0
    resume()
    assert printed(debugger.wait(), "end")[0].endswith(" 0")
    assert files("after") == 3


@pytest.mark.parametrize("place", [ON_EXEC, IN_INIT])
def test_a_held_job_can_be_killed(start_dvm, cluster, place):
    dvm = start_dvm(*HOSTS)
    cluster["node1"].run(*tool(*spawn(RANK, "n=3", f"{place}=true"), *AWAIT_READY))
    dvm("kill", 1)
    dvm("wait", 1, status=143)
    assert files("after") == 0


def test_holding_only_some_ranks_is_refused(start_dvm, cluster):
    start_dvm()
    result = cluster["node1"].run(*tool(*spawn("true", f"{IN_INIT}=0")))
    assert "spawn failed: BAD-PARAM" in result.lines


@pytest.mark.for_libraries("openmpi5")
def test_open_mpi_waits_at_its_breakpoint(start_dvm, cluster, mpi):
    start_dvm(*HOSTS)
    rank = f"{mpi.program('mpi_hello')} && touch after.$PMIX_RANK"
    steps = [*spawn(rank, "n=2", f"{IN_APP}=true"), *AWAIT_READY, "await", "resume"]
    debugger = cluster["node1"].start(
        *tool(*steps, "listen", "ends", "release", "child", "await-events", 1)
    )
    debugger.wait_for("ready")
    assert files("after") == 0
    resume()
    debugger.wait()
    assert files("after") == 2


@pytest.mark.parametrize(
    ("setting", "hosts"),
    [
        ("n=0", "23"),
        ("pmix.dbg.dpnd=2", "2233"),
        ("pmix.dbg.dpproc=1", "223"),
        ("pmix.host=node1", "1"),
    ],
)
def test_daemons_start_beside_ranks_that_have_taken_the_slots(start_dvm, cluster, setting, hosts):
    dvm = start_dvm("--host", "node1:1,node2:2,node3:1")
    script = f'echo "$PMIX_NAMESPACE/$PMIX_RANK"; {until("resume")}'
    job = dvm.start("run", "--host", "node2:2,node3:1", "sh", "-c", script)
    name = namespace_of(job)
    daemon = tool("get", "self", "pmix.dbg.tgt", "sh", "echo on $(hostname)")
    steps = ["listen", "ends", *spawn(daemon, DAEMONS, f"debug={name}", setting), "await-events", 1]
    result = cluster["node1"].run(*tool(*steps))
    assert sorted(printed(result, "on")) == [f"node{number}" for number in hosts]
    assert printed(result, "pmix.dbg.tgt") == ["1/-2"] * len(hosts)
    resume()
    job.wait()


def test_daemons_in_the_same_spawn_are_beside_the_ranks_and_not_held(start_dvm, cluster):
    start_dvm(*HOSTS)
    settings = ("n=4", "pmix.mapby=ppr:2:node", "daemon=hostname", f"{ON_EXEC}=true")
    steps = [*spawn("true", *settings), *AWAIT_READY, "await", "resume", "listen", "ends"]
    debugger = cluster["node1"].start(*tool(*steps, "signal", "child", 18, "await-events", 1))
    debugger.wait_for("node", count=2)
    resume()
    assert sorted(line for line in debugger.wait().lines if "node" in line) == ["node1", "node2"]


def test_a_daemon_sees_the_end_of_a_private_dvms_job(brood, cluster):
    script = f'echo "$PMIX_NAMESPACE/0"; {until("resume")}'
    job = brood.start("run", "--host", "node2", "sh", "-c", script)
    name = namespace_of(job)
    daemon = tool("listen", "ends", "sh", "touch resume", "await-events", 1, "sh", "sleep 0.1")
    steps = spawn([*daemon, "echo", "done"], DAEMONS, f"debug={name}")
    result = cluster["node1"].run(*tool("listen", "loss", *steps, "await-events", 1))
    assert result.lines == ["done", f"end {name} 0", "lost its server"]
    job.wait()


def launching(directive, *command):
    steps = ["debugger", "launcher", directive, f"exec {shell(command)}"]
    return [program("pmix_steps", "openmpi5"), *steps]


def test_a_debugger_starts_brood_as_its_launcher(brood, cluster):
    launcher = launching(IN_INIT, brood.path, "run", *HOSTS, "-n", 3, "sh", "-c", RANK)
    steps = ["listen", "ready", "listen", "loss", "query", "pmix.qry.ns", "*", "release", "child/0"]
    steps += ["await-events", 1, "await", "resume"]
    daemon = tool("release", "$(cat target)")
    steps += spawn(shell(daemon).replace("'", ""), DAEMONS, "debug=child")
    debugger = cluster["node1"].start(*launcher, *steps, "await-events", 1)
    (name,) = printed(debugger.wait_for("ready"), "ready")
    assert (files("before"), files("after")) == (3, 0)
    Path("target").write_text(name)
    resume()
    result = debugger.wait()
    assert printed(result, "answer") == [""], "no job before the release"
    assert "lost its server" in result.lines
    assert files("after") == 3


def test_a_launcher_fails_without_its_debugger(brood):
    asked = brood.with_env(PMIX_LAUNCHER_RNDZ_URI="nonsense")
    assert "PMIX_NAMESPACE" in asked("run", "touch", "ran", status=2).err
    named = asked.with_env(PMIX_NAMESPACE="launcher", PMIX_RANK="0")
    assert "cannot reach the debugger" in named("run", "touch", "ran", status=125).err
    assert not Path("ran").exists()


def test_a_launcher_does_not_join_a_dvm(start_dvm):
    dvm = start_dvm().with_env(PMIX_LAUNCHER_RNDZ_URI="nonsense")
    assert "running DVM" in dvm("run", "true", status=2).err
