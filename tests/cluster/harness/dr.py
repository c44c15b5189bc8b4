"""Disaster recovery as an operator sees it, on a node of the lab or on a box."""

import json
import os
import time

from mqlab.state import RECOVERY_NUMBER

from .baseline import PORT, QM
from .load import BrokerError, connect
from .node import Node, Notice
from .waiting import wait_for

SLOW = 600
WAN = 50, 20  # the round trip in ms, and Mbit/s


def far_of(pair):
    return Node(pair.lab.state, RECOVERY_NUMBER)


def protect(pair, qm=QM):
    """Over the usual WAN. Gives the far site's machine."""
    pair.lab.shape_wan(*WAN)
    if not state(pair.a, qm):
        pair.a.run(f"mqha dr add {qm}", timeout=SLOW)
    wait_state(pair.a, "Primary", "Normal", qm)
    pair.wait_normal(qm, primary=pair.a)
    return far_of(pair)


def serves(node):
    try:
        with connect(node.address(), PORT) as client:
            return client.call("PING") == "PONG"
    except BrokerError:
        return False


def received(node):
    """Bytes, on the WAN."""
    return int(node.run("cat /sys/class/net/wan/statistics/rx_bytes").stdout)


def fill(address, megabytes, port=PORT):
    """With messages that cannot be compressed, in a file that the broker then leaves alone."""
    with connect(address, port, timeout=SLOW) as client:
        for _ in range(megabytes):
            client.call("XADD", "ballast", "*", "n", os.urandom(1 << 20))
        wait_for("a rewrite to begin", lambda: rewrite(client), SLOW)
        wait_for("the rewrite to end", lambda: client.call("INFO", "persistence"), SLOW,
                 until=lambda info: "aof_rewrite_in_progress:0" in info and "aof_rewrite_scheduled:0" in info)


def rewrite(client):
    """False if one is running already."""
    return "aof_rewrite_in_progress:0" in client.call("INFO", "persistence") and client.call("BGREWRITEAOF")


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
    """The `time.monotonic()` before which, by that machine, each acknowledged message is in the far copy."""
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
