"""batch."""

import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from support import wait_until
from support.scripts import sh, spawn, until
from support.streams import Screen, assert_small, count_lines, wait_for_standstill

LINES = "echo one\n# a comment\n\n-n 2 -x WORD=two printenv WORD\n-H node3 hostname\n"
HOSTS = ("-H", "node2:2,node3")


def line(*commands):
    return shlex.join(sh(*commands)) + "\n"


@pytest.mark.parametrize("source", ["jobs", "-", "/dev/stdin"])
def test_each_line_of_a_file_or_pipe_is_a_job(brood, source):
    Path("jobs").write_text(LINES)
    result = brood("batch", *HOSTS, source, input=LINES)
    assert (result.lines, result.err) == (["node3", "one", "two", "two"], "")


def test_a_batch_uses_a_dvm_only_if_given_one(brood, start_dvm):
    dvm = start_dvm(*HOSTS)
    brood("batch", "-", input="true")
    assert dvm.json("ps", "--all") == []
    result = dvm.on("node3")("batch", "-l", "-", input=LINES)
    assert result.lines == ["1.0: one", "2.0: two", "2.1: two", "3.0: node3"]
    assert len(dvm.json("ps", "--all")) == 3


def test_jobs_queue_for_slots_in_a_private_dvm(brood):
    job = line("echo 1 >>log", "sleep 0.005", "echo -1 >>log")
    brood("batch", *HOSTS, "-", input=(job + "-n 2 " + job) * 50)
    changes = [int(word) for word in Path("log").read_text().split()]
    assert len(changes) == 300
    assert max(sum(changes[:end]) for end in range(301)) <= 3


def test_the_summary_names_the_lines_that_failed(brood):
    failing = [line("exit 3"), "missing\n", "--timeout 0.1 sleep 100\n", "-H node5 true\n"]
    Path("jobs").write_text("true\n\n" + "".join(failing) + line(spawn("exit 4")) + "echo last")
    result = brood("batch", *HOSTS, "jobs", status=3)
    assert result.out == "last\n"
    assert result.messages[-6:-1] == [
        "brood: 5 of 7 jobs failed:",
        "brood: jobs: line 3: status 3: sh -c 'exit 3'",
        "brood: jobs: line 4: status 127: missing",
        "brood: jobs: line 5: status 124: --timeout 0.1 sleep 100",
        "brood: jobs: line 6: status 2: -H node5 true",
    ]
    assert result.messages[-1].startswith("brood: jobs: line 7: status 4: ")


def test_an_empty_batch_succeeds(brood):
    assert brood("batch", "-", input="# nothing\n").out == ""


def test_jobs_read_no_input_and_can_have_a_file_each(brood):
    Path("jobs").write_text("cat\necho two\n")
    brood("batch", "--output-file", "out.%j", "jobs", input="not for them")
    assert [Path(f"out.{job}").read_text() for job in (1, 2)] == ["", "two\n"]


def test_a_terminal_gets_a_progress_bar_that_leaves_no_trace(brood):
    screen = Screen()
    Path("jobs").write_text("true\nfalse\n" + line(until("go"), "echo last"))
    job = brood.start("batch", *HOSTS, "jobs", stdout=screen.fd, stderr=screen.fd)
    screen.wait_for("] 2/3, 1 failed")
    Path("go").touch()
    job.wait(status=1)
    left = [row.rsplit(b"\r\033[K")[-1] for row in screen.close().split(b"\n")]
    assert left[1:] == [
        b"last",
        b"brood: 1 of 3 jobs failed:",
        b"brood: jobs: line 2: status 1: false",
        b"",
    ]


@pytest.mark.parametrize("private", [True, False])
def test_an_interrupt_ends_running_jobs_and_starts_no_more(brood, start_dvm, private):
    runner, hosts = (brood, HOSTS) if private else (start_dvm(*HOSTS), ())
    lines = "true\n" + line("echo up", "exec sleep 100") * 3 + "touch ran\n" * 100
    job = runner.start("batch", *hosts, "-", input=lines)
    job.wait_for("up", 3)
    job.signal(signal.SIGINT)
    assert job.wait(status=130).messages[-1] == "brood: interrupted: 1 of 104 jobs succeeded"
    assert not Path("ran").exists()
    assert private or runner.json("ps") == []


def test_a_closed_stdout_ends_a_batch_quietly(brood):
    job = brood.start("batch", *HOSTS, "-", input="yes\n" * 100, stdout=subprocess.PIPE)
    with job.popen.stdout as pipe:
        assert pipe.readline() == b"y\n"
    assert job.wait(status=141).err == ""


def test_a_stalled_reader_holds_a_wide_batch_up(brood, program):
    writer = program("write_lines")
    lines = line(until("go"), f"exec {writer} 2000 1000") * 64
    job = brood.start("batch", "-H", "node[1-2]:32", "-", input=lines, stdout=subprocess.PIPE)
    wait_until(lambda: brood("ps", status=None).out.count("running") == 64, "all jobs to run")
    Path("go").touch()
    wait_for_standstill(brood.cluster, writer, 32)
    assert_small(brood)
    with job.popen.stdout as pipe:
        assert list(count_lines(pipe, 1000).values()) == [2000] * 64
    job.wait()
