"""What must be true after an episode."""

import re

import kernel
from harness import QM, Load, Node, Pair, wait_for
from harness.faults import HEARTBEATS, snapshots
from harness.notices import faults as notice_faults
from harness.stalls import clients

# The last notice on each subject of a pair at rest. The quiet ones may never have come up.
_ALWAYS = {f"status:{QM}": "AMQ3599I", f"replication:{QM}": "AMQ3577I", f"control:{QM}": "AMQ3913I",
           f"preferred:{QM}": "AMQ3912I"}
_QUIET = {"peer": "AMQ3907I", "suspension": "AMQ3909I", "peer-suspension": "AMQ3908I",
          f"writes:{QM}": "MQHA1011I", f"waiting:{QM}": "MQHA1013I", f"yielded:{QM}": "MQHA1015I",
          f"failures:{QM}": "MQHA1022I", f"clients:{QM}": "MQHA1061I", f"stall:{QM}": "MQHA1071I",
          f"fallback:{QM}": "MQHA1073I", f"readiness:{QM}": "MQHA1091I", f"served:{QM}": "MQHA1171I",
          f"dropped:{QM}": "MQHA1173I", f"disk:{QM}": "MQHA1175I", f"connections:{QM}": "MQHA1177I",
          **{f"heartbeat:{link}": "AMQ3905I" for link in HEARTBEATS}}
_ROLES = {"Primary": "AMQ3902I", "Secondary": "AMQ3903I"}
_WITH_WITNESS = {"witness": "MQHA1051I"}
_PARTITIONED = "AMQ3596S"


class Lost(AssertionError):
    def __init__(self, numbers: list[int]) -> None:
        super().__init__(f"{len(numbers)} acknowledged messages are lost: {numbers[:20]}")
        self.count = len(numbers)


def _numbers_in(node: Node, snapshot: str, load: Load) -> set[int]:
    """From the broker's append-only files, in which each word follows a line with its length."""
    directory = node.run(f"mqha snapshot mount {snapshot}").stdout.strip()
    log = node.run(f"find {directory} -name '*.aof' -exec grep -ahF -A6 {load.key} {{}} +",
                   check=False).stdout
    words = " ".join(word for word in log.split() if not word.startswith("$"))
    return {int(number) for number in re.findall(rf"{load.key} \S+ n (\d+)", words)}


def _kept(pair: Pair) -> list[tuple[Node, str]]:
    return [(node, snapshot["name"]) for snapshot in snapshots(pair.a) for node in pair.nodes
            if snapshot["node"] == node.host_name]


def check_messages(pair: Pair, load: Load, excused: bool) -> int:
    """Return how many are only in a snapshot. `excused`: the nodes were isolated, and said Partitioned."""
    missing = set(load.lost())
    saved: set[int] = set()
    for node, name in _kept(pair) if excused else ():
        saved |= _numbers_in(node, name, load)
    if lost := sorted(missing - saved):
        raise Lost(lost)
    if not excused:
        load.assert_one_writer()
    return len(missing)


def drop_snapshots(pair: Pair) -> None:
    for node, name in _kept(pair):
        node.run(f"mqha snapshot drop {name} --yes")


def _untruths(pair: Pair, node: Node, since: int) -> list[str]:
    drbd, journal = kernel.state(node), node.notices()
    repeats = [found for found in notice_faults(journal, 0, ()) if found.startswith("repeats")]
    assert not repeats, f"{node}: {repeats}"
    if pair.witness:
        partitions = [notice for notice in journal if notice.id == _PARTITIONED and notice.seq > since]
        assert not partitions, f"{node} was Partitioned, despite the witness: {partitions}"
    if not kernel.in_sync(drbd):
        return [f"the status was Normal, and DRBD says {drbd}"]
    last = {notice.subject: notice for notice in journal}
    wanted = _ALWAYS | {f"role:{QM}": _ROLES[drbd["resource.role"]]}
    wanted |= _WITH_WITNESS if pair.witness else {}
    wanted |= {subject: id for subject, id in _QUIET.items() if subject in last}
    wrong = [f"{subject} should end with {id}, not {last.get(subject)}" for subject, id in wanted.items()
             if subject not in last or last[subject].id != id]
    if not wrong and f"'{pair.a.host_name}'" not in last[f"preferred:{QM}"].text:
        wrong.append(f"{pair.a} is preferred, despite {last[f'preferred:{QM}']}")
    if (role := node.status()["HA role"]) != drbd["resource.role"]:
        wrong.append(f"the status says {role}, and DRBD {drbd['resource.role']}")
    if not (said := clients(node))["served"]:
        wrong.append(f"clients are served, and the status says {said}")
    return wrong


def journal_ends(pair: Pair) -> dict[Node, int]:
    return kernel.on_both(pair, lambda node: max((notice.seq for notice in node.notices()), default=0))


def check_notices(pair: Pair, since: dict[Node, int]) -> None:
    """For a pair at rest that prefers A. `since`: where each journal ended before the batch."""
    kernel.on_both(pair, lambda node: wait_for(f"the notices of {node} to tell the truth",
                                               lambda: _untruths(pair, node, since[node]), 30,
                                               until=lambda wrong: not wrong))
