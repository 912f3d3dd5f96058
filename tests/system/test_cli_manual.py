"""The man pages and the completion scripts that the build makes from the table of options."""

import re
import shlex

import pytest

from support.settings import BUILD

SHARE = BUILD / "share"


def test_the_man_page_has_every_option_of_the_help(brood):
    page = (SHARE / "man/man1/brood.1").read_text().replace("\\-", "-")
    names = re.findall(r"^  (-[\w-]+)", brood("help", "run").out, re.MULTILINE)
    assert len(names) > 30
    assert [name for name in names if f"{name}\\fP" not in page] == []
    assert not re.search(r"@[A-Z_]+@", page)


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("brood st", "start stop stacks"),
        ("brood run --hostf", "--hostfile"),
        ("brood ps --j", "--json"),
        ("brood run -H a:2,b:2 -genv A 1 --bind-to c", "core"),
        ("brood run --bind-to=c", "core"),
        ("brood run ./program --lab", ""),
        ("brood run ./program : --lab", "--label"),
        ("brood kill 3 -s US", "USR1 USR2"),
    ],
)
def test_bash_completes(cluster, line, offered):
    words = re.findall(r"[=:]|[^=: ]+", line)
    script = f"""
        . {shlex.quote(str(SHARE / "bash-completion/completions/brood"))}
        COMP_LINE={shlex.quote(line)} COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        _brood
        echo "${{COMPREPLY[*]}}"
    """
    assert cluster["node1"].run("bash", "-c", script).out == offered + "\n"
