"""What a node holds, to show that a command left nothing behind; and small queue managers to try it with."""

import json
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Any
from xml.etree import ElementTree

from mqlab.remote import Job

from .baseline import QM
from .load import connect
from .node import Node
from .waiting import wait_for

SPARE = "SPARE"
SPARE_PORT = 6390
SPARE_FLOATING = "10.77.0.101"

# The marks of the baseline queue manager come and go with its state, so they are not listed.
_LISTING = f"""
lvs --noheadings -o lv_full_name,lv_size | sed 's/^/volume /'
drbdsetup events2 --now all | awk '$2 == "resource" {{ print "drbd", $3 }}'
findmnt -rn -o TARGET | grep /mqha/ | sed 's/^/mount /'
find /etc/drbd.d /etc/corosync /var/lib/mqha/qm /var/lib/mqha/volumes /var/lib/mqha/*.json \\
    /etc/systemd/system/*.wants/mqha* -maxdepth 1 ! -name '{QM}*' ! -name qm ! -name volumes \\
    ! -name neighbours.json ! -name peer-room.json
"""


class Exit(IntEnum):
    """The documented exit codes."""

    FAILED = 1
    USAGE = 2
    NOT_FOUND = 3
    REFUSED = 4
    UNAVAILABLE = 5
    TIMEOUT = 6
    DENIED = 7


def inventory(node: Node) -> set[str]:
    """Volumes, DRBD resources, mounts, files, and the ids in the CIB's configuration."""
    items = {" ".join(line.split()) for line in node.run(_LISTING, check=False).stdout.splitlines()}
    cib = node.run("cibadmin --query --scope configuration", check=False)
    if cib.status == 0:
        items |= {f"cib {element.tag} {element.get('id')}"
                  for element in ElementTree.fromstring(cib.stdout).iterfind(".//*[@id]")}
    return items


@contextmanager
def nothing_left(*nodes: Node) -> Iterator[None]:
    """After the block, each node must hold what it held before."""
    before = {node.name: inventory(node) for node in nodes}
    yield
    for node in nodes:
        wait_for(f"{node} to hold what it held before", lambda: sorted(inventory(node) ^ before[node.name]),
                 15, until=lambda difference: not difference)


def refused(node: Node, command: str, code: Exit, *phrases: str) -> None:
    """The command must end with this code and one line on standard error that has these phrases."""
    __tracebackhide__ = True
    result = node.run(command, check=False)
    assert result.status == code, f"{command}: expected {code!r}, got {result}"
    assert len(result.stderr.splitlines()) == 1, f"{command}: not one line: {result}"
    assert all(phrase in result.stderr for phrase in phrases), f"{command}: expected {phrases}, got {result}"


def await_output(job: Job, phrase: str) -> str:
    """The job's standard output, once it has this phrase."""
    __tracebackhide__ = True
    wait_for(f"'{phrase}' from {job.title}", lambda: job.stdout + job.stderr,
             until=lambda _: phrase in job.stdout, interval=0.01)
    return job.stdout


def report(node: Node, qm: str = QM) -> Any:
    return json.loads(node.run(f"mqha status {shlex.quote(qm)} --json").stdout)


def broker_pid(node: Node, qm: str = QM, state: str = "serving") -> int:
    return int(json.loads(node.run(f"cat /run/mqha/{qm}.{state}").stdout)["pid"])


def create_command(name: str = SPARE, port: int = SPARE_PORT) -> str:
    return f"mqcli crtmqm -sx -fs 64M -p {port} {shlex.quote(name)}"


def create(node: Node, name: str = SPARE, port: int = SPARE_PORT, floating: str | None = None) -> None:
    node.run(create_command(name, port))
    if floating:
        node.run(f"mqcli sethaint -m {shlex.quote(name)} -a -f {floating} -l eth0")


def delete(node: Node, name: str = SPARE) -> None:
    node.run(f"mqcli endmqm {shlex.quote(name)} && mqcli dltmqm {shlex.quote(name)}")


def soil(pair: Any, megabytes: int) -> None:
    """Leave other random bytes on each node, where its next volume of up to that size will be."""
    fill = ("import os; block = os.urandom(1 << 20); disk = os.open('/dev/mqha/soil', os.O_WRONLY); "
            f"[os.write(disk, block) for _ in range({megabytes})]; os.fsync(disk)")
    for job in [node.start(f'lvcreate -qy -n soil -L {megabytes}M mqha && python3 -c "{fill}" && '
                           "udevadm settle && lvremove -qy mqha/soil") for node in pair.nodes]:
        job.wait(900)


def _call(node: Node, port: int, *words: str) -> Any:
    def attempt() -> Any:
        with connect(node.address(), port) as client:
            return client.call(*words)

    return wait_for(f"the broker on {node}, port {port}", attempt, until=lambda _: True)


def store(node: Node, text: str, port: int = SPARE_PORT) -> None:
    """Leave a text with a broker, as soon as it answers."""
    _call(node, port, "SET", "keepsake", text)


def stored(node: Node, port: int = SPARE_PORT) -> Any:
    """The text that `store` left, or None."""
    return _call(node, port, "GET", "keepsake")
