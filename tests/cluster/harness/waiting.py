"""Waiting for states instead of sleeping."""

import time
from collections.abc import Callable
from pprint import pformat
from typing import Any, TypeVar

from mqlab.base import LabError

T = TypeVar("T")

INTERVAL = 0.2


def wait_for(description: str, predicate: Callable[[], T], timeout: float = 60, *,
             until: Callable[[T], Any] = bool, interval: float = INTERVAL) -> T:
    """Call `predicate` until its value is true, and return the value.

    A failed command or an unreachable node means "not yet". At the deadline this fails with the last
    value or error. For a report that says more than False, return what was seen and judge it in `until`:

        wait_for("B to take over", lambda: b.status(QM), until=lambda s: s["HA role"] == "Primary")
    """
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while True:
        try:
            value = predicate()
            if until(value):
                return value
            last = value if isinstance(value, str) else pformat(value, width=110, sort_dicts=False)
        except LabError as error:
            last = str(error)
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s in vain for {description}; last seen:\n{last}")
        time.sleep(interval)


def holds_for(description: str, predicate: Callable[[], T], seconds: float, *,
              that: Callable[[T], Any] = bool) -> None:
    """Fail unless `predicate`, judged by `that`, is true at every look for `seconds`."""
    __tracebackhide__ = True
    began = time.monotonic()
    while True:
        elapsed = time.monotonic() - began
        if not that(value := predicate()):
            raise AssertionError(f"after {elapsed:.1f} s it is false that {description}:\n{pformat(value)}")
        if elapsed >= seconds:
            return
        time.sleep(INTERVAL)
