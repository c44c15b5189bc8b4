"""A program that hangs all disks of a UML node while it runs: disk_holder.py PID CONSOLE.

One thread of the node's kernel does all its disk I/O, and this holds that thread in a ptrace stop. The
thread goes on when this program ends, in whatever way.
"""

import ctypes
import os
import signal
import sys
import time
from pathlib import Path

HOLDING, RESET = "holding", "the node has reset itself"

_PTRACE_SEIZE, _PTRACE_INTERRUPT = 0x4206, 0x4207
_ANY_THREAD = 0x40000000  # __WALL


def _disk_thread(pid: int) -> int:
    """Of the kernel's helpers, the one that has read the most."""
    helpers = [task for task in Path(f"/proc/{pid}/task").iterdir() if task.name != str(pid)]
    return int(max(helpers, key=lambda task: int((task / "io").read_text().split()[1])).name)


def _stop(thread: int) -> None:
    ptrace = ctypes.CDLL(None, use_errno=True).ptrace
    ptrace.argtypes = 4 * [ctypes.c_long]
    for request in (_PTRACE_SEIZE, _PTRACE_INTERRUPT):
        if ptrace(request, thread, 0, 0) != 0:
            sys.exit(f"ptrace: {os.strerror(ctypes.get_errno())}")
    os.waitpid(thread, _ANY_THREAD)


def hold(pid: int, console: Path) -> None:
    thread = _disk_thread(pid)
    with console.open("rb") as output:
        output.seek(0, os.SEEK_END)
        _stop(thread)
        print(HOLDING, flush=True)
        said = b""
        while os.waitpid(thread, _ANY_THREAD | os.WNOHANG)[0] == 0:
            said = said[-100:] + output.read()
            # UML would wait for the thread and meanwhile answer on the network, as no real machine does.
            if b"sysrq: Resetting" in said:
                print(RESET, flush=True)
                os.killpg(pid, signal.SIGKILL)
                return
            time.sleep(0.02)


if __name__ == "__main__":
    hold(int(sys.argv[1]), Path(sys.argv[2]))
