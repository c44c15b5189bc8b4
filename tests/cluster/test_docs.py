"""The manual agrees with the programs, and its links lead somewhere. This needs no lab."""

import os
import re
from pathlib import Path

import pytest

from test_distribution import ROOT, read, run

pytestmark = pytest.mark.core

WRITTEN = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
GENERATED = sorted(ROOT.glob("docs/reference/*"))
FENCED = re.compile(r"^```.*?^```", re.M | re.S)


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.+)", FENCED.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def usages() -> dict[str, str]:
    """Each command of both programs, as "mqha dr add", with its line of usage."""
    text = read("docs/reference/commands.md") + read("docs/reference/mqcli.md")
    return dict(re.findall(r"^### (.+)\n\n`(.+)`$", text, re.M))


def notices() -> dict[str, str]:
    return dict(re.findall(r"^\| `(\w+)` \| \S+ \| (.+?) \|", read("docs/reference/notices.md"), re.M))


def test_the_reference_is_what_the_programs_write(tmp_path: Path) -> None:
    run("make", f"-j{os.cpu_count()}", "reference", f"REFERENCE_DIR={tmp_path}")
    fresh = {page.name: page.read_text() for page in tmp_path.iterdir()}
    assert {page.name: page.read_text() for page in GENERATED} == fresh, "run 'make reference'"


def test_all_details_belong_to_a_command() -> None:
    named = re.findall(r'^    \{"(mq\w+ [a-z -]+)",', read("agent/programs/cli/details.c"), re.M)
    assert named and len(named) == len(set(named)) and set(named) - set(usages()) == set()


def test_every_link_leads_somewhere() -> None:
    broken = []
    for page in [*WRITTEN, ROOT / "CHANGELOG.md"]:
        for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_every_page_is_linked_to() -> None:
    linked = {(page.parent / path).resolve() for page in WRITTEN
              for path in re.findall(r"\]\(([^)#]+)", page.read_text())}
    assert set(WRITTEN[1:] + GENERATED) - linked == set()


def test_the_pages_that_the_source_names_exist() -> None:
    sources = [path for top in ("agent", "resource-agents", "kmod-hooks", "packaging", "tests")
               for path in (ROOT / top).rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    named = {name for path in sources
             for name in re.findall(r"\bdocs/[\w/-]+\.md", path.read_text(errors="replace"))}
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_the_manual_names_only_commands_options_and_notices_that_exist() -> None:
    known, wrong = usages(), []
    families = {" ".join(name.split()[:2]) for name in known}
    for page in WRITTEN + GENERATED:
        text = page.read_text()
        wrong += set(re.findall(r"\b(?:AMQ|MQHA)\d{4}[IWES]", text)) - set(notices())
        for typed in re.findall(r"(?:^|`|# |&& )(mqha [a-z][^`#&\n]*)", "\n".join(
                FENCED.findall(text) + re.findall(r"`[^`\n]+`", FENCED.sub("", text))), re.M):
            words = typed.partition(" -- ")[0].split()
            usage = known.get(" ".join(words[:3])) or known.get(" ".join(words[:2]))
            options = {word for word in words if word.startswith("--")} - {"--help"}
            if (options - set(re.findall(r"--[\w-]+", usage))) if usage else " ".join(words) not in families:
                wrong.append(f"{page.name}: {typed}")
    assert wrong == []


def test_every_alarm_and_every_status_but_normal_has_a_runbook() -> None:
    runbooks = read("docs/runbooks.md")
    alarms = [key for key in notices() if not key.endswith("I")]
    assert alarms and [key for key in alarms if key not in runbooks] == []
    statuses = re.findall(r"HA status for queue manager QM is '(.+)'", "\n".join(notices().values()))
    assert set(statuses) - set(re.findall(r"^#+ (.+)$", runbooks, re.M)) == {"Normal"}
