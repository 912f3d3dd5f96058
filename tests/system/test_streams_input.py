"""Standard input."""

import hashlib
import random
import subprocess
import threading
from pathlib import Path

import pytest

from support.scripts import by_rank, sh, spawn, until
from support.streams import assert_small, wait_for_standstill

THREE_RANKS = ("-l", "-H", "node[1-3]")


@pytest.mark.parametrize(
    ("options", "readers"),
    [((), "0"), (("--stdin", 2), "2"), (("--stdin", "all"), "012"), (("--stdin", "none"), "")],
)
def test_input_goes_to_the_ranks_that_are_named(brood, options, readers):
    result = brood("run", *THREE_RANKS, *options, "cat", input="text\n")
    assert result.lines == [f"{rank}: text" for rank in readers]


def test_all_ranks_get_exact_bytes_though_one_leaves_early(brood):
    noise = random.Random(3).randbytes(8_000_001)
    Path("noise").write_bytes(noise)
    script = sh(by_rank("md5sum", "head -c 1 >/dev/null", "md5sum", "exec <&-", "md5sum"))
    with open("noise") as file:
        result = brood("run", "-H", "node1:2,node2:2,node3", "--stdin", "all", *script, stdin=file)
    assert result.lines == [hashlib.md5(noise).hexdigest() + "  -"] * 3


def test_a_gigabyte_goes_there_and_back_past_a_stalled_reader(brood):
    noise, blocks = random.Random(4).randbytes(2_000_000), 1000

    def block(number):
        return noise[number * 997 :][:1_000_000]

    def feed():
        with job.popen.stdin as pipe:
            for number in range(blocks):
                pipe.write(block(number))

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    job = brood.over_ssh().start("run", "-H", "node2", "cat", **pipes)
    threading.Thread(target=feed, daemon=True).start()
    wait_for_standstill(brood.cluster, "cat", 1)
    with job.popen.stdout as pipe:
        for number in range(blocks):
            assert pipe.read(1_000_000) == block(number) or pytest.fail(f"block {number} differs")
            if number == blocks - 100:
                assert_small(brood)
        assert pipe.read() == b""
    job.wait()


def test_a_job_ends_though_its_input_does_not(brood):
    with open("/dev/zero") as endless:
        assert brood("run", "-H", "node2", "head", "-c", 3, stdin=endless).out == "\0\0\0"
    job = brood.start("run", "-H", "node2", "true", stdin=subprocess.PIPE)
    with job.popen.stdin:
        job.wait()


def test_with_none_the_input_is_left_for_the_caller(brood):
    Path("list").write_text("one\ntwo\n")
    with open("list") as file:
        brood("run", "-n", 1, "--stdin", "none", "cat", stdin=file)
        assert file.read() == "one\ntwo\n"


def test_input_waits_for_a_queued_job_on_another_host(start_dvm):
    dvm = start_dvm("-H", "node[1-3]")
    dvm("submit", *sh(until("go")))
    job = dvm.on("node2").start("run", "-H", "node3", "cat", input="kept")
    dvm.wait_for_job(2, "queued")
    Path("go").touch()
    assert job.wait().out == "kept"


def test_a_child_reads_nothing(brood):
    script = sh(spawn("cat", "touch done"), until("done"), "cat")
    assert brood("run", "-l", "-n", 1, *script, input="text\n").out == "0: text\n"


def test_a_rank_that_the_job_lacks_is_refused(brood):
    result = brood("run", "-H", "node1:2", "--stdin", 2, "touch", "ran", status=2)
    assert "rank 2" in result.messages[0]
    assert not Path("ran").exists()


@pytest.mark.parametrize(("source", "cause"), [("</", "Is a directory"), ("0>out", "Bad file")])
def test_input_that_cannot_be_read_is_a_failure(brood, source, cause):
    line = f'"$0" run -H node2 wc -c {source}'
    result = brood.cluster["node1"].run("sh", "-c", line, brood.path, status=125)
    assert f"cannot read standard input: {cause}" in result.message
    assert result.out == ""


@pytest.mark.parametrize("source", ["{} <list", "cat list | {}"], ids=["file", "pipe"])
@pytest.mark.parametrize(
    ("rank", "expected"), [("echo $x", "a\nb\nc\nd\n"), ("read y; echo $x$y", "ab\ncd\n")]
)
def test_a_job_in_a_loop_takes_only_the_input_that_it_reads(brood, source, rank, expected):
    Path("list").write_text("a\nb\nc\nd\n")
    loop = f"while read x; do x=$x {brood.path} run -H node2 sh -c '{rank}'; done"
    assert brood.cluster["node1"].run("sh", "-c", source.format(loop)).out == expected


def test_a_rank_that_enlarges_its_pipe_gets_all_its_input(brood):
    rank = """import fcntl, select, sys, time
select.select([0], [], [])
fcntl.fcntl(0, 1031, 1 << 20)  # F_SETPIPE_SZ
time.sleep(0.2)
print(len(sys.stdin.read()))"""
    assert brood("run", "-n", 1, "python3", "-c", rank, input="x" * 50000).out == "50000\n"
