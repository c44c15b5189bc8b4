"""The gratuitous ARP that the clients' network hears."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from mqlab import network
from mqlab.network import Cable

from .baseline import FLOATING
from .node import Node
from .waiting import wait_for

_ETH_P_ARP = 0x0806
_OPERATION, _SENDER_MAC, _SENDER_IP, _TARGET_IP = slice(6, 8), slice(8, 14), slice(14, 18), slice(24, 28)

# Longer than any pause between the repeats of one announcement.
_QUIET_SECONDS = 3


class Announcements:
    """Those of the floating address. Get one from `listening`."""

    def __init__(self, listener: socket.socket) -> None:
        self._listener = listener
        self._heard: list[tuple[str, bytes]] = []
        self._last = time.monotonic()

    def _drain(self) -> None:
        with suppress(BlockingIOError):
            while packet := self._listener.recv(128, socket.MSG_DONTWAIT):
                if packet[_SENDER_IP] == packet[_TARGET_IP] == socket.inet_aton(FLOATING):
                    self._heard.append((packet[_SENDER_MAC].hex(":"), packet[_OPERATION]))
                    self._last = time.monotonic()

    def count(self, node: Node) -> int:
        """How often the node has announced it. A request and a reply count as one."""
        self._drain()
        mac = Cable(node.number, "eth0").mac
        return max(self._heard.count((mac, operation)) for operation in (b"\0\1", b"\0\2"))

    def wait_repeated(self, node: Node, times: int = 3) -> None:
        __tracebackhide__ = True
        wait_for(f"{node} to announce {FLOATING} {times} times", lambda: self.count(node),
                 until=lambda count: count >= times)

    def start_afresh(self) -> None:
        """Wait until the announcements have ceased, and forget them."""
        def quiet() -> bool:
            self._drain()
            return time.monotonic() - self._last > _QUIET_SECONDS

        wait_for("the announcements to cease", quiet)
        self._heard.clear()


@contextmanager
def listening() -> Iterator[Announcements]:
    with network.entered():
        listener = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, 0)
        listener.bind((network.own_cable("eth0").bridge, _ETH_P_ARP))
    with listener:
        yield Announcements(listener)
