"""Whether clients are served, and the whole oracle for a scenario in which something stalls."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .baseline import QM
from .faults import PASSING, judge
from .inventory import report
from .load import Load
from .node import Node
from .notices import Mark
from .pair import Pair
from .waiting import wait_for

# Of the default timing profile, and a takeover's allowance on a busy host.
STALL_LIMIT_SECONDS = 10
SERVED_WITHIN_SECONDS = STALL_LIMIT_SECONDS + 10

DROPPED = "MQHA1172E"

# The subjects on which an alarm must have ended once the pair is well.
_ALARMS = ("served", "dropped", "disk", "connections", "writes", "waiting", "yielded", "failures")


def clients(node: Node, qm: str = QM) -> Any:
    return report(node, qm)["clients"]


def wait_served(*nodes: Node, qm: str = QM) -> None:
    __tracebackhide__ = True
    for node in nodes:
        wait_for(f"{node} to say that clients are served", lambda: clients(node, qm),
                 until=lambda seen: seen["served"] is True)


def wait_unserved(node: Node, cause: str, qm: str = QM) -> Any:
    """What the node says of the clients, once that is this cause, with a reason and a fix."""
    __tracebackhide__ = True
    return wait_for(f"{node} to say that clients are not served: {cause}", lambda: clients(node, qm),
                    until=lambda seen: seen["served"] is False and seen["cause"] == cause and
                    seen["reason"] and seen["fix"])


def wait_dropped(pair: Pair, load: Load, mark: Mark, blamed: str, primary: Node | None = None) -> None:
    """The primary, A unless it is given, serves alone and has raised the alarm with this cause."""
    __tracebackhide__ = True
    primary = primary or pair.a
    load.wait_progress(SERVED_WITHIN_SECONDS)
    [alarm] = [notice for notice in mark.expect(primary, DROPPED, allow="*") if notice.id == DROPPED]
    seen = report(primary)
    assert blamed in alarm.text and blamed in seen["dropped"] and seen["status"] != "Normal"
    wait_served(*pair.nodes)


def open_alarms(node: Node, qm: str = QM) -> list[object]:
    last = {notice.subject: notice for notice in node.notices()}
    return [notice for subject in _ALARMS
            if (notice := last.get(f"{subject}:{qm}")) and not notice.id.endswith("I")]


def forget_drops(pair: Pair, mark: Mark) -> None:
    """Restart mqhad where it has dropped its peer, or each later drop would double a back-off of seconds."""
    for node in pair.nodes:
        if any(notice.id == DROPPED for notice in mark.since(node)):
            node.run("systemctl restart mqhad")
            wait_served(node)


@contextmanager
def judged(pair: Pair, allow: str = "", *, qm: str = QM, primary: Node | None = None,
           **writing: Any) -> Iterator[tuple[Load, Mark]]:
    """Gives a load, made with `writing`, and a mark. The block must repair what it breaks.

    Then the pair must be Normal unaided, with nothing lost, one writer and no failure left. Both nodes must
    say that clients are served, have ended each alarm, and have said nothing beyond `PASSING` and `allow`.
    """
    __tracebackhide__ = True
    mark = pair.mark()
    with Load(also=pair.nodes, **writing) as load:
        yield load, mark
        judge(pair, load, primary, qm)
    wait_served(*pair.nodes, qm=qm)
    if pair.witness:
        pair.wait_witnessed()
    for node in pair.nodes:
        node.wait_status({"HA blocked location": "None", "HA failed action": ""}, qm)
        wait_for(f"the alarms of {node} to end", lambda: open_alarms(node, qm), until=lambda left: not left)
        mark.expect(node, "", allow=f"{PASSING} {allow}")
    forget_drops(pair, mark)


@contextmanager
def worker_stopped(role: str, *nodes: Node) -> Iterator[None]:
    """mqhad keeps what that worker last told it. The worker's own children only act when it asks."""
    def signal(name: str) -> None:
        for node in nodes:
            node.run(f"pkill -{name} --parent $(systemctl show -P MainPID mqhad) -f 'mqha-worker {role}$'")

    signal("STOP")
    yield
    signal("CONT")
