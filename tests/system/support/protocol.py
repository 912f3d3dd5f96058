"""What the brood under test speaks."""

import functools
import subprocess

from .settings import BUILD


@functools.cache
def protocol_version():
    """The number in the greeting of its daemon."""
    daemon = [BUILD / "bin/brood", "daemon"]
    greeting = subprocess.run(daemon, input="", capture_output=True, text=True).stdout
    return int(greeting.split()[0].rpartition("-")[2])
