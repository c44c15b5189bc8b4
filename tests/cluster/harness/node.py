"""A lab machine as an mqha operator sees it."""

import json
import re
import shlex
from dataclasses import dataclass, field
from typing import Any

from mqlab.machine import Machine

from .baseline import QM
from .waiting import wait_for


@dataclass(frozen=True)
class Notice:
    """One line of `mqha events --json`; `fields` is the whole object."""

    seq: int
    time: Any
    id: str
    text: str
    subject: str | None = None
    qm: str | None = None
    node: str | None = None
    interface: str | None = None
    fields: dict[str, Any] = field(default_factory=dict, compare=False)

    @staticmethod
    def parse(line: str) -> "Notice":
        fields = json.loads(line)
        optional = {name: fields.get(name) for name in ("subject", "qm", "node", "interface")}
        return Notice(fields["seq"], fields["time"], fields["id"], fields["text"], fields=fields, **optional)

    def __repr__(self) -> str:
        return f"#{self.seq} {self.id}: {self.text}"


class Status(dict[str, str]):
    """Label to value. A label that was not printed reads as the empty string."""

    def __missing__(self, label: str) -> str:
        return ""

    @staticmethod
    def parse(text: str) -> "Status":
        status = Status()
        for line in text.splitlines():
            if heading := re.fullmatch(r"QM\((.*?)\)\s*Status\((.*)\)\s*", line):
                status["QM"], status["Status"] = heading.groups()
            elif ":" in line:
                label, _, value = line.partition(":")
                status[label.strip()] = value.strip()
        return status

    def shows(self, wanted: dict[str, str]) -> bool:
        return all(self[label] == value for label, value in wanted.items())


class Node(Machine):
    """A node. From `mqlab.machine.Machine` it has:

    run(command, check=True, timeout=120, stdin="")   a root shell; gives .status, .stdout and .stderr
    start(command)      the same in the background; gives a job with wait(timeout, check), running, stdout,
                        signal(number) and kill(), which is also a context manager
    cut(*interfaces, one_way=False), heal(*interfaces)     with no interface, all of them
    power_off(), power_on(wait=True), reboot(), pause(), unpause()
    hang_disks(), release_disks(), disks_hang, drop_large_frames(*interfaces); see `mqlab.faults`
    name, host_name, address(interface="eth0"), powered, paused, reachable()
    """

    def status(self, qm: str = QM) -> Status:
        """`mqcli status QM` by label, plus "Status" from its first line."""
        return Status.parse(self.run(f"mqcli status {shlex.quote(qm)}").stdout)

    def wait_status(self, wanted: dict[str, str], qm: str = QM, timeout: float = 60) -> Status:
        """Wait until the status has all these values at once."""
        __tracebackhide__ = True
        return wait_for(f"{qm} on {self} to show {wanted}", lambda: self.status(qm), timeout,
                        until=lambda status: status.shows(wanted))

    def queue_managers(self) -> list[str]:
        """The names that `mqcli dspmq` lists."""
        return re.findall(r"^QM(?:NAME)?\((.*?)\)", self.run("mqcli dspmq").stdout, re.MULTILINE)

    def notices(self, since: int = 0) -> list[Notice]:
        """The stored notices whose `seq` is above `since`, oldest first."""
        stored = map(Notice.parse, self.run("mqha events --json").stdout.splitlines())
        return [notice for notice in stored if notice.seq > since]
