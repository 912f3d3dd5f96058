"""What a rank prints through its language's buffer arrives, and in whole lines."""

from pathlib import Path

import pytest

from support import for_libraries, libraries
from support.faults import script
from support.settings import REPOSITORY

PROGRAMS = REPOSITORY / "tests/programs"
BUFFERING = ("OMPI_MCA_ess_base_stream_buffering", "OMPI_MCA_ompi_stream_buffering")
# No Rmpi is packaged for MPICH.
each_pair = pytest.mark.parametrize(
    ("library", "language"),
    [
        pytest.param(library, language, marks=pytest.mark.mpi)
        for library in libraries.MAIN
        for language in ("c", "cpp", "f90", "py", "R")
        if (library, language) != ("mpich5", "R")
    ],
)


@pytest.fixture
def command(cluster, library, language, tmp_path):
    mpi = libraries.find_library(library)
    cluster.env.update(mpi.env)
    cluster.env["TMPDIR"] = tmp_path  # R removes its own folder there only if it ends well
    source = f"mpi_lines.{language}"
    if language == "py":
        return [mpi.python, PROGRAMS / source]
    return [mpi.rscript, PROGRAMS / source] if language == "R" else [mpi.program(source)]


@pytest.fixture
def wrapper():
    return script("wrapper", '"$@"; exit $?')


def logged(brood, *words, status=0):
    with open("log", "w") as log:
        result = brood("run", *words, stdout=log, status=status)
    return result, Path("log").read_text().splitlines()


@each_pair
@pytest.mark.parametrize(("end", "wrapped"), [("abort", False), ("crash", True), ("kill", False)])
def test_no_line_dies_with_its_rank(brood, command, wrapper, end, wrapped):
    words = ["-H", "node1,node2", *([wrapper] if wrapped else []), *command, end]
    result, lines = logged(brood, *words, status=None)
    assert "rank 1" in result.messages[0]
    assert sorted(lines) == ["after", "after", "before", "before"]


@each_pair
def test_no_row_is_cut(brood, command, wrapper):
    """Two ranks are as usual. The others are behind a script, and one has chosen full buffers."""
    full = [f"{name}=2" for name in BUFFERING] + ["PYTHONUNBUFFERED="]
    ranks = ["-n", 2, *command, "rows", ":", "-n", 1, wrapper, *command, "rows", ":"]
    ranks += ["-n", 1, wrapper, "env", *full, *command, "rows"]
    _, lines = logged(brood, "-H", "node1:2,node2:2", *ranks)
    rows = [f"{rank},{row},{'0' * 900}" for rank in range(4) for row in range(20)]
    assert sorted(lines) == sorted(rows + ["before", "after"] * 4)


def test_a_rank_that_writes_to_a_file_sees_no_terminal(brood):
    Path("f").write_bytes(bytes(range(256)) * 1000)
    with open("f.gz", "w") as packed:
        brood("run", "-n", 1, "gzip", "-c", "f", stdout=packed)
    assert brood("run", "-n", 1, "zcat", "f.gz").stdout == Path("f").read_bytes()


def buffering(brood, *options, **env):
    lines = brood("run", "-n", 1, *options, "env", env=env).lines
    found = dict(line.split("=", 1) for line in lines)
    return [found.get(name) for name in (*BUFFERING, "PYTHONUNBUFFERED")]


def test_a_users_own_buffering_stands(brood):
    assert buffering(brood) == ["0", "0", "1"]
    assert buffering(brood, **dict.fromkeys(BUFFERING, 2), PYTHONUNBUFFERED="") == ["2", "2", ""]
    assert buffering(brood, "--unset-env", "PYTHONUNBUFFERED") == ["0", "0", None]


@pytest.mark.parametrize(
    ("file", "variable", "value"),
    [
        (".openmpi/mca-params.conf", "HOME", "{}"),
        ("etc/openmpi-mca-params.conf", "OPAL_PREFIX", "{}"),
        ("etc/openmpi-mca-params.conf", "PATH", "{}/bin:/usr/bin"),
        ("own.conf", "OMPI_MCA_mca_base_param_files", "/missing,{}/own.conf"),
    ],
)
def test_buffering_that_a_file_of_open_mpi_sets_stands(brood, tmp_path, file, variable, value):
    Path("bin").mkdir()
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text("# ompi_stream_buffering = 1\ness_base_stream_buffering = 2\n")
    assert buffering(brood, **{variable: value.format(tmp_path)}) == [None, "0", "1"]


@for_libraries(*libraries.OPEN_MPI)
@pytest.mark.parametrize("aggregate", [None, 0])
def test_a_help_message_of_open_mpi_is_shown_once(brood, steps, aggregate):
    env = {f"OMPI_MCA_{layer}_base_help_aggregate": aggregate for layer in ("orte", "opal")}
    env |= {
        "OMPI_MCA_btl_tcp_if_include": "10.77.0.0/16,10.88.0.0/16"
    }  # the second matches nothing
    result = brood("run", "-H", "node1:2,node2:2", *steps("init barrier finalize"), env=env)
    assert result.err.count("10.88.0.0/16") == (1 if aggregate is None else 4)
    assert ("3 more times" in result.err) == (aggregate is None)
