#!/usr/bin/python3
"""Cuts the power of a queue manager's primary under load, and counts what the clients lost."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

sys.dont_write_bytecode = True
sys.path[:0] = [str(Path(__file__).resolve().parent / name) for name in ("lab", "cluster")]

from harness import FLOATING, PORT, QM, LabError, Load, Node, Pair, baseline, wait_for  # noqa: E402
from mqlab import lab  # noqa: E402
from mqlab.state import Options  # noqa: E402

LOOK_AROUND = f"""
The lab is still up. Look around, and remove it when you are done:
    tests/lab/lab on Appliance1 mqcli status {QM}
    tests/lab/lab on Appliance2 mqha events
    tests/lab/lab on Appliance1 valkey-cli -h {FLOATING} -p {PORT} ping
    tests/lab/lab down
"""


def show(text: str) -> None:
    """One write for each line, since several threads print."""
    sys.stdout.write(f"{text}\n")
    sys.stdout.flush()


def step(text: str) -> None:
    show(f"\n== {text}")


class Follower:
    """Prints a node's notices as they happen, each once, across its reboots."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._seen = set(node.run("mqha events").stdout.splitlines())
        self._partial = b""

    def _print(self, line: str) -> None:
        if line not in self._seen:
            self._seen.add(line)
            show(f"   {self._node.name}  {line}")

    def _receive(self, data: bytes) -> None:
        *lines, self._partial = (self._partial + data).split(b"\n")
        for line in lines:
            self._print(line.decode(errors="replace"))

    def _catch_up(self) -> None:
        stored = wait_for(f"the notices of {self._node}", lambda: self._node.run("mqha events"))
        for line in stored.stdout.splitlines():
            self._print(line)

    @contextmanager
    def following(self) -> Iterator[None]:
        self._catch_up()
        self._partial = b""
        with self._node.open("mqha events --follow", stdout=self._receive):
            yield
        self._catch_up()


def operate(node: Node, command: str) -> None:
    show(f"   {node.name}# {command}")
    for line in node.run(command, timeout=300).stdout.splitlines():
        show(f"   {line}")


def demonstrate() -> int:
    step("Booting two appliances and forming their HA group")
    lab.down_if_demo()
    pair = Pair(lab.Lab.up(Options(demo=True)))
    a, b = pair.nodes
    notices_of_a, notices_of_b = Follower(a), Follower(b)

    with notices_of_b.following():
        with notices_of_a.following():
            step(f"Creating {QM} with the floating address {FLOATING}")
            operate(a, baseline.CREATE)
            pair.wait_normal(QM, primary=a)
            operate(a, baseline.ADD_FLOATING)
            operate(a, f"mqcli status {QM}")

        step(f"Writing numbered messages to {FLOATING}:{PORT}")
        with Load(limit=1800) as load:
            load.wait_progress(count=100)
            step(f"Cutting the power of {a}, the primary, after {len(load.acked)} acknowledgements")
            cut = time.monotonic()
            a.power_off()
            load.wait_progress(120, count=1)
            show(f"   {b} acknowledges, {time.monotonic() - cut:.1f} s after the cut")
            load.wait_progress(count=100)

            step(f"Powering {a} on; it catches up and, being preferred, takes {QM} back")
            a.power_on()
            with notices_of_a.following():
                pair.wait_normal(QM, primary=a, timeout=300)
                load.wait_progress(count=50)
            load.stop()
            lost = load.lost()

    step("The pair is Normal again")
    show(LOOK_AROUND)
    show(f"Longest outage: {load.outage():.2f} s")
    show(f"Messages acknowledged: {len(load.acked)}, lost: {len(lost)}")
    return 1 if lost else 0


def main() -> int:
    try:
        lab.become_root()
        with lab.claimed():
            return demonstrate()
    except (LabError, AssertionError) as error:
        print(f"demo: {error}", file=sys.stderr)
        if lab.is_running():
            print("demo: `tests/lab/lab logs DIR` saves the lab's logs; `tests/lab/lab down` removes it",
                  file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
