"""Collecting the evidence from a node."""

import shutil
from pathlib import Path

from .base import LabError
from .machine import Machine

_SOURCES = {
    "journal.log": "journalctl --merge --no-pager -o short-precise",
    "dmesg.log": "dmesg",
    "drbd.txt": "cat /proc/drbd; timeout 10 drbdsetup status --verbose --statistics",
    "var-lib-mqha.tar": "tar -C /var/lib --one-file-system -cf - mqha",
    "pacemaker.log": "cat /var/log/pacemaker/pacemaker.log",
    "processes.txt": "ps -eo pid,ppid,stat,wchan:24,time,args --forest",
    "cib.xml": "timeout 10 cibadmin -Q",
}


def collect(node: Machine, directory: Path) -> None:
    """Save all that the node will give; what it would not is listed in missing.txt."""
    directory.mkdir(parents=True, exist_ok=True)
    if node.console.exists():
        shutil.copy(node.console, directory / "console.log")
    missing = []
    for name, command in _SOURCES.items():
        output = bytearray()
        try:
            node.open(command, stdout=output.extend).wait(60)
        except LabError as error:
            missing.append(f"{name}: {error}\n")
        if output:
            (directory / name).write_bytes(output)
        elif not node.reachable():
            break
    (directory / "missing.txt").unlink(missing_ok=True)
    if missing:
        (directory / "missing.txt").write_text("".join(missing))
