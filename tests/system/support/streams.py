"""For tests of output: checking what write_lines.c wrote, stalled readers, and screens."""

import contextlib
import fcntl
import os
import re
import struct
import termios
import threading
import time
from collections import Counter
from pathlib import Path

from .process import wait_until

MEMORY_LIMIT_KB = 32_000_000 // 1024


def count_lines(lines, length):
    """{"JOB.RANK": count} of lines of write_lines.c. Fails unless all are whole and in order."""
    counts = Counter()
    for line in lines:
        source = line[: line.find(b" ")].decode()
        letter = bytes([ord("a") + int(source.split(".")[1]) % 26])
        whole = f"{source} {counts[source]} ".encode().ljust(length - 1, letter) + b"\n"
        if line != whole:
            raise AssertionError(f"after {counts}: {len(line)} bytes, {line[:60]}..{line[-60:]}")
        counts[source] += 1
    return counts


def _proc_text(pid, name):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/{name}").read_text()
    return ""


def wait_for_standstill(cluster, program, count):
    """Returns once at least `count` processes of the program exist, and none writes any more."""

    def written():
        pids = [pid for pid, words in cluster.processes().items() if words.startswith(str(program))]
        return [re.findall(r"wchar: \d+", _proc_text(pid, "io")) for pid in pids]

    def stands_still():
        before = written()
        time.sleep(0.3)
        return len(before) >= count and before == written()

    wait_until(stands_still, f"{count} x {program} to be held up")


def assert_small(brood):
    """Fails if a process of brood has ever had 32 MB. A sanitizer needs more by itself."""
    peaks = {}
    for pid, words in brood.cluster.processes().items():
        if words.startswith(str(brood.path)) and "/libasan" not in _proc_text(pid, "maps"):
            for size in re.findall(r"VmHWM:\s*(\d+)", _proc_text(pid, "status")):
                peaks[pid, words[:80]] = int(size)
    assert max(peaks.values(), default=0) < MEMORY_LIMIT_KB, peaks


class Screen:
    """A terminal for a command's output: brood("run", ..., stdout=screen.fd), then screen.close().

    Newlines pass as they are."""

    def __init__(self, rows=24, columns=80):
        self._master, self.fd = os.openpty()
        modes = termios.tcgetattr(self.fd)
        modes[1] &= ~termios.OPOST
        termios.tcsetattr(self.fd, termios.TCSANOW, modes)
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        self.shown = bytearray()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with contextlib.suppress(OSError):
            while chunk := os.read(self._master, 1 << 16):
                self.shown.extend(chunk)

    def wait_for(self, text):
        wait_until(lambda: text.encode() in self.shown, lambda: f"{text!r} in {self.shown}")

    def close(self):
        """Returns all that was written, once the command has ended."""
        os.close(self.fd)
        self._reader.join()
        os.close(self._master)
        return bytes(self.shown)
