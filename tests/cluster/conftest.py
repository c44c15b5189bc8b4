"""The fixtures that put scenarios on the lab; the harness package has the rest."""

import os
import re
import shutil
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from harness import LabError, Pair
from harness.rig import Rig
from mqlab.base import REPOSITORY
from mqlab.lab import claimed

_FAILED = pytest.StashKey[bool]()


def _log_directory(item: pytest.Item) -> Path:
    return REPOSITORY / "build/logs" / re.sub(r"[^\w.-]+", "_", item.name).strip("_")


def _lab_needed(item: pytest.Item) -> tuple[bool, str, bool]:
    marker = item.get_closest_marker("lab")
    names = item.function.__code__.co_names if isinstance(item, pytest.Function) else ()
    return ("unpaired" in getattr(item, "fixturenames", ()), repr(sorted(marker.kwargs.items())) if marker
            else "", "spoil" in names or "wipe" in names)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Boot as seldom as possible: scenarios that share a lab run together, and those that spoil it last."""
    items.sort(key=_lab_needed)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if report.failed and _FAILED in item.stash:
        item.stash[_FAILED] = True
        report.sections.append(("node logs", str(_log_directory(item))))


@pytest.fixture(scope="session")
def rig() -> Iterator[Rig]:
    """The lab that all scenarios share."""
    if os.geteuid() != 0:
        raise LabError("the lab needs root")
    with claimed():
        shared = Rig()
        yield shared
        shared.close()


@pytest.fixture
def lab_choices(rig: Rig, request: pytest.FixtureRequest) -> Iterator[dict[str, Any]]:
    """The arguments of the scenario's `lab` marker. Afterwards, saves the logs if the scenario failed."""
    directory = _log_directory(request.node)
    shutil.rmtree(directory, ignore_errors=True)
    request.node.stash[_FAILED] = False
    walled = request.node.get_closest_marker("firewall")
    rig.firewalled = walled.args[0] if walled else rig.usually_firewalled
    marker = request.node.get_closest_marker("lab")
    yield dict(marker.kwargs) if marker else {}
    denials = rig.denials()
    if request.node.stash[_FAILED] or denials:
        rig.after_failure(directory)
    assert not denials, "SELinux denied:\n" + "\n".join(denials)


@pytest.fixture
def pair(rig: Rig, lab_choices: dict[str, Any]) -> Pair:
    """The pair in its baseline state; see `Pair.restore`."""
    return rig.baseline(**lab_choices)


@pytest.fixture
def unpaired(rig: Rig, lab_choices: dict[str, Any]) -> Pair:
    """Two fresh nodes with mqha installed and no group."""
    return rig.unpaired(**lab_choices)
