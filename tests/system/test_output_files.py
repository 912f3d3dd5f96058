"""Output files that are shared, and output whose reader has logged out."""

import os
import subprocess
from pathlib import Path

import pytest

from support import wait_until
from support.scripts import by_rank, sh, until


def lines_of(name):
    return sorted(Path(name).read_text().splitlines())


@pytest.mark.parametrize("slots", [1, 4])
def test_jobs_that_are_submitted_with_one_file_share_it(start_dvm, slots):
    dvm = start_dvm("-H", f"node2:{slots}")
    Path("all.log").write_text("stale\n")
    for job in "abcd":
        dvm("submit", "-n", 1, "--output-file", "all.log", "seq", "-f", f"{job}%g", 3)
    dvm("wait", 1, 2, 3, 4)
    assert lines_of("all.log") == [f"{job}{line}" for job in "abcd" for line in (1, 2, 3)]


def test_a_file_is_replaced_once_its_job_has_been_waited_for(start_dvm):
    dvm = start_dvm("-H", "node2")
    for job in (1, 2):
        dvm("submit", "--output-file", "out", "echo", job)
        dvm("wait", job)
        assert lines_of("out") == [str(job)]


def test_commands_that_run_at_once_share_a_file(brood):
    run = ("run", "-n", 1, "--output-file", "all.log")
    first = brood.start(*run, *sh("echo first", until("go"), "echo third"))
    wait_until(lambda: Path("all.log").exists() and lines_of("all.log"), "the first line")
    brood.on("node2")(*run, "echo", "second")
    Path("go").touch()
    first.wait()
    assert lines_of("all.log") == ["first", "second", "third"]


@pytest.mark.parametrize(
    "how", ["/dev/stdout >>log", "/dev/stderr 2>>log", "/dev/fd/5 5>>log", "log >>log"]
)
def test_a_file_that_the_shell_has_opened_is_not_emptied(brood, how):
    Path("log").write_text("earlier\n")
    brood.cluster["node1"].run(
        "sh", "-c", f"{brood.path} run -H node2 --output-file {how} echo new"
    )
    assert Path("log").read_text() == "earlier\nnew\n"


def test_submit_refuses_a_descriptor_of_its_own(start_dvm):
    result = start_dvm("-H", "node1")("submit", "--output-file", "/dev/stdout", "true", status=2)
    assert "/dev/stdout" in result.message


def test_files_get_the_umask_of_each_submit(start_dvm):
    dvm = start_dvm("-H", "node1:2")
    for name, umask in (("private", 0o077), ("shared", 0o002)):
        dvm("submit", "-n", 1, "--output-file", name, "true", umask=umask)
    dvm("wait", 1, 2)
    assert [Path(name).stat().st_mode & 0o777 for name in ("private", "shared")] == [0o600, 0o664]


@pytest.mark.parametrize("opener", [os.openpty, os.pipe], ids=["terminal", "ssh"])
def test_a_job_outlives_the_login_that_had_its_stderr(brood, opener):
    reader, writer = opener()
    rank = sh("echo up", until("go"), "echo warning >&2", "sleep 0.2", "echo done")
    stdin = writer if opener is os.openpty else subprocess.DEVNULL
    job = brood.start("run", "-H", "node2", *rank, stdin=stdin, stderr=writer)
    job.wait_for("up")
    os.close(reader)
    os.close(writer)
    Path("go").touch()
    assert job.wait().out == "up\ndone\n"


def test_the_end_of_a_full_buffer_is_no_prompt(brood):
    rows = "".join(f"{number},a,b\n" for number in range(1000))
    Path("rows").write_text(rows)
    writer = (
        f"dd if=rows bs=7003 count=1 status=none; touch half; {until('go')}; tail -c +7004 rows"
    )
    job = brood.start(
        "run",
        "-H",
        "node1,node2",
        *sh(by_rank(writer, until("half") + "; sleep 0.3; echo B")),
        stdin=subprocess.PIPE,
    )
    job.wait_for("B\n")
    Path("go").touch()
    assert job.wait().lines == sorted([*rows.splitlines(), "B"])


@pytest.mark.parametrize(("ranks", "waits"), [(2, "read answer"), (1, until("seen"))])
def test_a_prompt_at_the_end_of_a_large_write_shows(brood, ranks, waits):
    Path("menu").write_text("an item\n" * 1000 + "which? ")
    rank = sh(by_rank(f"cat menu; {waits}"))
    job = brood.start("run", "-H", f"node2:{ranks}", *rank, stdin=subprocess.PIPE)
    job.wait_for("which? ")
    Path("seen").touch()
    with job.popen.stdin as keyboard:
        keyboard.write(b"1\n")
    job.wait()
