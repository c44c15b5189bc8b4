"""Looks at the witness, and the routed way to it."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from mqlab import network
from mqlab.network import UPLINK, Cable

from .faults import PASSING
from .inventory import report
from .node import Node
from .pair import Pair
from .waiting import wait_for

PORT = 7791
STATE = "/var/lib/mqha-witness"
SERVICE = "mqha-witness"

# A node that is cut off, or has just booted, may also lose the witness and find it again.
PASSING_WITH_WITNESS = f"{PASSING} MQHA1050E MQHA1051I"


def wait_witness(state: str, *nodes: Node) -> None:
    """Wait until these nodes find the witness "available" or "unavailable"."""
    __tracebackhide__ = True
    for node in nodes:
        wait_for(f"the witness to be {state} to {node}", lambda: report(node)["witness"],
                 until=lambda record: record and record["state"] == state)


def wait_owner(owner: Node, seen_by: Node | None = None) -> None:
    __tracebackhide__ = True
    wait_for(f"{owner} to be the sole owner", lambda: report(seen_by or owner)["witness"],
             until=lambda record: record and record["sole_owner"] == owner.host_name)


def pairs(witness: Node) -> list[dict[str, Any]]:
    return list(json.loads(witness.run("mqha witness pairs --json").stdout))


@contextmanager
def behind_firewall(pair: Pair) -> Iterator[Callable[[int | None], None]]:
    """Leave the witness only its uplink, which the nodes reach from eth0 through the lab's router.

    Gives the function that opens one TCP port in the firewall, or none, as at first. A reboot loses the
    node's route.
    """
    assert pair.witness
    callers = [Cable(node.number, "eth0") for node in pair.nodes]
    server = Cable(pair.witness.number, UPLINK)
    routes = [(node, server.address, "eth0") for node in pair.nodes]
    routes += [(pair.witness, caller.address, UPLINK) for caller in callers]

    def let_pass(port: int | None) -> None:
        network.route(callers, server, port)

    let_pass(None)
    pair.witness.cut()
    for node, target, interface in routes:
        node.run(f"ip route replace {target} via {network.own_cable(interface).address}")
    yield let_pass
    let_pass(None)
    for node, target, _ in routes:
        node.run(f"ip route flush {target}")
    pair.witness.heal()
