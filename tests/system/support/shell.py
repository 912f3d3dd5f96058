"""An interactive bash on a real terminal."""

import contextlib
import fcntl
import os
import pty
import select
import struct
import termios

from .process import wait_until

CTRL_C, CTRL_Z = "\x03", "\x1a"


class Shell:
    def __init__(self, host, brood):
        self._terminal, theirs = pty.openpty()
        self._unread = ""
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        bash = ("bash", "--norc", "--noediting", "+o", "history", "-i")
        env = {"BROOD": brood.path, "PS1": "prompt> "}
        self.process = host.start(
            "setsid", "--ctty", *bash, env=env, start_new_session=False, **streams
        )
        os.close(theirs)
        self.expect("prompt> ")
        self.enter("stty -echo; set -b")
        self.expect("prompt> ")

    def press(self, keys):
        os.write(self._terminal, keys.encode())

    def enter(self, line):
        self.press(line + "\n")

    def _shows(self, text):
        while select.select([self._terminal], [], [], 0)[0]:
            self._unread += os.read(self._terminal, 4096).decode()
        return text in self._unread

    def expect(self, text, count=1):
        """Returns what the terminal has shown before the text."""
        for _ in range(count):
            wait_until(lambda: self._shows(text), lambda: f"{text!r} in {self._unread!r}")
            before, _, self._unread = self._unread.partition(text)
        return before

    def status(self):
        """That of the command in the foreground, once it has ended or stopped."""
        self.expect("prompt> ")
        self.enter("echo $?")
        return int(self.expect("prompt> "))

    def modes(self):
        return termios.tcgetattr(self._terminal)

    def is_raw(self):
        return not self.modes()[3] & termios.ISIG

    def resize(self, rows, columns):
        fcntl.ioctl(self._terminal, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def hang_up(self):
        with contextlib.suppress(OSError):
            os.close(self._terminal)
        self._terminal = -1
        self.process.wait(status=None)
