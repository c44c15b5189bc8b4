"""The documentation covers the product's tables. They are read from the source, so nothing need be built."""

import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.core

ROOT = Path(__file__).resolve().parents[2]
STRING = r'"[^"]*"'
PLACEHOLDERS = {"qm": "QM", "node": "NODE", "interface": "IFACE", "detail": "DETAIL"}


def read(path: str) -> str:
    return (ROOT / path).read_text(encoding="utf-8")


def catalogue() -> tuple[dict[str, str], dict[str, str]]:
    """Every notice's text and every status's name, by id."""
    source = read("agent/core/catalogue.c")
    for name, value in re.findall(rf"#define (\w+)[\s\\]+({STRING})", source):
        source = re.sub(rf"\b{name} (?=\")", value, source)
    source = re.sub(r'"\s*"(?=[^,}])', "", source)  # adjacent literals

    statuses = dict(re.findall(r'STATUS\("(\w+)",\s*"([^"]+)"\)', source))
    texts = {key: f"HA status for queue manager QM is '{name}'" for key, name in statuses.items()}
    for key, text in re.findall(rf'ENTRY\(\s*\w+,\s*"(\w+)",\s*{STRING},\s*"([^"]+)"', source):
        texts[key] = text.format(**PLACEHOLDERS)

    kinds = re.findall(r"^    (?:STATUS|NOTICE)_\w+,", read("agent/core/catalogue.h"), re.M)
    assert statuses and len(texts) == len(kinds) - 1, "the catalogue was misread"  # all but NOTICE_NONE
    return texts, statuses


def commands(program: str) -> list[str]:
    source = read(f"agent/programs/cli/main_{program}.c")
    names = re.findall(r'\{"([a-z -]+)",\s*\w+,\s*(?:true|false),', source)
    assert names and len(names) == len(re.findall(r'\n    \{"\w', source)), "the command table was misread"
    return names


def rows() -> list[list[str]]:
    """The rows of docs/notices.md that start with a notice's id."""
    lines = re.findall(r"^\| ((?:AMQ|MQHA)\d+[IWES] \|.*) \|$", read("docs/notices.md"), re.M)
    return [line.split(" | ") for line in lines]


def test_the_notice_table_is_the_catalogue() -> None:
    texts, _ = catalogue()
    assert {key: text for key, subject, text in rows() if subject[0] == "`"} == texts


def test_the_statuses_are_listed_in_order() -> None:
    _, statuses = catalogue()
    listed = [(key, name) for key, name, _ in rows() if name[0] != "`"]
    assert listed == list(statuses.items())


def test_every_status_but_normal_has_a_runbook() -> None:
    _, statuses = catalogue()
    headings = re.findall(r"^#+ (.+)$", read("docs/runbooks.md"), re.M)
    assert set(statuses.values()) - set(headings) == {"Normal"}


@pytest.mark.parametrize("program, prefix", [("mqha", "mqha "), ("mqcli", "")])
def test_every_command_is_in_the_reference(program: str, prefix: str) -> None:
    page = read("docs/commands.md")
    assert [name for name in commands(program) if not re.search(rf"\| `{prefix}{name}[ `]", page)] == []


@pytest.mark.parametrize("program", ["mqha", "mqcli"])
def test_every_command_is_in_its_man_page(program: str) -> None:
    page = read(f"packaging/man/{program}.8").replace("\\-", "-")
    assert set(commands(program)) - set(re.findall(r"^\.TP\n\\fB(.+?)\\fR", page, re.M)) == set()
