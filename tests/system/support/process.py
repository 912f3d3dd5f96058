"""Commands with a deadline, whose output is collected while they run."""

import contextlib
import os
import shlex
import subprocess
import threading
import time
from dataclasses import dataclass

import pytest

# Only a hang should reach it, also on a busy machine.
DEADLINE = int(os.environ.get("BROOD_TEST_DEADLINE", 60))


def _process_table():
    ps = ["ps", "-eo", "pid,ppid,stat,time,args", "--forest", "--width=200"]
    return subprocess.run(ps, capture_output=True, text=True, errors="replace").stdout


def wait_until(condition, what, timeout=DEADLINE):
    """Returns the first true value of condition(). `what` names it in the failure; it may be a
    function that gives the text.

    wait_until(marker.exists, "the child to start")
    """
    __tracebackhide__ = True
    end = time.monotonic() + timeout
    pause = 0.001
    while not (value := condition()):
        if time.monotonic() > end:
            text = what() if callable(what) else what
            pytest.fail(f"waited {timeout} s for {text}\n{_process_table()}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.02)
    return value


@dataclass(repr=False)
class Result:
    """How a command ended: `status` is negative for a signal, None while it runs."""

    command: list
    status: "int | None"
    stdout: bytes
    stderr: bytes

    @property
    def out(self):
        return self.stdout.decode(errors="replace")

    @property
    def err(self):
        return self.stderr.decode(errors="replace")

    @property
    def lines(self):
        """The lines of stdout, sorted, since ranks write in any order."""
        return sorted(self.out.splitlines())

    @property
    def messages(self):
        """What brood itself said on stderr."""
        return [line for line in self.err.splitlines() if line.startswith("brood: ")]

    @property
    def message(self):
        """The same, where there must be exactly one."""
        assert len(self.messages) == 1, self
        return self.messages[0]

    def __repr__(self):
        return (
            f"{shlex.join(self.command)}\n--- status {self.status}\n"
            f"--- stdout\n{self.out[-4000:]}\n--- stderr\n{self.err[-4000:]}"
        )


def _collect(pipe, into):
    with pipe:
        while chunk := os.read(pipe.fileno(), 1 << 20):
            into.extend(chunk)


def _feed(pipe, data):
    with contextlib.suppress(BrokenPipeError), pipe:
        pipe.write(data.encode() if isinstance(data, str) else data)


class Process:
    """A running command, in a session of its own.

    `input` (text or bytes) is its stdin, else /dev/null. Other keywords go to subprocess.Popen; a
    stream given there is the caller's to handle, as `process.popen.stdout` for example.
    """

    def __init__(self, command, input=None, **popen):
        self.command = [os.fsdecode(w) if isinstance(w, bytes) else str(w) for w in command]
        self._output = {"stdout": bytearray(), "stderr": bytearray()}
        defaults = dict.fromkeys(self._output, subprocess.PIPE)
        defaults["stdin"] = subprocess.DEVNULL if input is None else subprocess.PIPE
        self.popen = subprocess.Popen(
            self.command, **defaults | {"start_new_session": True} | popen
        )
        self.pid = self.popen.pid
        self._threads = []
        for name in self._output.keys() - popen.keys():
            self._in_thread(_collect, getattr(self.popen, name), self._output[name])
        if input is not None:
            self._in_thread(_feed, self.popen.stdin, input)

    def _in_thread(self, function, *args):
        self._threads.append(threading.Thread(target=function, args=args, daemon=True))
        self._threads[-1].start()

    def so_far(self):
        return Result(self.command, self.popen.poll(), *map(bytes, self._output.values()))

    def ended(self):
        """Whether it has exited, and nothing that it started holds its output open."""
        return self.popen.poll() is not None and not any(t.is_alive() for t in self._threads)

    def signal(self, number):
        self.popen.send_signal(number)

    def wait_for(self, text, count=1, stream="stdout", timeout=DEADLINE):
        """Returns the output so far, once `text` has shown `count` times."""
        __tracebackhide__ = True

        def shown():
            return self._output[stream].count(text.encode()) >= count

        wait_until(lambda: self.ended() or shown(), lambda: f"{text!r}: {self.so_far()}", timeout)
        if not shown():
            pytest.fail(f"ended without {count} x {text!r}: {self.so_far()}")
        return self.so_far()

    def wait(self, status=0, timeout=DEADLINE):
        """Returns the Result, and fails unless it has that status. None allows any."""
        __tracebackhide__ = True
        wait_until(self.ended, lambda: f"the end of {self.so_far()}", timeout)
        result = self.so_far()
        if status is not None and result.status != status:
            pytest.fail(f"expected status {status}: {result}")
        return result


class Runner:
    """Gives run() to whatever has start()."""

    def run(self, *words, status=0, timeout=DEADLINE, **options):
        """As start(), followed by Process.wait()."""
        __tracebackhide__ = True
        return self.start(*words, **options).wait(status, timeout)
