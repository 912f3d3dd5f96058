"""The test cluster as seen from inside (tests/cluster/with-cluster). pytest runs on node1."""

import contextlib
import os
import shutil
import signal
import time
from pathlib import Path

from .process import Process, Runner, wait_until
from .settings import CLUSTER

_OWN_FOLDERS = ("dev/shm", "run/tmp", "tmp")
_AS_STRANGER = ("setpriv", "--reuid=4242", "--regid=4242", "--clear-groups")
_NFT_TABLE = """table inet test {
    chain input { type filter hook input priority 0; iif lo accept; %s; }
    chain output { type filter hook output priority 0; oif lo accept; %s; }
}"""


def _all_processes():
    """{pid: (network namespace, command line)} of all that lives in the cluster."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            words = (folder / "cmdline").read_bytes().replace(b"\0", b" ").decode(errors="replace")
            found[int(folder.name)] = os.readlink(folder / "ns/net"), words.strip()
    return found


def _kill_all(processes):
    """Kills what processes() gives until it gives nothing. All stop first, so that none reacts."""

    def attempt():
        victims = processes()
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in victims:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)
        return not victims

    wait_until(attempt, "killed processes to end")


class Host(Runner):
    """One host. All hosts share process ids, so os.kill() and /proc reach any process."""

    def __init__(self, cluster, name):
        self.name = name
        self._cluster = cluster
        self._proc = Path("/proc", (CLUSTER / "pids" / name).read_text().strip())
        self._network = os.readlink(self._proc / "ns/net")
        self._firewalled = False

    def start(self, *words, env=None, stranger=False, **options):
        """Starts a command here, in the test's folder, and returns its Process.

        `env` is laid over `cluster.env`; None removes a variable. A `stranger` is another user.
        """
        merged = self._cluster.env | (env or {})
        environment = {name: str(value) for name, value in merged.items() if value is not None}
        enter = () if self.name == "node1" else (CLUSTER / "bin/enter-node", self.name)
        user = _AS_STRANGER if stranger else ()
        return Process([*enter, *user, *words], env=environment, **options)

    def path(self, name):
        """A file as this host sees it: node2.path("/dev/shm").iterdir()"""
        return self._proc / "root" / str(name).lstrip("/")

    def processes(self):
        """{pid: command line} of what the test has running here."""
        return self._cluster.processes(self._network)

    def files(self):
        """What stands in this host's own /dev/shm, $TMPDIR and /tmp."""
        return {path for folder in _OWN_FOLDERS for path in self.path(folder).iterdir()}

    def firewall(self, incoming="accept", outgoing="accept"):
        """Filters all but loopback with nftables rules, until heal() or the end of the test.

        node2.firewall(incoming="ct state established accept; tcp dport 22 accept; drop")
        """
        self.run("nft", "-f", "-", input="flush ruleset\n" + _NFT_TABLE % (incoming, outgoing))
        self._firewalled = True

    def cut_off(self):
        """Drops every packet silently. Only links over the network notice: on-node's are pipes."""
        self.firewall("drop", "drop")

    def heal(self):
        if self._firewalled:
            self.run("nft", "flush", "ruleset")
        self._firewalled = False

    def crash(self):
        """Kills all that the test runs here and drops its files, like a reboot. Peers see their
        connections close, unless cut_off() came first."""
        _kill_all(self.processes)
        self.remove_files()

    def new_files(self):
        return sorted(self.files() - self._cluster.permanent_files)

    def remove_files(self):
        for path in self.new_files():
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()


class Cluster:
    """The hosts, as cluster["node2"] or by iteration, and all that a test leaves on them."""

    def __init__(self):
        self._hosts = {p.name: Host(self, p.name) for p in sorted((CLUSTER / "pids").iterdir())}
        self.keep_what_exists()
        self.reset()

    def __getitem__(self, name):
        return self._hosts[name]

    def __iter__(self):
        return iter(self._hosts.values())

    def keep_what_exists(self):
        """Makes today's processes and files part of the cluster, not of a test."""
        self._permanent_processes = set(_all_processes())
        self.permanent_files = {path for host in self for path in host.files()}

    def processes(self, network=None):
        """{pid: command line} of what the test has running, on any host."""
        return {
            pid: words
            for pid, (its_network, words) in _all_processes().items()
            if pid not in self._permanent_processes and network in (None, its_network)
        }

    def leftovers(self):
        processes = [f"process {pid}: {words}" for pid, words in self.processes().items()]
        files = [
            f"{host.name}:/{path.relative_to(host.path('/'))}"
            for host in self
            for path in host.new_files()
            if not path.match("shm/open_mpi.0*")  # see docs/mpi-libraries.md
        ]
        return processes + files

    def assert_clean(self, timeout=10):
        """Fails if a process or a host's own file outlasts `timeout`. It follows every test."""
        __tracebackhide__ = True
        end = time.monotonic() + timeout
        while (left := self.leftovers()) and time.monotonic() < end:
            time.sleep(0.01)
        assert not left, "left behind:\n" + "\n".join(left)

    def take_sanitizer_reports(self):
        reports = list((CLUSTER / "sanitizer").iterdir())
        text = "".join(report.read_text(errors="replace") for report in reports)
        for report in reports:
            report.unlink()
        return text

    def reset(self):
        """Undoes whatever a test did. `env` becomes a login's, with on-node as the remote shell."""
        login = (CLUSTER / "environment").read_text().split()
        self.env = dict(word.split("=", 1) for word in login) | {"BROOD_RSH": "on-node"}
        _kill_all(self.processes)
        for host in self:
            host.heal()
            host.remove_files()
