"""An operator who waits for Normal, and runs only what the status asks for."""

import json
import re
import time
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from harness import QM, Node, Pair, wait_for
from harness.faults import PARTITIONED, SERVING, lost_a_cancellation
from harness.node import Status
from kernel import on_both
from mqlab import group

_TIMEOUT = 120
_LOST_CANCELLATION = 120  # for how long Pacemaker waits for one: docs/pacemaker.md
_INTERVAL = 0.1


@dataclass(frozen=True)
class Remedy:
    name: str
    node: Node
    command: str
    patience: float = 0  # for how long the pair may first try by itself


def _normal(seen: dict[Node, Status]) -> bool:
    return all(status["HA status"] == "Normal" for status in seen.values())


def _protected(pair: Pair, status: Status) -> bool:
    """The client link is back, and a witness has a record that names no sole owner."""
    return not status["HA client link"] and (not pair.witness or status["HA witness"].endswith(", available"))


class Operator:
    """`needed` counts the commands that the status asked for, other than the `owed` undoing of a fault.

    With a witness it never chooses or forces a copy, since that could hide a divergence.
    """

    def __init__(self, pair: Pair, owed: Collection[str] = ()) -> None:
        self.needed: Counter[str] = Counter()
        self.saw_partitioned = False
        self._pair = pair
        self._owed = set(owed)
        self._pending: Remedy | None = None
        self._since = 0.0

    def settle(self, primary: Node | None) -> None:
        """Return once the pair is Normal with no failure left, and serves on that node, or on either."""
        began = time.monotonic()
        wait_for(f"the pair to be Normal on {primary or 'either node'}, or its status to name a command",
                 lambda: self._look(primary), _TIMEOUT + _LOST_CANCELLATION, until=lambda seen: seen is None,
                 interval=_INTERVAL)
        if (took := time.monotonic() - began) > _TIMEOUT:
            assert any(lost_a_cancellation(node, took) for node in self._pair.nodes), \
                f"the pair took {took:.0f} s to be Normal"
            print(f"      Pacemaker lost a cancellation: Normal after {took:.0f} s", flush=True)

    def _look(self, primary: Node | None) -> object:
        """None at rest, and otherwise what is in the way."""
        if remedy := self._stopped_cluster():
            return self._apply(remedy)
        seen = on_both(self._pair, Node.status)
        self.saw_partitioned |= any(status.shows(PARTITIONED) for status in seen.values())
        assert not (self._pair.witness and self.saw_partitioned), f"Partitioned, despite the witness: {seen}"
        assert all(status["HA status"] != "Copies differ" for status in seen.values()), \
            f"a verification found that the copies differ: {seen}"
        remedy = self._advised(seen)
        serving = [node for node, status in seen.items() if status.shows(SERVING)]
        at_rest = (_normal(seen) and len(serving) == 1 and primary in (None, *serving)
                   and all(_protected(self._pair, status) for status in seen.values()))
        if remedy or at_rest:
            for shown in on_both(self._pair, lambda node: node.run("mqcli dsphagrp").stdout).values():
                if not group.both_online(shown) and not (remedy and "Standby" in shown):
                    return shown, seen
        if remedy != self._pending:
            self._pending, self._since = remedy, time.monotonic()
        if remedy:
            due = time.monotonic() - self._since >= remedy.patience
            return self._apply(remedy) if due else remedy, seen
        return None if at_rest else seen

    def _apply(self, remedy: Remedy) -> object:
        assert not (self._pair.witness and remedy.name in ("partition", "choose-copy")), \
            f"despite the witness, the status asks for '{remedy.command}' on {remedy.node}"
        print(f"      {remedy.node}# {remedy.command}", flush=True)
        result = remedy.node.run(remedy.command, check=False)
        self._pending = None
        if result.status != 0:
            print(f"      exit {result.status}: {result.stderr.strip()}", flush=True)
        elif remedy.name not in self._owed:
            self.needed[remedy.name] += 1
        return result

    def _stopped_cluster(self) -> Remedy | None:
        for node in self._pair.nodes if "start-cluster" in self._owed else ():
            states = node.run("systemctl is-active corosync pacemaker", check=False).stdout.split()
            if {"failed", "inactive"} & set(states):
                return Remedy("start-cluster", node, "systemctl start corosync pacemaker")
        return None

    def _advised(self, seen: dict[Node, Status]) -> Remedy | None:
        choose = f"mqha make-primary {QM}"
        for node, status in seen.items():
            if "'mqha resume' here" in status["HA next step"]:
                return Remedy("resume", node, "mqha resume")
        if all(status.shows(PARTITIONED) for status in seen.values()):
            primaries = [node for node, status in seen.items() if status["HA role"] == "Primary"]
            if len(primaries) < 2:
                winner = primaries[0] if primaries else self._pair.a
                return Remedy("partition", winner, f"mqcli makehaprimary {QM}", 1)
        for node, status in seen.items():
            if "this appliance's disk, then suspend and resume" in status["HA next step"]:
                return Remedy("suspend-resume", node, "mqha suspend --force && mqha resume", 1)
            if status["HA control"] == "Disabled" and "start" in self._owed:
                return Remedy("start", node, f"mqha start {QM}")
            if f"mqha clean {QM}" in status["HA failed action"]:
                return Remedy("clean", node, f"mqha clean {QM}", 0.5 if _normal(seen) else 8)
            if named := re.search(r"'(pcs constraint delete [\w.-]+)'", status["HA operator's constraint"]):
                return Remedy("constraint", node, named[1], 5)
        if all(choose in status["HA cannot start here"] for status in seen.values()):
            return Remedy("choose-copy", self._written_last(), f"{choose} --yes", 15)
        return None

    def _written_last(self) -> Node:
        copies = json.loads(self._pair.a.run(f"mqha compare {QM} --json").stdout)
        local, remote = (copies[side].get("last_written") or "" for side in ("local", "remote"))
        return self._pair.a if local >= remote else self._pair.b
