"""Faults that several scenarios inject, and looks at what they did."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .baseline import FLOATING, QM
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

WHY = "HA cannot start here"

# Any outage that lasts longer than the stall limit gives these.
OUTAGE = "MQHA1170S MQHA1171I"

# What a node may say while links, roles and copies come and go. Partitioned is not among it.
PASSING = ("3902 3903 3569 3576 3577 3904 3905 3906 3907 3592 3594 3595 3597 3598 3599 "
           f"MQHA1010S MQHA1011I MQHA1012S MQHA1013I MQHA1014W MQHA1015I {OUTAGE}")
SUSPENDING = "3908 3909 3910 3911 3590 3591"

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


def wait_controller_joined(node: Node) -> None:
    """After a crash of Pacemaker's controller, which docs/pacemaker.md says may take 7 minutes."""
    __tracebackhide__ = True
    look = f"systemctl is-active pacemaker && crmadmin --status {node.name} 2>&1"
    wait_for(f"the controller on {node} to join", lambda: node.run(look, check=False).stdout, 480,
             until=lambda seen: re.search(r"S_IDLE|S_NOT_DC|^(inactive|failed)", seen))


def lost_a_cancellation(node: Node, seconds: float) -> bool:
    """Whether in so many seconds past Pacemaker gave up waiting for a monitor to be cancelled."""
    log = node.run(f"journalctl --unit pacemaker --since -{seconds:.0f}s").stdout
    return "did not send cancel result" in log


def drbd_role(node: Node) -> str:
    """From the kernel, and so without trusting mqhad."""
    return node.run(f"drbdadm role {RESOURCE}").stdout.strip().partition("/")[0]


def drbd_disk(node: Node) -> str:
    return node.run(f"drbdadm dstate {RESOURCE}").stdout.strip().partition("/")[0]


def drbd_version(node: Node) -> tuple[int, ...]:
    return tuple(map(int, node.run("head -n 1 /proc/drbd").stdout.split()[1].split(".")[:2]))


def is_drbd_8(node: Node) -> bool:
    return drbd_version(node) < (9,)


def limit_resync(pair: Pair, rate: str, resource: str = RESOURCE) -> None:
    """Slowing the link instead would delay DRBD's pings too. Each node sends its setting to the other."""
    for node in pair.nodes:
        options = "disk-options" if is_drbd_8(node) else "peer-device-options"
        # Otherwise 9.3 only marks new writes for a later pass, and the load outruns so low a limit.
        if drbd_version(node) >= (9, 3):
            options += " --resync-without-replication=no"
        node.run(f"drbdadm {options} --c-max-rate={rate} {resource}")


@contextmanager
def slow_lvm(node: Node) -> Iterator[None]:
    """udev makes each snapshot before a resync take longer than the primary lets its writes wait."""
    rule = "/run/udev/rules.d/60-slow.rules"
    node.run(f"mkdir -p /run/udev/rules.d && cat >{rule} && udevadm control --reload",
             stdin='ACTION=="change", ENV{DM_NAME}=="*.fallback", PROGRAM="/bin/sleep 8"\n')
    yield
    node.run(f"rm {rule} && udevadm control --reload")


def stays_secondary(node: Node) -> None:
    __tracebackhide__ = True
    holds_for(f"{node} is secondary", lambda: drbd_role(node), TAKEOVER_SECONDS,
              that=lambda role: role == "Secondary")


def holds_floating(node: Node) -> bool:
    return f" {FLOATING}/" in node.run("ip -oneline address").stdout


def boot_id(node: Node) -> str:
    return node.run("cat /proc/sys/kernel/random/boot_id").stdout


def wait_says(node: Node, label: str, *phrases: str) -> str:
    """The value of this line of the status, once it has any of the phrases."""
    __tracebackhide__ = True
    return wait_for(f"'{label}' on {node} to have one of {phrases}", node.status,
                    until=lambda status: any(phrase in status[label] for phrase in phrases))[label]


def acknowledges_nothing(load: Load, seconds: float = 2) -> None:
    __tracebackhide__ = True
    acked = len(load.acked)
    holds_for("nothing is acknowledged", lambda: len(load.acked) == acked, seconds)


def assert_one_broker(load: Load) -> None:
    """The broker was neither moved nor restarted."""
    __tracebackhide__ = True
    brokers = {ack.broker for ack in load.acked}
    assert len(brokers) == 1, f"{len(brokers)} brokers have served"


def judge(pair: Pair, load: Load, primary: Node | None = None, qm: str = QM) -> None:
    """The oracle, once all is mended: Normal again unaided, by default on A, with nothing lost."""
    __tracebackhide__ = True
    pair.wait_online()
    pair.wait_normal(qm, primary=primary or pair.a)
    load.wait_progress()
    load.assert_nothing_lost()
    load.assert_one_writer()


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
    # From the kernel: while a replica is down, drbdadm gives the state that is on its disk.
    wait_for(f"the replica on {node}", lambda: node.run(f"drbdsetup events2 --now {RESOURCE}").stdout.split(),
             until=lambda words: {"disk:Outdated", "disk:Consistent", "disk:UpToDate"} & set(words))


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
