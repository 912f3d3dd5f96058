"""A script with CRLF line ends whose interpreter, env, does start."""

import signal
from pathlib import Path

import pytest

from support.settings import REPOSITORY

CRLF = "#!/usr/bin/env sh\r\ntrue\r\n"


def write_script(text):
    Path("sub").mkdir()
    Path("sub/s").write_text(text)
    Path("sub/s").chmod(0o755)


@pytest.mark.parametrize(
    "words", ["sub/s", "--wdir sub ./s", "--wdir sub s", "--path sub s", "-x PATH=/bin:sub s"]
)
def test_the_one_message_names_the_cause(brood, words):
    write_script(CRLF)
    message = brood("run", "-H", "node2:3,node3:3", *words.split(), status=127).message
    assert "exited with status 127: " in message
    assert message.endswith("/s has CRLF line ends; convert it with dos2unix")


def test_another_127_gets_no_hint(brood):
    write_script("#!/usr/bin/env sh\nexit 127\n\r\n")
    assert brood("run", "-n", 2, "sub/s", status=127).message.endswith("exited with status 127")


def test_a_script_that_stalls_does_not_keep_its_job(start_dvm, cluster):
    dvm = start_dvm("-H", "node1:1")
    mount = cluster["node1"].start(REPOSITORY / "tests/programs/stalled-mount", "slow")
    mount.wait_for("mounted")
    write_script("#!/bin/sh\nln -sf ../slow/stalled sub/s; exit 127\n")
    assert dvm("run", "sub/s", status=127).message.endswith("exited with status 127")
    mount.wait_for("stalled")
    Path("resume").touch()
    dvm("run", "true")
    mount.signal(signal.SIGTERM)
    mount.wait()
