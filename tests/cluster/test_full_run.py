"""tests/full.py, on a small project whose tests do what a file tells them. This needs no lab."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.core

RUNNER = Path(__file__).resolve().parents[1] / "full.py"

MAKEFILE = """
unit sim:
\t@echo $@ >>build/ran
\t@if [ -e build/$@ ]; then . build/$@; fi
"""
TESTS = """
import os, pathlib, pytest

@pytest.fixture
def afterwards():
    steps = []
    yield steps.append
    for step in steps:
        step()

@pytest.mark.parametrize("name", ["a", "b", "c"])
def test(name, afterwards):
    with open("build/ran", "a") as ran:
        print(name, file=ran)
    order = pathlib.Path("build", name)
    exec(order.read_text() if order.exists() else "")
"""
ALL = "unit sim a b c"


class Project:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.environment = {"PATH": os.environ["PATH"], "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        for name, text in {"Makefile": MAKEFILE, "tests/test_it.py": TESTS, "pytest.ini": "", "build/ran": "",
                           ".gitignore": "/build/\n__pycache__/\n"}.items():
            (root / name).parent.mkdir(exist_ok=True)
            (root / name).write_text(text)
        self.git("init")
        self.commit()

    def git(self, *words: str) -> str:
        return subprocess.run(["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *words],
                              cwd=self.root, env=self.environment, check=True, capture_output=True, text=True,
                              timeout=60).stdout.strip()

    def commit(self) -> None:
        self.git("add", ".")
        self.git("commit", "--allow-empty", "--message", "Change")

    def run(self, ran: str, status: int, last_line: str = "", **orders: str) -> str:
        """Gives the summary. An order is code for the test of that name; `ran` names all that start."""
        for name in ALL.split():
            (self.root / "build" / name).write_text(orders.get(name, ""))
        (self.root / "build/ran").write_text("")
        done = subprocess.run([sys.executable, RUNNER, "build/full", "tests", "unit", "sim"], cwd=self.root,
                              env=self.environment, capture_output=True, text=True, timeout=120)
        started = (self.root / "build/ran").read_text().split()
        assert (started, done.returncode) == (ran.split(), status), done.stdout + done.stderr
        assert not last_line or done.stdout.splitlines()[-1] == last_line
        return done.stdout.partition("\nSummary of ")[2]


@pytest.fixture
def project(tmp_path: Path) -> Project:
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    return Project(tmp_path)


def test_failures_stop_nothing_and_only_they_run_again(project: Project) -> None:
    summary = project.run(ALL, 1, "2 passed, 3 failed, 0 skipped", unit="echo FAILED: suite.case; exit 1",
                          a="assert 1 == 2, 'broken'", b="afterwards(lambda: 1 / 0)")
    assert summary.startswith(f"commit {project.git('rev-parse', 'HEAD')}\n")
    assert "make unit: suite.case\n" in summary and "test[a]: AssertionError: broken\n" in summary
    assert "test[b]: ZeroDivisionError" in summary

    project.run("unit a b", 0, "5 passed, 0 failed, 0 skipped")
    summary = project.run("", 0, "5 passed, 0 failed, 0 skipped")
    assert "Passed only at a later attempt (3):" in summary and "test[a]: passed at attempt 2" in summary
    [failures] = project.root.glob("build/full/*/failures.log")
    assert "AssertionError: broken" in failures.read_text()


def test_a_kill_loses_only_the_running_test(project: Project) -> None:
    project.run("unit sim a b", -signal.SIGKILL, b=f"os.kill(os.getpid(), {signal.SIGKILL:d})")
    [results] = project.root.glob("build/full/*/results.jsonl")
    with results.open("a") as file:
        file.write('{"name": "tests/test_it.py::test[b]", "outc')
    summary = project.run("b c", 1, "4 passed, 1 failed, 0 skipped",
                          c=f"os.kill(os.getpid(), {signal.SIGTERM:d})")
    assert "Not reached, and counted as failed (1):\n    tests/test_it.py::test[c]\n" in summary
    assert "later attempt" not in project.run("c", 0, "5 passed, 0 failed, 0 skipped")


def test_what_did_not_run_is_a_skip_and_is_tried_again(project: Project) -> None:
    summary = project.run(ALL, 0, "3 passed, 0 failed, 3 skipped", unit="echo NOT RUN: net.ping: no cable",
                          a="print('NOT RUN: no printer')", b="pytest.skip('no history')")
    for line in ("make unit: NOT RUN: net.ping: no cable", "[a]: NOT RUN: no printer", "[b]: no history"):
        assert f"{line}\n" in summary
    project.run("unit a b", 0, "5 passed, 0 failed, 0 skipped")


def test_results_belong_to_one_commit_with_its_settings(project: Project) -> None:
    summary = project.run(ALL, 0, b="open('new', 'w').close()", c="os.remove('new')")
    assert "The tree changed during this run" in summary
    project.run("b c", 0)
    project.commit()
    project.run(ALL, 0)
    project.environment["SUITES"] = "journal"
    assert "Settings: SUITES=journal" in project.run(ALL, 0)


@pytest.mark.parametrize("change", ["touch new", "rm -r .git"])
def test_a_changed_tree_or_a_tarball_starts_afresh(project: Project, change: str) -> None:
    subprocess.run(change.split(), cwd=project.root, check=True, timeout=60)
    for _ in range(2):
        assert "the next run starts afresh" in project.run(ALL, 0, "5 passed, 0 failed, 0 skipped")


def test_scenarios_that_cannot_be_imported_fail_the_run(project: Project) -> None:
    (project.root / "tests/test_broken.py").write_text("import no_such_module\n")
    assert "test_broken.py: ModuleNotFoundError" in project.run(ALL, 1, "5 passed, 1 failed, 0 skipped")
    (project.root / "tests/conftest.py").write_text("import no_such_module\n")
    assert "were not collected" in project.run("unit sim", 1, "2 passed, 1 failed, 0 skipped")
