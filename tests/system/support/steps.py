"""Command lines for tests/programs/mpi_steps.c, and what the MPI test programs print."""

import shlex

# A step that never ends.
HANG = "await=never"


def app(count, command, keys=None):
    """The steps that add one application to the next spawn."""
    settings = [f"key={key}={value}" for key, value in (keys or {}).items()]
    return [*settings, f"app={count}", "[", *command, "]"]


def spawn(count, command, keys=None):
    return [*app(count, command, keys), "spawn"]


def words(*parts):
    """One flat command line: text is split as the shell would, and lists are taken as they are."""
    result = []
    for part in parts:
        if isinstance(part, str):
            result += shlex.split(part)
        else:
            result += part if isinstance(part, list) else [part]
    return result


def records(result, name=None):
    """The lines that `mpi_hello` or a `report=NAME` step printed, as dictionaries in rank order."""
    lines = [line.split() for line in result.lines if "rank=" in line]
    found = [dict(field.split("=", 1) for field in line) for line in lines]
    found = [{k: int(v) if v.lstrip("-").isdigit() else v for k, v in r.items()} for r in found]
    return sorted((r for r in found if r.get("name") == name), key=lambda r: r["rank"])


def column(result, field, name=None):
    """One field of each of those records."""
    return [record[field] for record in records(result, name)]
