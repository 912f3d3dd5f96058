"""Who receives a spawned job's output, with real PMIx clients and tools."""

from pathlib import Path

import pytest

from support import wait_until
from support.pmix import both, client, namespace_of, pulled, say, shown, spawn, tool
from support.scripts import until

HOSTS = ("--host", "node[1-4]:4")
GENERATIONS = ("parent", "child", "grandchild")


def arrangements(hosts=(1,)):
    """Each way to put watcher, parent, child and grandchild on four hosts. Only node1, which has
    the head, differs from the others."""
    if len(hosts) == 5:
        yield [f"node{number}" for number in hosts[1:]]
        return
    for number in range(1, min(max(hosts) + 1, 4) + 1):
        yield from arrangements((*hosts, number))


def family(child_host, grandchild_host):
    """Each says NAME-1 once it runs and the file `spawn` exists, and NAME-2 once `finish` does."""

    def generation(name, *steps):
        return ["sh", say(f"{name}-1"), *steps, "await", "finish", "sh", say(f"{name}-2")]

    grandchild = client(*generation("grandchild"))
    child = client(*generation("child", *spawn(grandchild, f"pmix.host={grandchild_host}")))
    parent = generation("parent", *spawn(child, f"pmix.host={child_host}"))
    return client("sh", say("ready"), "await", "spawn", *parent)


def labelled(result):
    """As shown(), for a command with --label, whose labels must name the true sources."""
    found = []
    for channel, text in (("out", result.out), ("err", result.err)):
        for label, written_to, said, source in map(str.split, text.splitlines()):
            job, rank = source.split("@")[1].split("/")
            is_root = said.startswith(("ready", "parent"))
            assert label == (f"{rank}:" if is_root else f"{job}.{rank}:"), result
            assert channel == written_to, result
            found.append((channel, said))
    return sorted(found)


def check_every_watcher(cluster, launcher, launch, arrangement, folder):
    here, parent_host, *others = arrangement
    options = {"cwd": folder}
    watcher = launcher.on(here)

    def start_tool(ends):
        steps = ["listen", "ends", "pull", job, "out,err", "echo", "pulling", "await-events", ends]
        process = cluster[here].start(*tool(*steps))
        process.wait_for("pulling")
        return process

    def start_attach():
        process = watcher.start("attach", "--label", job)
        process.wait_for("ready")
        return process

    owner = launcher.start(*launch(parent_host), *family(*others), **options)
    job = namespace_of(owner)
    early_attach, early_tool = start_attach(), start_tool(ends=4)
    (folder / "spawn").touch()
    wait_until((folder / "grandchild-1.said").exists, "the grandchild")
    stranger = spawn(say("unrelated"), f"pmix.host={parent_host}")
    cluster[here].run(*tool("listen", "ends", *stranger, "await-events", 1), **options)
    owner.wait_for("-1 ", count=3)
    owner.wait_for("-1 ", count=3, stream="stderr")
    late_attach, late_tool = start_attach(), start_tool(ends=3)
    (folder / "finish").touch()

    first, second = ([f"{name}-{phase}" for name in GENERATIONS] for phase in (1, 2))
    for command in (owner, early_attach, late_attach):
        assert labelled(command.wait()) == both("ready", *first, *second), arrangement
    assert {path.stem for path in folder.glob("*.said")} == {"ready", "unrelated", *first, *second}
    assert pulled(early_tool.wait()) == both(*first, *second), arrangement
    assert pulled(late_tool.wait()) == both(*second), arrangement


@pytest.mark.parametrize("arrangement", arrangements(), ids="-".join)
def test_every_watcher_gets_the_family_in_a_private_dvm(cluster, brood, tmp_path, arrangement):
    # The first group only makes the hosts known.
    def launch(host):
        Path("hosts").write_text("".join(f"node{n} slots=4\n" for n in range(1, 5)))
        return ["run", "--label", "--hostfile", "hosts", "--host", host, "-n", 1]

    check_every_watcher(cluster, brood, launch, arrangement, tmp_path)


def test_every_watcher_gets_the_family_in_a_persistent_dvm(cluster, start_dvm, tmp_path):
    def launch(host):
        return ["run", "--label", "--host", host, "-n", 1]

    dvm = start_dvm(*HOSTS)
    for arrangement in arrangements():
        folder = tmp_path / "-".join(arrangement)
        folder.mkdir()
        check_every_watcher(cluster, dvm.on(arrangement[0]), launch, arrangement, folder)


OUT, NO_OUT, ERR, NO_ERR = (
    f"pmix.fwd.{channel}={truth}" for channel in ("stdout", "stderr") for truth in ("true", "false")
)
REFUSE = "pmix.iof.inhrt=false"
# The flags of the run, the child's request, the grandchild's, and the channels that come of each.
RULES = {
    "nothing-named": ([], [], [], "out err", "out err"),
    "one-channel-false": ([], [NO_OUT], [], "", ""),
    "one-channel-true": ([], [ERR], [], "err", "err"),
    "one-true-one-false": ([], [OUT, NO_ERR], [], "out", "out"),
    "only-diagnostics": ([], ["pmix.fwd.stddiag=true"], [], "", ""),
    "the-grandchild-narrows": ([], [], [OUT], "out err", "out"),
    "inheritance-refused": ([], [REFUSE], [], "", ""),
    "refused-but-named": ([], [REFUSE, OUT], [], "out", "out"),
    "inheritance-asked-for": ([], ["pmix.iof.inhrt=true"], [], "out err", "out err"),
    "no-inherit": (["--no-inherit"], [], [], "", ""),
    "no-inherit-but-named": (["--no-inherit"], [ERR], [], "err", ""),
    "no-inherit-named-twice": (["--no-inherit"], [OUT, ERR], [OUT], "out err", "out"),
}


@pytest.mark.parametrize("rule", RULES)
def test_the_request_decides_what_is_forwarded(cluster, brood, tmp_path, rule):
    """The tool pulls on the spawners' host. If a spawner were sent output, libpmix would write it
    to the spawner's own streams, and so the watchers would get it twice."""
    flags, child_request, grandchild_request, of_child, of_grandchild = RULES[rule]
    grandchild = spawn(say("grandchild"), "pmix.host=node2", *grandchild_request)
    linger = ["await", "finish"]
    child = spawn(
        client("sh", say("child"), *grandchild, *linger), "pmix.host=node1", *child_request
    )
    parent = client("name", "await", "spawn", "sh", say("parent"), *child, *linger)
    owner = brood.start("run", *flags, "--host", "node1:2,node2", "-n", 1, *parent)
    steps = ["listen", "ends", "pull", namespace_of(owner), "out,err", "sh", "touch spawn"]
    steps += ["await-events", 1, "sh", "touch finish", "await-events", 2]
    puller = cluster["node1"].run(*tool(*steps))

    expected = both("parent") + [(channel, "child") for channel in of_child.split()]
    expected += [(channel, "grandchild") for channel in of_grandchild.split()]
    assert shown(owner.wait()) == pulled(puller) == sorted(expected)
    assert {path.stem for path in tmp_path.glob("*.said")} == set(GENERATIONS)


def test_a_silent_child_can_still_be_attached_to(brood):
    child = spawn(f"{say('child')}; {until('finish')}", NO_OUT)
    owner = brood.start("run", "-n", 1, *client(*child, "echo", "spawned"))
    owner.wait_for("spawned")
    attached = brood.start("attach", 2)
    attached.wait_for("out child")
    Path("finish").touch()
    assert shown(attached.wait()) == both("child")
    assert shown(owner.wait()) == []


def test_a_rank_cannot_pull(brood):
    result = brood("run", "-n", 1, *client("pull", "self", "out"))
    assert result.lines == ["pull failed: NO-PERMISSIONS"]


@pytest.mark.parametrize(
    ("settings", "channels"), [([], "err out"), ([ERR], "err"), ([NO_OUT], "")], ids=str
)
def test_a_tools_spawn_is_forwarded_to_the_tool(cluster, start_dvm, tmp_path, settings, channels):
    start_dvm("--host", "node[1-3]:2")
    job = client("sh", say("child"), *spawn(say("grandchild"), "pmix.host=node1"))
    steps = ["listen", "ends", *spawn(job, "pmix.host=node3", *settings), "await-events", 2]
    result = cluster["node2"].run(*tool(*steps))
    assert shown(result) == [(c, text) for c in channels.split() for text in GENERATIONS[1:]]
    assert (tmp_path / "grandchild.said").exists()
