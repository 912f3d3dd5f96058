"""The brood under test, as a command."""

import json
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

from .cluster import Cluster
from .process import Runner, wait_until


@dataclass(frozen=True)
class Brood(Runner):
    """brood("run", "true") runs to the end; brood.start("run", "cat") returns a Process.

    Both take the keywords of Host.start(), and the first also those of Process.wait().
    """

    path: Path
    cluster: Cluster = field(repr=False)
    host: str = "node1"
    options: dict = field(default_factory=dict)
    env: dict = field(default_factory=dict)

    __call__ = Runner.run

    def start(self, *words, env=None, **options):
        host = self.cluster[self.host]
        return host.start(self.path, *words, env=self.env | (env or {}), **self.options | options)

    def on(self, host):
        """The same command, typed on another host."""
        return replace(self, host=host)

    def with_env(self, **variables):
        return replace(self, env=self.env | variables)

    def over_ssh(self):
        """The same command, starting its daemons through the real ssh and not through on-node."""
        return self.with_env(BROOD_RSH=None)

    def copied_to(self, prefix):
        """The same command, from an installation of its own."""
        for part in ("bin", "libexec"):
            shutil.copytree(self.path.parents[1] / part, prefix / part)
        return replace(self, path=prefix / "bin/brood")

    def json(self, *words):
        """brood.json("ps") is the parsed output of `brood ps --json`."""
        return json.loads(self(*words, "--json").out)

    def wait_for_job(self, number, state="running"):
        """Returns once `ps` shows the job in that state."""

        def reached():
            return (number, state) in [(job["job"], job["state"]) for job in self.json("ps", "-a")]

        wait_until(reached, f"job {number} to be {state}")
