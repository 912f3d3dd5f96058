"""Names of jobs, --after, and commands on all jobs."""

import random
import signal
from pathlib import Path

import pytest

from support import wait_until
from support.scripts import sh, spawn, until


@pytest.fixture
def dvm(start_dvm):
    return start_dvm("-H", "node[1-2]:2")


def submit(dvm, *words):
    return int(dvm("submit", "-n", 1, *words).out)


def job(dvm, number):
    return next(job for job in dvm.json("ps", "--all") if job["job"] == number)


@pytest.mark.parametrize("name", ["mesh", "lr0.01", 'größe "1" $x'])
def test_every_command_takes_a_name_on_any_host(dvm, name):
    submit(dvm, "true")
    submit(dvm, "--name", name, *sh("echo up", "exec sleep 100"))
    other = dvm.on("node2")
    attached = other.start("attach", name)
    attached.wait_for("up")
    assert [job["name"] for job in other.json("ps")] == [name]
    assert f"2 {name}" in other("ps").out
    assert [rank["job"] for rank in other.json("ps", "--ranks", name)] == [2]
    assert "sleep" in other("stacks", name).out
    other("kill", "-s", "CONT", f"{name}.0")
    other("kill", name)
    other("wait", name, status=143)
    assert '"job":2,"event":"ended"' in other("events", name).out
    attached.wait(status=143)


def test_a_name_goes_to_a_new_job_only_when_the_old_one_has_ended(dvm):
    submit(dvm, "--name", "step", *sh(until("go"), "exit 3"))
    refused = dvm("submit", "--name", "step", "true", status=2)
    assert refused.messages == ["brood: job 1 has the name step, and has not ended"]
    Path("go").touch()
    dvm("wait", "step", status=3)
    assert submit(dvm, "--name", "step", "true") == 2
    dvm("wait", "step")


@pytest.mark.parametrize("name", ["12", "1.5", "", "-x", "a,b", "a@1", "a\nb", "x" * 201])
def test_a_name_that_could_be_mistaken_is_refused(brood, name):
    assert "is no name for a job" in brood("submit", "--name", name, "true", status=2).err


@pytest.mark.parametrize(
    ("after", "message"),
    [
        ("2", "there is no job 2"),
        ("1,mesh", "no job has the name or namespace 'mesh'"),
        ("1,", "a list of jobs"),
    ],
)
def test_an_unknown_dependency_is_refused(dvm, after, message):
    submit(dvm, "true")
    assert message in dvm("submit", "--after", after, "true", status=2).err
    assert submit(dvm, "true") == 2


def test_a_job_waits_for_whole_families_and_holds_up_no_other(dvm):
    submit(dvm, "--name", "mesh", *sh(spawn(f"{until('go')}; touch mesh")))
    submit(dvm, "--name", "table", *sh(until("go"), "touch table"))
    dvm.on("node2")("submit", "--after", "1,table", "--name", "solve", "cat", "mesh", "table")
    waiting = next(job for job in dvm.json("ps") if job["name"] == "solve")
    assert waiting["state"] == "queued"
    assert waiting["waiting"].startswith("it waits for jobs 1")
    dvm("run", "-n", 1, "true")
    Path("go").touch()
    dvm("wait", "solve")


def test_a_failure_fails_the_jobs_behind_it_whenever_they_were_submitted(dvm):
    submit(dvm, *sh(until("go"), "exit 3"))
    submit(dvm, "--after", 1, "touch", "ran")
    submit(dvm, "--after", 2, "touch", "ran")
    Path("go").touch()
    assert dvm("wait", 2, status=1).messages == [
        "brood: job 2 does not run, since job 1 has failed with status 3"
    ]
    dvm("wait", 3, status=1)
    dvm("wait", submit(dvm, "--after", 1, "touch", "ran"), status=1)
    assert "job 1 has failed" in Path("brood-test-4.out").read_text()
    assert not Path("ran").exists()


def test_a_job_that_is_killed_while_it_waits_never_runs(dvm):
    submit(dvm, *sh(until("go")))
    submit(dvm, "--after", 1, "touch", "ran")
    submit(dvm, "--after", 2, "touch", "ran")
    dvm("kill", 2)
    dvm("wait", 3, status=1)
    Path("go").touch()
    assert dvm("wait", "--all", status=143).messages == ["brood: 2 of 3 jobs failed: 2-3"]
    assert not Path("ran").exists()


def test_a_random_graph_runs_in_order_and_only_behind_successes(dvm):
    chance = random.Random(5)
    submit(dvm, *sh(until("go"), "echo 1 >>order"))
    after, succeeds, runs = {1: []}, {1: True}, {1}
    for number in range(2, 61):
        after[number] = chance.choices(range(1, number), k=chance.randint(1, 3))
        status = int(chance.random() < 0.1)
        if all(succeeds[other] for other in after[number]):
            runs.add(number)
        succeeds[number] = number in runs and not status
        options = [word for other in after[number] for word in ("--after", other)]
        submit(dvm, *options, *sh(f"echo {number} >>order", f"exit {status}"))
        if number == 30:
            Path("go").touch()
    dvm("wait", "--all", status=1)
    order = [int(word) for word in Path("order").read_text().split()]
    assert sorted(order) == sorted(runs)
    assert 10 < len(runs) < 60
    assert all(order.index(other) < order.index(one) for one in order for other in after[one])
    assert {job["job"]: job["status"] == 0 for job in dvm.json("ps", "--all")} == succeeds


def test_wait_all_covers_jobs_that_come_meanwhile(dvm):
    dvm("wait", "--all")
    submit(dvm, *sh(until("go")))
    waiter = dvm.on("node2").start("wait", "--all")
    submit(dvm, "--after", 1, *sh("sleep 0.2", "echo last"))
    Path("go").touch()
    waiter.wait()
    assert Path("brood-test-2.out").read_text() == "last\n"


def test_wait_all_remembers_a_failure_that_ps_has_forgotten(dvm):
    dvm("run", "-n", 1, *sh("exit 7"), status=7)
    dvm("batch", "-", input="true\n" * 4100)
    assert dvm.json("ps", "--all")[0]["job"] > 1
    assert dvm("wait", "--all", status=7).messages == ["brood: 1 of 4101 jobs failed: 1"]


def test_with_new_each_round_has_its_own_status(dvm):
    for code in (7, 0, 9, 0):
        number = submit(dvm, *sh(f"exit {code}"))
        said = dvm("wait", "--all", "--new", status=code).messages
        assert said == (
            [f"brood: 1 of {number} job{'s' * (number > 1)} failed: {number}"] if code else []
        )
    assert "failed: 1,3; with --new" in dvm("wait", "--all", status=7).message
    assert "only with --all" in dvm("wait", "--new", 1, status=2).message


def test_a_plain_wait_all_hides_no_failure_from_new(dvm):
    submit(dvm, "false")
    assert "--new" not in dvm("wait", "--all", status=1).message
    assert "--new" in dvm("wait", "--all", status=1).message
    dvm("wait", "--all", "--new", status=1)


def test_a_job_that_waits_for_new_failures_does_not_hide_its_own(dvm, brood):
    submit(dvm, *sh(f"{brood.path} wait --all --new --dvm test", "exit 7"))
    dvm("wait", "--all", "--new", status=7)


def test_a_job_can_wait_for_all_others(dvm, brood):
    inner = f"{brood.path} submit --dvm test -n 1 sh -c 'sleep 0.2; touch done'"
    script = sh(inner, f"{brood.path} wait --all --dvm test", "ls done")
    assert dvm("run", "-n", 1, *script).lines == ["2", "done"]


def test_wait_all_outside_waits_for_a_job_that_has_waited_for_all(dvm, brood):
    submit(dvm, *sh(until("go"), f"{brood.path} wait --all --dvm test", "sleep 0.2", "exit 7"))
    waiter = dvm.start("wait", "--all")
    dvm("run", "-n", 1, "touch", "go")
    waiter.wait(status=7)


def test_a_file_is_replaced_after_wait_all(dvm):
    for word in ("old", "new"):
        submit(dvm, "--output-file", "out", "echo", word)
        dvm("wait", "--all")
    assert Path("out").read_text() == "new\n"


def test_an_interrupted_wait_all_harms_no_job(dvm):
    submit(dvm, *sh(until("go")))
    waiter = dvm.start("wait", "--all")
    dvm.wait_for_job(1, "running")
    waiter.signal(signal.SIGKILL)
    waiter.wait(status=None)
    Path("go").touch()
    dvm("wait", "--all")


def test_kill_all_ends_what_runs_and_starts_nothing(dvm):
    dvm("submit", *sh("touch up.$BROOD_RANK", "exec sleep 100"))
    submit(dvm, "touch", "ran")
    submit(dvm, "--after", 1, "touch", "ran")
    wait_until(lambda: len(list(Path().glob("up.*"))) == 4, "the ranks")
    dvm.on("node2")("kill", "--all")
    assert dvm("wait", "--all", status=143).messages == ["brood: 3 of 3 jobs failed: 1-3"]
    assert not Path("ran").exists()
    assert job(dvm, 3)["status"] == 143
    dvm("run", "true")


@pytest.mark.parametrize("command", ["kill --all", "stop --force"])
def test_ending_all_jobs_interrupts_a_batch(dvm, command):
    line = "sh -c 'trap \"exit 0\" TERM; touch up.$BROOD_LINE; sleep 100 & wait'\n"
    Path("jobs").write_text(line * 1000)
    batch = dvm.start("batch", "jobs")
    wait_until(lambda: len(list(Path().glob("up.*"))) == 4, "the first lines")
    dvm(*command.split())
    assert "brood: jobs: not finished: lines 1-1000" in batch.wait(status=143).messages
    assert len(list(Path().glob("up.*"))) == 4


def test_run_points_to_submit_for_these_options(brood):
    refused = brood("run", "--after", 1, "true", status=2)
    assert "--after is an option of brood submit, but not of brood run" in refused.err


@pytest.mark.parametrize("command", ["wait", "kill"])
def test_all_takes_no_job(brood, command):
    assert "unexpected argument '3'" in brood(command, "--all", 3, status=2).err
