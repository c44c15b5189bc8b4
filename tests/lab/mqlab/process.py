"""A detached process group, remembered in a file, so that only what the lab started is ever signalled."""

import os
import signal
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from .base import PATH, wait_until

_STATE, _GROUP, _THREADS, _STARTED = 0, 2, 17, 19


def _stat(pid: int | str) -> list[str] | None:
    """The fields of /proc/PID/stat after the name, unless the process has let go of all that it held."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")[2].split()
    except OSError:
        return None
    return None if not fields or (fields[_STATE] in "ZX" and int(fields[_THREADS]) <= 1) else fields


def _identity(pid: int) -> str | None:
    fields = _stat(pid)
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{pid} {fields[_STARTED]} {boot}" if fields else None


class ProcessGroup:
    def __init__(self, record: Path) -> None:
        self._record = record

    def start(self, argv: Sequence[str], log: Path) -> None:
        with log.open("ab") as output:
            child = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, cwd="/",
                                     env={"PATH": PATH, "TMPDIR": "/tmp", "HOME": "/tmp"},
                                     start_new_session=True)
        self._record.write_text(_identity(child.pid) or "")
        threading.Thread(target=child.wait, daemon=True).start()

    @property
    def leader(self) -> int | None:
        """The pid, while it still names the process that was started."""
        try:
            recorded = self._record.read_text()
            pid = int(recorded.partition(" ")[0])
        except (FileNotFoundError, ValueError):
            return None
        return pid if _identity(pid) == recorded else None

    @property
    def stopped(self) -> bool:
        fields = _stat(self.leader or 0)
        return fields is not None and fields[_STATE] == "T"

    def send(self, number: int) -> None:
        if leader := self.leader:
            with suppress(ProcessLookupError):
                os.killpg(leader, number)

    def kill(self) -> None:
        """Return once every member has released its files."""
        group = str(self.leader)
        self.send(signal.SIGKILL)

        def gone() -> bool:
            everyone = (_stat(name) for name in os.listdir("/proc") if name.isdigit())
            return not any(fields and fields[_GROUP] == group for fields in everyone)

        wait_until(f"process group {group} to end", gone, 60, interval=0.01)
