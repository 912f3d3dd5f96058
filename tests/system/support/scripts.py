"""Pieces of shell script for ranks, so that a test decides when each thing happens."""

import shlex

from .settings import REPOSITORY

_PMI_SPAWN = shlex.quote(str(REPOSITORY / "tests/programs/pmi-spawn"))


def sh(*commands):
    """The words of a program that runs these commands in turn."""
    return ("sh", "-c", "; ".join(commands))


def until(name):
    """Waits for a file in the test's folder."""
    return f"until [ -e {name} ]; do sleep 0.02; done"


def by_rank(*scripts):
    """Rank 0 runs the first script, rank 1 the second, and so on."""
    cases = " ".join(f"{rank}) {script};;" for rank, script in enumerate(scripts))
    return f"case $BROOD_RANK in {cases} esac"


def spawn(*commands, count=1, host=""):
    """Spawns a job that runs these commands, and goes on at once."""
    return f"{_PMI_SPAWN} {count} '{host}' {shlex.join(sh(_PMI_SPAWN, *commands))}"
