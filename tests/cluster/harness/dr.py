"""Disaster recovery as an operator sees it, on a node of the lab or on a box."""

import json
import time

from .baseline import QM
from .node import Notice
from .waiting import wait_for

SLOW = 600


def state(machine, qm=QM):
    """`dr` of its status, or None."""
    return json.loads(machine.run(f"mqha status {qm} --json").stdout).get("dr")


def wait_state(machine, role, status, qm=QM, timeout=120):
    __tracebackhide__ = True
    return wait_for(f"{qm} on {machine} to be {role} and {status}", lambda: state(machine, qm), timeout,
                    until=lambda seen: seen and (seen["role"], seen["status"]) == (role, status))


def wait_copied(machine, qm=QM, timeout=SLOW):
    """Until the far copy is newer than this call."""
    __tracebackhide__ = True
    began = time.monotonic()

    def margin():
        asked = time.monotonic()
        point = state(machine, qm)["recovery_point_seconds"]
        return -1 if point is None else asked - point - began

    wait_for(f"a newer far copy of {qm}", margin, timeout, until=lambda seconds: seconds > 0)


def stated_safe(machine, qm=QM):
    """The `time.monotonic()` before which, says that machine, every acknowledged message is in the far copy."""
    asked = time.monotonic()
    return asked - state(machine, qm)["recovery_point_seconds"]


def assert_only_newer_lost(load, address, safe):
    lost = set(load.lost(address))
    early = [ack.number for ack in load.acked if ack.number in lost and ack.acked < safe]
    assert not early, f"{len(early)} messages from before the stated recovery point are lost: {early[:20]}"
    assert len(lost) < len(load.acked), "the far copy has no message at all"


class Journal:
    """A machine's notices of DR, for `Mark`."""

    def __init__(self, machine):
        self.name = machine.name
        self._machine = machine

    def __repr__(self):
        return f"the DR journal of {self.name}"

    def notices(self, since=0):
        stored = map(Notice.parse, self._machine.run("mqha dr events --json").stdout.splitlines())
        return [notice for notice in stored if notice.seq > since]
