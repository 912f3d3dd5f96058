"""brood multi-prog, as a dry run and as the program that ranks start as."""

from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _config(_clean_slate):
    Path("job").write_text("3,0-1 echo listed %t %o\n5 ./absent\n6 ./job\n7 sh -c 'exit 9'\n")


def test_a_dry_run_prints_ascending_ranks_with_quoted_words(brood):
    Path("job").write_text("2 tool \"it's\" '' a|b\n* rest-%t\n")
    expected = "0: rest-0\n2: tool 'it'\"'\"'s' '' a '|' b\n10: rest-10\n"
    assert brood("multi-prog", "-n", "10,2,0", "job").out == expected
    assert brood("multi-prog", "job", "--dry-run=[0,2,10]").out == expected


@pytest.mark.parametrize(
    ("ranks", "cause"),
    [("0-3", "no line for rank 2"), ("", "from 1 to"), ("0-2000000", "from 1 to"), ("x", "'x'")],
)
def test_a_dry_run_that_fails_prints_and_runs_nothing(brood, ranks, cause):
    result = brood("multi-prog", "-n", ranks, "job", env={"PMI_RANK": 0}, status=2)
    assert result.out == "" and cause in result.err


def test_a_number_that_may_be_meant_as_a_count_gets_advice(brood):
    advice = "-n names ranks, and a job of 4 has -n 0-3"
    assert advice in brood("multi-prog", "-n", 4, "job", status=2).message
    assert "names ranks" not in brood("multi-prog", "-n", "0-4", "job", status=2).message
    Path("job").write_text("* echo %t\n")
    result = brood("multi-prog", "-n", 4, "job")
    assert (result.out, result.err) == ("4: echo 4\n", "")
    on_terminal = ("run", "-n", 1, "--pty", brood.path, "multi-prog", "job", "-n")
    assert advice in brood(*on_terminal, 4).out
    assert "names ranks" not in brood(*on_terminal, 0).out


def test_the_rank_comes_from_pmix_pmi_flux_or_slurm_in_that_order(brood):
    names = ["PMIX_RANK", "PMI_RANK", "FLUX_TASK_RANK", "SLURM_PROCID"]
    for index, name in enumerate(names):
        env = dict.fromkeys(names[index:], 3) | {name: 1}
        assert brood("multi-prog", "job", env=env).out == "listed 1 2\n"
    assert "-n RANKS" in brood("multi-prog", "job", status=2).err


@pytest.mark.parametrize(("rank", "status"), [(2, 2), (5, 127), (6, 126), (7, 9)])
def test_the_status_is_the_programs_or_a_shells(brood, rank, status):
    result = brood("multi-prog", "job", env={"PMI_RANK": rank}, status=status)
    assert (f"rank {rank}" in result.err) == (status != 9)


def test_the_wrapper_and_the_option_give_the_same_arguments(brood):
    Path("job").write_text("3,0 echo listed %t %o\n* echo other %t %o\n9 false\n")
    run = ("run", "-H", "node2:2,node3:2", "-n", 4, "--label")
    expected = ["0: listed 0 1", "1: other 1 0", "2: other 2 0", "3: listed 3 0"]
    assert brood(*run, "--multi-prog", "job").lines == expected
    assert brood(*run, brood.path, "multi-prog", "job").lines == expected
