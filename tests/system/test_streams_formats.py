"""Labels, tags, time stamps, JSON and files, for a job and for its children."""

import json
import re
import time
from datetime import datetime, timezone
from pathlib import Path

import pytest

from support import wait_until
from support.scripts import by_rank, sh, spawn, until
from support.streams import count_lines

# Job 1 on node1 spawns job 2 on node2, which spawns job 3 on node3.
GRANDCHILD = spawn("echo three", host="node3")
CHILD = spawn(by_rank("echo two", f"echo TWO >&2; {GRANDCHILD}"), count=2, host="node2")
FAMILY = ("-H", "node1,node2:2,node3", "-n", 1, *sh("echo one", "echo ONE >&2", CHILD))


@pytest.mark.parametrize(
    ("options", "out", "err"),
    [
        ((), ["one", "three", "two"], ["ONE", "TWO"]),
        (("--label",), ["0: one", "2.0: two", "3.0: three"], ["0: ONE", "2.1: TWO"]),
        (
            ("--tag-output",),
            ["[1,0]<stdout>: one", "[2,0]<stdout>: two", "[3,0]<stdout>: three"],
            ["[1,0]<stderr>: ONE", "[2,1]<stderr>: TWO"],
        ),
        (("--merge-stderr",), ["ONE", "TWO", "one", "three", "two"], []),
        (("--no-inherit", "-l"), ["0: one"], ["0: ONE"]),
    ],
)
def test_a_format_holds_for_the_whole_family(brood, options, out, err):
    result = brood("run", *options, *FAMILY)
    assert (result.lines, sorted(result.err.splitlines())) == (out, err)


def test_a_label_starts_each_line_once(brood):
    script = sh("printf 'a\\n\\nb'", until("seen"), "printf 'c\\nd'")
    job = brood.start("run", "-l", "-n", 1, *script)
    job.wait_for("b")
    Path("seen").touch()
    assert job.wait().out == "0: a\n0: \n0: bc\n0: d"


def test_time_stamps_tell_when_a_line_was_written(brood):
    start = time.time()
    lines = brood("run", "--timestamp-output", "-l", *FAMILY, env={"TZ": "UTC"}).lines
    stamps, texts = zip(*(line.split(" ", 1) for line in lines))
    assert sorted(texts) == ["0: one", "2.0: two", "3.0: three"]
    for stamp in stamps:
        moment = datetime.fromisoformat(stamp).replace(tzinfo=timezone.utc)
        assert start <= moment.timestamp() <= time.time()


def test_json_names_the_source_of_each_line(brood):
    start = time.time()
    result = brood("run", "--json-output", *FAMILY)
    records = [json.loads(line) for line in result.lines]
    assert all(start <= record.pop("time") <= time.time() for record in records)
    assert sorted(tuple(record.values()) for record in records) == [
        (1, 0, "node1", "stderr", "ONE\n"),
        (1, 0, "node1", "stdout", "one\n"),
        (2, 0, "node2", "stdout", "two\n"),
        (2, 1, "node2", "stderr", "TWO\n"),
        (3, 0, "node3", "stdout", "three\n"),
    ]
    assert not result.err


def test_json_keeps_every_byte(brood):
    data = 'say "é"\\\t\0\n'.encode() + b"\xff\xfe\nno newline"
    result = brood("run", "--json-output", "-n", 1, *sh("cat; exit 1"), input=data, status=1)
    records = [json.loads(line) for line in result.stdout.splitlines()]
    pieces = [bytes.fromhex(r["hex"]) if "hex" in r else r["data"].encode() for r in records]
    assert pieces == data.splitlines(keepends=True)


def files(folder="."):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path): sorted(path.read_text().splitlines()) for path in paths}


@pytest.mark.parametrize("command", ["run", "submit"])
def test_each_rank_of_the_family_gets_its_file(start_dvm, command):
    dvm = start_dvm(*FAMILY[:2])
    result = dvm(command, "--output-file", "logs/%j/%t.%h.100%%", *FAMILY[2:])
    dvm("wait", 1)
    assert (result.out, result.err) == ("1\n" if command == "submit" else "", "")
    assert files() == {
        "logs/1/0.node1.100%": ["ONE", "one"],
        "logs/2/0.node2.100%": ["two"],
        "logs/2/1.node2.100%": ["TWO"],
        "logs/3/0.node3.100%": ["three"],
    }


def test_ranks_share_a_file_in_whole_lines(brood, program):
    brood("run", "-H", "node[1-3]:2", "--output-file", "%h", program("write_lines"), 3000, 300)
    with open("node2", "rb") as file:
        assert count_lines(file, 300) == {"1.2": 3000, "1.3": 3000}


def test_more_files_than_descriptors(brood):
    script = sh("echo a", "sleep 0.2", "echo b")
    limited = ("prlimit", "--nofile=64:", brood.path)
    brood.cluster["node1"].run(*limited, "run", "-n", 150, "--output-file", "%t", *script)
    assert files() == {str(rank): ["a", "b"] for rank in range(150)}


def test_files_of_an_earlier_run_are_replaced_and_messages_stay_on_stderr(brood):
    for name in "01":
        Path(name).write_text("from an earlier run\n")
    script = sh(by_rank("echo new; exit 3"))
    result = brood("run", "-l", "-n", 2, "--output-file", "%t", *script, status=3)
    assert files() == {"0": ["0: new"], "1": []}
    assert len(result.messages) == 1


def test_quiet_leaves_out_the_messages(brood):
    assert brood("run", "-q", "-n", 1, *sh("echo own >&2; exit 3"), status=3).err == "own\n"


@pytest.fixture
def small_disk(cluster):
    Path("disk").mkdir()
    cluster["node1"].run("mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", "disk")
    yield Path("disk").resolve()
    cluster["node1"].run("umount", "--lazy", "disk")


@pytest.mark.parametrize("words", [("yes",), ("seq", 14000)])
def test_a_full_disk_under_an_output_file_is_an_error(brood, small_disk, words):
    result = brood("run", "-n", 1, "--output-file", "disk/out", *words, status=125)
    assert result.messages == ["brood: cannot write disk/out: No space left on device"]


@pytest.mark.parametrize("words", [("yes",), ("seq", 14000)])
def test_a_full_disk_under_a_submitted_job_is_an_error(start_dvm, small_disk, words):
    dvm = start_dvm("-H", "node1")
    dvm("submit", *words, cwd=small_disk)
    (message,) = dvm("wait", 1, status=125).messages
    assert re.search("cannot write .*/disk/brood-test-1.out: No space left on device", message)


def test_the_cause_of_a_failure_outlasts_any_later_output(start_dvm):
    dvm = start_dvm("-H", "node1:2")
    script = "[ $BROOD_RANK = 1 ] || exit 3; until [ -e go ]; do sleep 0.02; done; seq 500000"
    job = dvm.start("run", "--keep-going", "sh", "-c", script)
    wait_until(lambda: '"status": 3' in dvm("ps", "--json").out, "the failure")
    Path("go").touch()
    job.wait(status=3)
    assert "rank 0 on node1 exited with status 3" in dvm("wait", 1, status=3).message
    assert "rank 0 on node1 exited with status 3" in dvm("attach", 1, status=3).err


def test_a_file_that_cannot_be_made_is_an_error(brood):
    Path("plain").touch()
    result = brood("run", "-n", 1, "--output-file", "plain/%t", "echo", status=125)
    assert result.messages == ["brood: cannot write plain/0: Not a directory"]
