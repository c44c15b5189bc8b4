"""DRBD's own word on a node, which owes nothing to mqhad."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from harness import LabError, Node, Pair
from harness.faults import RESOURCE

State = dict[str, str]
T = TypeVar("T")


def on_both(pair: Pair, action: Callable[[Node], T]) -> dict[Node, T]:
    """At once."""
    with ThreadPoolExecutor(len(pair.nodes)) as pool:
        return dict(zip(pair.nodes, pool.map(action, pair.nodes)))


def answers(node: Node) -> bool:
    """Whether a command on it would end."""
    return not node.disks_hang and node.reachable()


def state(node: Node) -> State:
    """Keys such as "resource.role" and "peer-device.replication". Empty while the replica is down."""
    lines = node.run(f"drbdsetup events2 --now {RESOURCE}", check=False, timeout=10).stdout.splitlines()
    return {f"{words[1]}.{name}": value for words in map(str.split, lines)
            for name, _, value in (word.partition(":") for word in words[2:])}


def in_sync(seen: State) -> bool:
    return (seen.get("peer-device.replication") == "Established" and seen.get("resource.suspended") == "no"
            and seen.get("device.disk") == seen.get("peer-device.peer-disk") == "UpToDate")


def _watch(pair: Pair, seconds: float, cue: Callable[[Node, State], bool]) -> bool:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        for node in pair.nodes:
            with suppress(LabError):
                if answers(node) and cue(node, state(node)):
                    return True
        time.sleep(0.02)
    return False


def see_move(pair: Pair, seconds: float) -> bool:
    """Whether A, where every episode begins, gives up being primary or B becomes it, within that time."""
    return _watch(pair, seconds,
                  lambda node, seen: (seen.get("resource.role") == "Primary") != (node is pair.a))


def see_resync(pair: Pair, seconds: float) -> bool:
    """Whether replication is back within that time. A short resync can be over between two looks."""
    return _watch(pair, seconds, lambda _, seen: seen.get("peer-device.replication", "Off") != "Off")
