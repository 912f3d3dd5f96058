"""Exit statuses, what a failed rank does to the others, and signals, for programs without MPI."""

import os
import signal
import time
from pathlib import Path

import pytest

from support import wait_until
from support.faults import STUBBORN, daemon_on, pids_of, script, state_of, up_until

RUN = ("run", "--host", "node1,node2,node3")
FOREVER = 1000


def with_rank_1(its_fate, others="exec sleep 1000"):
    """Rank 1 meets its fate once the others have begun their part."""
    return (
        "sh",
        "-c",
        f"""if [ $BROOD_RANK != 1 ]; then {others}; exit; fi
        until [ -e ready.0 ] && [ -e ready.2 ]; do sleep 0.01; done; {its_fate}""",
    )


READY = "touch ready.$BROOD_RANK"
# A shell runs a trap at once only while it is in `wait`.
IDLE = "while :; do sleep 1000 & wait; done"


@pytest.mark.parametrize(
    ("fate", "status", "cause"),
    [
        ("exit 3", 3, "status 3"),
        ("exit 255", 255, "status 255"),
        ("kill -SEGV $$", 139, "SIGSEGV"),
        ("kill -KILL $$", 137, "SIGKILL"),
        ("kill -40 $$", 168, "signal 40"),
    ],
)
def test_one_message_follows_the_last_words_of_a_failed_rank(brood, fate, status, cause):
    result = brood(*RUN, *with_rank_1(f"printf farewell >&2; {fate}", READY), status=status)
    assert result.err == f"farewell\n{result.message}\n"
    assert result.message.startswith("brood: job 1, rank 1 on node2 ")
    assert cause in result.message


def test_the_first_failure_decides(brood):
    later = f"{READY}; until [ -e go ]; do sleep 0.01; done; exit 9"
    job = brood.start(*RUN, *with_rank_1("exit 3", later))
    job.wait_for("brood: ", stream="stderr")
    Path("go").touch()
    assert "rank 1" in job.wait(status=3).message


@pytest.mark.parametrize(
    ("program", "status", "cause"),
    [
        ("missing", 127, "not found"),
        ("./missing/too", 127, "not found"),
        ("/etc/hosts", 126, "not executable"),
        ("/etc", 126, "not executable"),
    ],
)
def test_a_program_that_starts_nowhere_gets_one_message(brood, program, status, cause):
    result = brood(*RUN, "-n", 90, program, status=status)
    assert f"{program}: {cause}" in result.message and result.out == ""


def test_a_script_with_a_missing_interpreter_is_told_from_a_missing_file(brood):
    script("task", "").write_bytes(b"#!/bin/sh\r\ntrue\r\n")
    assert "interpreter" in brood("run", "-n", 1, "./task", status=127).message


def test_a_missing_folder_is_a_fault_of_the_runtime(brood):
    with_folder = ("--wdir", "/tmp/only-here", "true")
    Path("/tmp/only-here").mkdir()
    message = brood("run", "-H", "node1,node2", *with_folder, status=125).message
    Path("/tmp/only-here").rmdir()
    assert "node2" in message and "/tmp/only-here" in message


def test_the_others_get_time_to_leave_then_term_then_kill(brood):
    note = 'echo "$0 $(date +%s.%N)"'
    others = f"note() {{ {note.replace('$0', '$1')}; }}; trap 'note term' TERM; {READY}; {IDLE}"
    fate = f"{note.replace('$0', 'failed')}; exit 3"
    result = brood(*RUN, "--grace", 0.7, *with_rank_1(fate, others), status=3)
    ended = time.time()
    events, times = zip(*map(str.split, result.lines))
    assert events == ("failed", "term", "term") and "rank 1" in result.message
    # libevent's clock is the kernel's coarse one, which lags by up to a tick for each timer.
    assert min(map(float, times[1:])) >= float(times[0]) + 1.9
    assert ended >= float(times[0]) + 2.6


def test_keep_going_spares_the_others(brood):
    result = brood(
        *RUN, "--keep-going", *with_rank_1("exit 3", f"{READY}; sleep 2.5; echo spared"), status=3
    )
    assert result.lines == ["spared"] * 2 and "rank 1" in result.message


def test_keep_going_starts_the_ranks_after_one_that_is_missing(brood):
    groups = ("-n", 1, "missing", ":", "-n", 2, "echo", "ran")
    assert brood("run", "--keep-going", *groups, status=127).lines == ["ran"] * 2


def test_a_timeout_sends_term_and_is_no_success(brood):
    program = ("sh", "-c", f"trap 'echo term; exit 0' TERM; {IDLE}")
    result = brood(*RUN, "--timeout", 1, *program, status=124)
    assert result.lines == ["term"] * 3
    assert result.message == "brood: job 1 timed out after 1 s"


def test_a_timeout_ends_stubborn_ranks(brood):
    assert (
        "timed out" in brood(*RUN, "--timeout", 0.3, "--grace", 0.1, *STUBBORN, status=124).message
    )


def test_a_job_that_ends_in_time_does_not_wait_for_its_timeout(brood):
    assert brood(*RUN, "--timeout", FOREVER, "true").err == ""


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP"])
def test_a_handler_gets_the_signal_as_sent_and_its_grace_time(brood, name):
    handler = "sleep 0.3; echo saved; exit 7"
    job = brood.start(
        *RUN,
        "--grace",
        FOREVER,
        "sh",
        "-c",
        f"trap '{handler}' {name}; echo up; while :; do sleep 0.05; done",
    )
    job.wait_for("up", count=3)
    job.signal(signal.Signals[f"SIG{name}"])
    result = job.wait(status=7)
    assert result.lines == ["saved"] * 3 + ["up"] * 3 and "status 7" in result.message


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT])
def test_a_rank_without_a_handler_dies_of_the_signal(brood, number):
    job = brood.start(*RUN, "sh", "-c", "echo up; exec sleep 1000")
    job.wait_for("up", count=3)
    job.signal(number)
    assert number.name in job.wait(status=128 + number).message


def test_a_program_behind_a_wrapper_gets_its_grace_time_too(brood):
    inner = script("inner", f"trap 'sleep 0.3; echo saved; exit' TERM; echo up; {IDLE}")
    job = brood.start(*RUN, "--grace", FOREVER, "sh", "-c", f"{inner} & setsid {inner}; true")
    job.wait_for("up", count=6)
    job.signal(signal.SIGTERM)
    job.wait_for("saved", count=6)
    job.signal(signal.SIGINT)
    wait_until(lambda: job.ended() or job.signal(signal.SIGINT), "the job to end")
    job.wait(status=143)


def test_other_signals_are_passed_on_and_end_nothing(brood):
    traps = 'for name in USR1 USR2 ALRM; do trap "echo $name" $name; done'
    job = brood.start(
        *RUN,
        "--grace",
        0,
        "sh",
        "-c",
        f"{traps}; echo up; until [ -e go ]; do sleep 0.02 & wait; done",
    )
    job.wait_for("up", count=3)
    for name in ("USR1", "USR2", "ALRM"):
        job.signal(signal.Signals[f"SIG{name}"])
        job.wait_for(name, count=3)
    Path("go").touch()
    assert job.wait().messages == []


def test_a_second_interrupt_kills_at_once(brood):
    program = ("sh", "-c", "trap 'echo no' INT; echo up; while :; do sleep 0.05; done")
    job = brood.start(*RUN, "--grace", FOREVER, *program)
    job.wait_for("up", count=3)
    job.signal(signal.SIGINT)
    job.wait_for("no", count=3)
    time.sleep(0.1)  # Two within 50 ms count as one.
    job.signal(signal.SIGINT)
    job.wait(status=137)


def test_a_stopped_rank_is_woken_to_take_its_signal(brood):
    program = ("sh", "-c", "trap 'exit 7' TERM; echo $$; kill -STOP $$")
    job = brood.start("run", "-H", "node2", "--grace", FOREVER, *program)
    rank = int(job.wait_for("\n").out)
    wait_until(lambda: state_of(rank) == "T", "the rank to stop")
    job.signal(signal.SIGTERM)
    job.wait(status=7)


def test_a_job_whose_ranks_did_not_all_start_is_no_success(brood):
    program = ("sh", "-c", "trap '' TERM; echo up")
    job = brood.start("run", "-n", 3000, *program)
    job.wait_for("up")
    job.signal(signal.SIGTERM)
    result = job.wait(status=None)
    assert result.status == 143 or len(result.lines) == 3000


def test_nohup_keeps_the_job_through_a_hang_up(brood, cluster):
    job = cluster["node1"].start("nohup", brood.path, *RUN, *up_until("go"))
    job.wait_for("up", count=3)
    os.killpg(job.pid, signal.SIGHUP)
    job.signal(signal.SIGCONT)
    time.sleep(0.2)
    Path("go").touch()
    assert job.wait().lines == ["done"] * 3 + ["up"] * 3


def test_ranks_start_with_no_signal_blocked_or_ignored(brood, cluster):
    masks = ("grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status")
    result = cluster["node1"].run(
        "env", "--ignore-signal", "--block-signal", brood.path, *RUN, *masks
    )
    standard_signals = (1 << 31) - 1
    assert [int(line.split()[1], 16) & standard_signals for line in result.lines] == [0] * 6


def test_a_stop_during_start_up_holds_the_ranks(brood, cluster):
    slow = script("rsh", 'touch dialling; until [ -e go ]; do sleep 0.01; done; exec on-node "$@"')
    job = brood.start("run", "--rsh", slow, "-H", "node2", "sleep", FOREVER)
    wait_until(Path("dialling").exists, "the remote shell")
    wait_until(
        lambda: "signalfd" in cluster["node1"].run("ls", "-l", f"/proc/{job.pid}/fd").out,
        "brood to catch signals",
    )
    job.signal(signal.SIGTSTP)
    wait_until(lambda: state_of(job.pid) == "T", "brood to stop")
    Path("go").touch()
    [rank] = wait_until(lambda: pids_of(cluster["node2"], "sleep"), "the rank")
    wait_until(lambda: state_of(rank) == "T", "the rank to stop")
    job.signal(signal.SIGCONT)
    wait_until(lambda: state_of(rank) != "T", "the rank to go on")
    job.signal(signal.SIGTERM)
    job.wait(status=143)


@pytest.mark.parametrize("host", ["node1", "node2"])
def test_term_to_a_daemon_leaves_its_ranks_their_grace_time(brood, cluster, host):
    program = ("sh", "-c", f"trap 'kill $!; sleep 1.2; echo saved; exit' TERM; echo up; {IDLE}")
    job = brood.start(*RUN, "--grace", FOREVER, *program)
    job.wait_for("up", count=3)
    os.kill(daemon_on(cluster[host]), signal.SIGTERM)
    assert job.wait(status=143 if host == "node1" else 125).lines == ["saved"] * 3 + ["up"] * 3


def test_term_to_a_daemon_reaches_a_job_that_has_kept_going(brood, cluster):
    rank = f"[ $BROOD_RANK = 1 ] || exit 3; trap 'kill $!; echo saved; exit' TERM; echo up; {IDLE}"
    job = brood.start("run", "-H", "node2:2", "--keep-going", "--grace", FOREVER, "sh", "-c", rank)
    job.wait_for("up")
    wait_until(lambda: brood.json("ps")[0]["status"] == 3, "the failure")
    os.kill(daemon_on(cluster["node2"]), signal.SIGTERM)
    assert job.wait(status=3).lines == ["saved", "up"]


def test_the_signals_of_slurm_are_for_the_ranks(brood, slurm):
    rank = script(
        "rank",
        f"""trap 'touch warned.$BROOD_RANK' USR1
        trap 'trap "" TERM; sleep 0.5; touch saved.$BROOD_RANK; exit' TERM
        touch up.$BROOD_RANK; {IDLE}""",
    )
    batch = ("--parsable", "--nodes=3", "--wrap", f"exec {brood.path} run {rank}")
    job = slurm.run("sbatch", *batch).out.strip()

    def await_all(event):
        wait_until(lambda: len(list(Path().glob(f"{event}.*"))) == 3, f"all ranks to be {event}")

    await_all("up")
    slurm.run("scancel", "--full", "--signal=USR1", job)
    await_all("warned")
    slurm.run("scancel", job)
    await_all("saved")
