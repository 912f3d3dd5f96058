"""Whole lines, prompts, exact bytes and terminals."""

import fcntl
import os
import random
import subprocess
import time
from pathlib import Path

import pytest

from support import wait_until
from support.scripts import by_rank, sh, until
from support.streams import Screen, count_lines

THREE_HOSTS = ("-H", "node[1-3]:2")
TWO_RANKS = ("-H", "node1,node2")


@pytest.mark.parametrize(("count", "length"), [(50_000, 80), (20, 300_000), (4, 1 << 20)])
def test_six_ranks_on_three_hosts_break_no_line(brood, program, count, length):
    result = brood("run", *THREE_HOSTS, program("write_lines"), count, length)
    counts = count_lines(result.stdout.splitlines(keepends=True), length)
    assert counts == {f"1.{rank}": count for rank in range(6)}
    assert not result.stderr


def test_lines_are_whole_where_both_channels_share_a_pipe(brood, program):
    script = f"exec {program('write_lines')} 5000 333 >&$((BROOD_RANK % 2 + 1))"
    result = brood("run", *THREE_HOSTS, *sh(script), stderr=subprocess.STDOUT)
    assert list(count_lines(result.stdout.splitlines(keepends=True), 333).values()) == [5000] * 6


def test_a_prompt_shows_before_it_is_answered(brood):
    script = sh("printf 'name? '", "read name", "echo hello $name")
    job = brood.start("run", "-H", "node2", *script, stdin=subprocess.PIPE)
    job.wait_for("name? ")
    with job.popen.stdin as keyboard:
        keyboard.write(b"world\n")
    assert job.wait().out == "name? hello world\n"


def test_a_progress_bar_shows_while_it_moves(brood):
    bar = "until [ -e seen ]; do printf '\\r##' >&2; sleep 0.005; done"
    job = brood.start("run", "-H", "node2", *sh(bar))
    job.wait_for("\r##", stream="stderr")
    Path("seen").touch()
    assert not job.wait().err.replace("\r##", "")


def test_a_fragment_on_a_block_boundary_waits_for_its_rest(brood):
    block = "head -c 8192 /dev/zero; touch half; " + until("go") + "; echo rest"
    job = brood.start("run", *TWO_RANKS, *sh(by_rank(block, until("half") + "; sleep 0.3; echo B")))
    assert job.wait_for("B\n").out == "B\n"
    Path("go").touch()
    assert job.wait().out == "B\n" + "\0" * 8192 + "rest\n"


def open_line_and_waiter(brood, *options):
    """Rank 0 has shown "A" and ends its line on `go`; rank 1 has just written a line behind it."""
    ranks = by_rank(f"printf A; {until('go')}; echo Z", f"{until('shown')}; echo B; touch said")
    job = brood.start("run", *options, *TWO_RANKS, *sh(ranks))
    job.wait_for("A")
    Path("shown").touch()
    wait_until(Path("said").exists, "rank 1 to write")
    return job


def test_others_wait_behind_an_open_line(brood):
    job = open_line_and_waiter(brood)
    Path("go").touch()
    assert job.wait().out == "AZ\nB\n"


@pytest.mark.parametrize(
    ("options", "expected"), [((), "A\nB\nZ\n"), (("-l",), "0: A\n1: B\n0: Z\n")]
)
def test_an_open_line_is_ended_once_another_rank_has_waited(brood, options, expected):
    job = open_line_and_waiter(brood, *options)
    job.wait_for("B\n")
    Path("go").touch()
    assert job.wait().out == expected


def test_an_open_line_that_keeps_nobody_waiting_stays_open(brood):
    ranks = by_rank("printf A; sleep 1.3; printf Z", "echo B >&2")
    result = brood("run", *TWO_RANKS, *sh(ranks))
    assert (result.out, result.err) == ("AZ", "B\n")


def test_last_fragments_of_two_ranks_do_not_join(brood):
    assert brood("run", *TWO_RANKS, *sh("printf $BROOD_RANK")).out in ("0\n1", "1\n0")


def test_a_flood_behind_an_open_line_is_not_lost(brood, program):
    flood = f"{until('shown')}; {program('write_lines')} 30000 1000; touch go"
    job = brood.start("run", *TWO_RANKS, *sh(by_rank(f"printf A; {until('go')}", flood)))
    job.wait_for("A")
    Path("shown").touch()
    first, *rest = job.wait().stdout.splitlines(keepends=True)
    assert (first, count_lines(rest, 1000)) == (b"A\n", {"1.1": 30000})


@pytest.mark.parametrize("host", ["node1", "node2"])
def test_one_writer_is_exact(brood, host):
    noise = random.Random(1).randbytes(3_000_001)
    out, err = noise + noise.replace(b"\n", b"\r"), b"\0" * 4096
    Path("out").write_bytes(out)
    Path("err").write_bytes(err)
    result = brood("run", "-H", f"{host}:2", *sh(by_rank("cat err >&2; cat out")))
    assert (result.stdout == out, result.stderr) == (True, err)


@pytest.mark.parametrize("words", ["printf 'last words'", "head -c 4096 /dev/zero", "seq 200000"])
def test_last_words_come_before_the_news_of_a_crash(brood, words):
    said = subprocess.check_output(sh(words), text=True).removesuffix("\n")
    script = sh(words, "kill -SEGV $$")
    result = brood("run", "-H", "node2", *script, stderr=subprocess.STDOUT, status=139)
    before, message = result.out.removesuffix("\n").rsplit("\n", 1)
    assert before == said
    assert message.startswith("brood: job 1, rank 0 on node2 was killed by SIGSEGV")


def test_stdout_holds_only_the_bytes_of_the_job(brood):
    options = ("--display-map", "--report-bindings", "-H", "node2")
    assert brood("run", *options, *sh("printf x", "exit 3"), status=3).out == "x"


TERMINALS = "for fd in 0 1 2; do [ -t $fd ] && printf $fd; done; echo ."


def test_ranks_see_no_terminal_in_a_pipeline(brood):
    assert brood("run", *TWO_RANKS, *sh(TERMINALS)).lines == [".", "."]


def test_ranks_see_a_terminal_of_the_same_size(brood):
    screen = Screen(rows=31, columns=97)
    script = sh(TERMINALS, "stty size <&1")
    brood("run", *TWO_RANKS, *script, stdout=screen.fd, stderr=screen.fd)
    assert sorted(screen.close().splitlines()) == [b"12.", b"12.", b"31 97", b"31 97"]


def test_channels_stay_apart_on_a_terminal(brood):
    screen = Screen()
    result = brood("run", "-H", "node2", *sh(TERMINALS, "echo oops >&2"), stdout=screen.fd)
    assert (screen.close(), result.err) == (b"1.\n", "oops\n")


def test_stdio_flushes_by_line_on_a_terminal(brood):
    screen = Screen()
    script = sh(f"(echo early; {until('seen')}) | sed s/e/E/")
    job = brood.start("run", "-H", "node2", *script, stdout=screen.fd)
    screen.wait_for("Early\n")
    Path("seen").touch()
    job.wait()
    assert screen.close() == b"Early\n"


def test_bytes_and_lines_pass_a_terminal_unchanged(brood, program):
    noise = random.Random(2).randbytes(200_000)
    Path("noise").write_bytes(noise)
    screen = Screen()
    brood("run", "-H", "node2", "cat", "noise", stdout=screen.fd)
    assert screen.close() == noise
    screen = Screen()
    brood("run", *THREE_HOSTS, program("write_lines"), 100, 5000, stdout=screen.fd)
    assert list(count_lines(screen.close().splitlines(keepends=True), 5000).values()) == [100] * 6


@pytest.mark.parametrize("dvm", [False, True])
def test_a_closed_stdout_ends_the_job_quietly(brood, start_dvm, dvm):
    runner = start_dvm(*TWO_RANKS) if dvm else brood
    job = runner.start("run", *TWO_RANKS, "yes", stdout=subprocess.PIPE)
    with job.popen.stdout as reader:
        assert reader.readline() == b"y\n"
    assert job.wait(status=141).err == ""


def with_redirection(brood, redirection, *words, status=0):
    shell = ("sh", "-c", f'"$@" {redirection}', "sh", brood.path)
    return brood.cluster["node1"].run(*shell, *words, status=status)


def test_descriptors_that_the_caller_has_closed(brood):
    assert with_redirection(brood, ">&-", "run", "-n", 1, "yes", status=141).err == ""
    assert with_redirection(brood, "<&-", "run", "-n", 1, "cat").out == ""
    chatty = sh("echo warning >&2", "sleep 0.1", "echo done")
    assert with_redirection(brood, "2>&-", "run", "-n", 1, *chatty).out == "done\n"


def test_a_full_stdout_is_an_error(brood):
    result = with_redirection(brood, ">/dev/full", "run", "-n", 1, "echo", status=125)
    assert result.messages == ["brood: cannot write stdout: No space left on device"]


@pytest.mark.parametrize("blocking", [True, False])
def test_flags_of_shared_descriptors_never_change(brood, blocking):
    (stdin, keyboard), (reader, stdout), screen = os.pipe(), os.pipe(), Screen()
    shared = {"stdin": stdin, "stdout": stdout, "stderr": screen.fd}

    def flags():
        return [fcntl.fcntl(fd, fcntl.F_GETFL) for fd in shared.values()]

    for fd in shared.values():
        os.set_blocking(fd, blocking)
    before = flags()
    script = sh("echo up >&2", "head -c 1000000 /dev/zero", "cat")
    job = brood.start("run", "-H", "node2", *script, **shared)
    screen.wait_for("up")
    time.sleep(0.1)
    assert flags() == before
    os.write(keyboard, b"end")
    os.close(keyboard)
    with open(reader, "rb") as output:
        assert output.read(1_000_003).lstrip(b"\0") == b"end"
    job.wait()
    assert flags() == before
    os.close(stdin)
    os.close(stdout)
    screen.close()


def test_several_writers_of_bytes_without_newlines_lose_nothing(brood):
    result = brood("run", *THREE_HOSTS, "head", "-c", 10_000_000, "/dev/zero")
    assert result.stdout.count(0) == 60_000_000
    assert min(map(len, result.stdout.split(b"\n"))) > 0, "a newline was added without need"
