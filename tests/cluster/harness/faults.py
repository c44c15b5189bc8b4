"""Faults that several scenarios inject, and looks at what they did."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .baseline import QM
from .inventory import broker_pid
from .load import Load
from .node import Node, Notice
from .pair import Pair
from .waiting import holds_for, wait_for

RESOURCE = f"mqha-{QM}"
HEARTBEATS = ("eth13", "eth17")
REPLICATION = "eth21"

SERVING = {"Status": "Running", "HA role": "Primary"}
UNREPLICATED = {"HA status": "Remote appliance unavailable"}
PARTITIONED = {"HA status": "Partitioned"}

# Longer than Pacemaker takes to try a promotion and PROMOTE_PATIENCE_MS to give it up.
TAKEOVER_SECONDS = 6


def signal_broker(node: Node, signal: str = "KILL") -> int:
    """Signal the broker that serves on the node, and return its process id."""
    pid = wait_for(f"a broker on {node}", lambda: broker_pid(node))
    node.run(f"kill -{signal} {pid}")
    return pid


def wait_new_broker(node: Node, old_pid: int, timeout: float = 60) -> None:
    __tracebackhide__ = True
    wait_for(f"a new broker on {node}", lambda: broker_pid(node), timeout, until=lambda pid: pid != old_pid)
    node.wait_status(SERVING)


def drbd_role(node: Node) -> str:
    """From the kernel, and so without trusting mqhad."""
    return node.run(f"drbdadm role {RESOURCE}").stdout.strip().partition("/")[0]


def drbd_disk(node: Node) -> str:
    return node.run(f"drbdadm dstate {RESOURCE}").stdout.strip().partition("/")[0]


def stays_secondary(node: Node) -> None:
    __tracebackhide__ = True
    holds_for(f"{node} is secondary", lambda: drbd_role(node), TAKEOVER_SECONDS,
              that=lambda role: role == "Secondary")


def ids_of(notices: list[Notice]) -> list[str]:
    return [notice.id for notice in notices]


@contextmanager
def service_stopped(node: Node, unit: str) -> Iterator[None]:
    node.run(f"systemctl stop {unit}")
    yield
    node.run(f"systemctl start {unit}")


def stop_replica(node: Node) -> None:
    """Through Pacemaker's own standby, which does not ask whether the peer can take over."""
    node.run("crm_standby -v on")
    node.wait_status({"HA status": "This appliance in standby mode"})


def start_replica(node: Node) -> None:
    node.run("crm_standby -v off")
    wait_for(f"the replica on {node}", lambda: drbd_disk(node),
             until=lambda disk: disk in ("Outdated", "Consistent", "UpToDate"))


def cut_replication(pair: Pair, load: Load) -> None:
    """Return once A has acknowledged messages that B does not have."""
    __tracebackhide__ = True
    pair.a.cut(REPLICATION)
    pair.a.wait_status(UNREPLICATED)
    load.wait_progress()


def wait_partitioned(serving: Node, other: Node) -> None:
    __tracebackhide__ = True
    other.wait_status(PARTITIONED | {"HA role": "Secondary"})
    serving.wait_status(PARTITIONED | SERVING)


def snapshots(node: Node) -> list[dict[str, Any]]:
    """Those of both nodes, as this one lists them."""
    return list(json.loads(node.run("mqha snapshot list --json").stdout))


def drop_snapshots(loser: Node) -> None:
    for snapshot in snapshots(loser):
        loser.run(f"mqha snapshot drop {snapshot['name']} --yes")
