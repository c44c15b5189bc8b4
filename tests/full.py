#!/usr/bin/python3
"""Runs make's test targets and then the scenarios, and resumes where an earlier run of the commit stopped.

Run it from the top of the source tree. "The whole run" in docs/lab.md has the rules.
"""

import argparse
import fcntl
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from pathlib import Path

import pytest

# These change what the tests prove, so results are shared only between runs that agree on them.
SETTINGS = ("MQHA_LAB_RELEASE", "MQHA_LAB_HYPERVISOR", "MQHA_LAB_DRBD_MODULE", "MQHA_LAB_FIREWALL",
            "MQHA_LAB_SELINUX", "MQHA_LAB_REUSE", "SUITES", "SCHEDULES", "MODEL_OPTIONS")


@dataclass
class Attempt:
    """One run of a test. `not_run` has the lines in which a make step named tests that it left out."""

    name: str
    outcome: str = "passed"
    reason: str = ""
    seconds: float = 0
    not_run: list[str] = field(default_factory=list)


def clean_commit() -> str | None:
    """The commit that the working tree is identical to, if there is one."""
    def git(*words: str) -> str:
        return subprocess.run(["git", "--no-optional-locks", "--git-dir=.git", *words], check=True,
                              capture_output=True, text=True, timeout=120).stdout.strip()

    try:
        return None if git("status", "--porcelain", "--untracked-files=normal") else git("rev-parse", "HEAD")
    except (FileNotFoundError, subprocess.SubprocessError):
        return None


def not_run_lines(output: str) -> list[str]:
    return list(dict.fromkeys(line.strip() for line in output.splitlines() if "NOT RUN" in line))


def append(path: Path, text: str) -> None:
    """Return once the text, and the file's name, are on the disk."""
    with path.open("a", encoding="utf-8", errors="replace") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    directory = os.open(path.parent, os.O_RDONLY)
    os.fsync(directory)
    os.close(directory)


class Results:
    """The attempts of this run and of the commit's earlier runs."""

    def __init__(self, parent: Path) -> None:
        self.commit = clean_commit()
        self.changed = False
        self.settings = " ".join(f"{name}={os.environ[name]}" for name in SETTINGS if os.environ.get(name))
        suffix = f"-{hashlib.sha256(self.settings.encode()).hexdigest()[:8]}" if self.settings else ""
        self.directory = parent / (self.commit + suffix if self.commit else "working-tree")
        if not self.commit and self.directory.exists():
            shutil.rmtree(self.directory)
        self.directory.mkdir(exist_ok=True)
        self._file = self.directory / "results.jsonl"
        self.attempts: dict[str, list[Attempt]] = {}
        self._load()

    def _load(self) -> None:
        text = self._file.read_text(errors="replace") if self._file.exists() else ""
        for line in text.splitlines():
            with suppress(ValueError, TypeError):  # A line that was torn is a test that has not run.
                self._remember(Attempt(**json.loads(line)))
        if text and not text.endswith("\n"):
            append(self._file, "\n")

    def _remember(self, attempt: Attempt) -> None:
        self.attempts.setdefault(attempt.name, []).append(attempt)

    def add(self, attempt: Attempt, report: str) -> None:
        self._remember(attempt)
        if attempt.outcome == "failed":
            append(self.directory / "failures.log", f"==== {attempt.name}, {time.ctime()}\n{report}\n\n")
        # A change that is undone again may live on in the lab's nodes, so nothing is stored after one.
        self.changed = self.changed or clean_commit() != self.commit
        if not self.changed:
            append(self._file, json.dumps(asdict(attempt)) + "\n")

    def is_done(self, name: str) -> bool:
        return any(last.outcome == "passed" and not last.not_run for last in self.attempts.get(name, [])[-1:])


def run_step(target: str, results: Results) -> None:
    attempt, began, lines = Attempt(f"make {target}"), time.monotonic(), []
    with subprocess.Popen(["make", "--no-print-directory", target], stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, errors="replace") as make:
        try:
            for line in make.stdout or ():
                print(line, end="", flush=True)
                lines.append(line)
        except KeyboardInterrupt:
            make.terminate()
            raise
    output = "".join(lines)
    attempt.seconds, attempt.not_run = time.monotonic() - began, not_run_lines(output)
    if make.returncode != 0:
        named = ", ".join(re.findall(r"^FAILED: (.+)", output, re.M))
        attempt.outcome, attempt.reason = "failed", named or f"exit status {make.returncode}"
    results.add(attempt, output)


class Scenarios:
    """A pytest plugin that leaves out what is done, and records the rest. `names` is all that it found."""

    def __init__(self, results: Results) -> None:
        self.names: list[str] = []
        self.collected = False
        self._results = results
        self._phases: list[pytest.TestReport] = []

    def _record(self, name: str, reports: list, seconds: float) -> None:
        attempt = Attempt(name, seconds=seconds)
        failed = [report for report in reports if report.failed]
        skipped = [report.longrepr[2].removeprefix("Skipped: ") if isinstance(report.longrepr, tuple)
                   else "it is expected to fail" for report in reports if report.skipped]
        # The last phase has the output of all of them.
        skipped += not_run_lines(f"{reports[-1].capstdout}\n{reports[-1].capstderr}")
        text = "\n".join([*(report.longreprtext for report in failed),
                          *(f"-- {title}\n{body}" for report in failed for title, body in report.sections)])
        if failed:
            errors = re.findall(r"^E +(.+)", text, re.M) or text.splitlines() or [""]
            attempt.outcome, attempt.reason = "failed", errors[0][:200]
        elif skipped:
            attempt.outcome, attempt.reason = "skipped", "; ".join(skipped)
        self._results.add(attempt, text)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        """A file that cannot be imported, or that skips itself, counts as one test."""
        if not report.passed:
            self.names.append(report.nodeid)
            self._record(report.nodeid, [report], 0)

    # First, so that a test which an option deselects is missed in the summary.
    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        self.names += [item.nodeid for item in items]
        self.collected = bool(self.names)
        config.hook.pytest_deselected(items=[item for item in items if self._results.is_done(item.nodeid)])
        items[:] = [item for item in items if not self._results.is_done(item.nodeid)]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._phases.append(report)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        phases, self._phases = self._phases, []
        self._record(nodeid, phases, sum(report.duration for report in phases))


def summarize(results: Results, names: list[str]) -> bool:
    """Print the verdict on these tests. True if each has run and none has failed."""
    passed, failed, skipped, late, unreached = 0, [], [], [], []
    for name in names:
        if name not in results.attempts:
            unreached.append(name)
            continue
        *earlier, last = results.attempts[name]
        failures = [attempt.reason for attempt in earlier if attempt.outcome == "failed"]
        skipped += [f"{name}: {line}" for line in last.not_run]
        if last.outcome == "passed":
            passed += 1
            if failures:
                late.append(f"{name}: passed at attempt {len(earlier) + 1}; it had failed with {failures[0]}")
        else:
            (failed if last.outcome == "failed" else skipped).append(f"{name}: {last.reason}")

    print("\nSummary of", f"commit {results.commit}" if results.commit else
          "a tree that has uncommitted changes or no git history; the next run starts afresh")
    if results.changed:
        print("The tree changed during this run. The results since then are not the commit's, and not kept.")
    if results.settings:
        print(f"Settings: {results.settings}")
    shown = unreached if len(unreached) <= 10 else [*unreached[:10], "..."]
    for title, lines, count in [("Failed", failed, len(failed)),
                                ("Not reached, and counted as failed", shown, len(unreached)),
                                ("Skipped", skipped, len(skipped)),
                                ("Passed only at a later attempt", late, len(late))]:
        if lines:
            print(f"{title} ({count}):", *lines, sep="\n    ")
    seconds = sum(attempt.seconds for attempts in results.attempts.values() for attempt in attempts)
    print(f"Total time of all attempts: {timedelta(seconds=round(seconds))}")
    print(f"Results, and the reports of failures: {results.directory}")
    print(f"{passed} passed, {len(failed) + len(unreached)} failed, {len(skipped)} skipped")
    return not (failed or unreached)


def run_all(results: Results, targets: list[str], directory: str) -> bool:
    scenarios = Scenarios(results)
    with suppress(KeyboardInterrupt):
        for target in targets:
            if not results.is_done(f"make {target}"):
                run_step(target, results)
        pytest.main([directory, "--verbose", "--continue-on-collection-errors"], plugins=[scenarios])
    names = [*(f"make {target}" for target in targets), *scenarios.names]
    if not scenarios.collected:
        names += [*results.attempts, f"the scenarios in {directory}, which were not collected"]
    return summarize(results, list(dict.fromkeys(names)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the directory that keeps the results of each commit")
    parser.add_argument("scenarios", help="the directory that pytest runs")
    parser.add_argument("targets", nargs="*", help="the targets of make that run first")
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    args.results.mkdir(parents=True, exist_ok=True)
    with (args.results / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            sys.exit(f"another run is using {args.results}; wait for it, or stop it")
        return 0 if run_all(Results(args.results.resolve()), args.targets, args.scenarios) else 1


if __name__ == "__main__":
    sys.exit(main())
