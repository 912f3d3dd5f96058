"""What the tests of faults share: ranks that resist their end, and ways to find processes."""

import contextlib
import os
from pathlib import Path

from .process import wait_until
from .scripts import sh, until

# A rank that ignores the polite signals, with descendants that hide in every usual way.
STUBBORN = (
    "sh",
    "-c",
    """trap '' INT TERM HUP
    setsid sleep 1000 &
    env -i setsid sh -c 'sleep 1000 & exit' </dev/null >/dev/null 2>&1
    echo up
    sleep 1000""",
)


def up_until(marker):
    """A rank that says "up", and "done" once the file exists."""
    return sh("echo up", until(marker), "echo done")


def script(name, text):
    """Writes a shell script into the test's folder, and returns its absolute path."""
    path = Path(name).absolute()
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def _stat(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def state_of(pid):
    return _stat(pid)[0]


def parent_of(pid):
    return int(_stat(pid)[1])


def daemon_on(host):
    """The process id of the host's one daemon, or None. It is a fork of its keeper that leads a
    session."""
    processes = host.processes()
    for pid, words in processes.items():
        with contextlib.suppress(OSError):
            is_brood = os.readlink(f"/proc/{pid}/exe").endswith("/bin/brood")
            if is_brood and os.getsid(pid) == pid and processes.get(parent_of(pid)) == words:
                return pid
    return None


def tls_helper_on(host):
    """The process id of the host's one brood-tls."""
    (pid,) = [pid for pid, words in host.processes().items() if words.endswith("brood-tls")]
    return pid


def pids_of(where, command):
    """The processes of a host or the cluster whose command line begins so."""
    return [pid for pid, words in where.processes().items() if words.startswith(command)]


def host_states(dvm):
    return {host["name"]: host["state"] for host in dvm.json("hosts")}


def direct_links(host):
    """The host's connections to other hosts that are not ssh's."""
    others = "not sport = :22 and not dport = :22 and not dst 127.0.0.1"
    return host.run("ss", "-Htn", "state", "established", others).lines


def move_link(dvm, name):
    """Sends bulk from the host until its link has moved, and returns the port it has called."""

    def attempt():
        dvm("run", "--host", f"{name}:1", "head", "-c", 4 << 20, "/dev/zero")
        return direct_links(dvm.cluster[name])

    return int(wait_until(attempt, "the link to move")[0].rpartition(":")[2])
