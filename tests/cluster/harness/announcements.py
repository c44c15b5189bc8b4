"""The gratuitous ARP and the unsolicited neighbour advertisements that the clients' network hears."""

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

# An advertisement's type, code and flags (override alone), and the option for the target's MAC address.
_ADVERTISEMENT, _UNSOLICITED, _MAC_OPTION = b"\x88\0", b"\x20", b"\2\1"
_KIND, _FLAGS, _TARGET, _OPTION, _TARGET_MAC = (slice(0, 2), slice(4, 5), slice(8, 24), slice(24, 26),
                                                slice(26, 32))

# Longer than any pause between the repeats of one announcement.
_QUIET_SECONDS = 3


class Announcements:
    """Those of one floating address. Get one from `listening`."""

    def __init__(self, listener: socket.socket, address: str) -> None:
        self._listener = listener
        self._address = address
        self._heard: list[tuple[str, bytes]] = []
        self._last = time.monotonic()

    def _read(self, packet: bytes) -> tuple[str, bytes] | None:
        """The MAC address that it announces, and the kind of packet."""
        if self._listener.family == socket.AF_INET6:
            wanted = (_ADVERTISEMENT, _UNSOLICITED, socket.inet_pton(socket.AF_INET6, self._address),
                      _MAC_OPTION)
            if (packet[_KIND], packet[_FLAGS], packet[_TARGET], packet[_OPTION]) == wanted:
                return packet[_TARGET_MAC].hex(":"), _ADVERTISEMENT
        elif packet[_SENDER_IP] == packet[_TARGET_IP] == socket.inet_aton(self._address):
            return packet[_SENDER_MAC].hex(":"), packet[_OPERATION]
        return None

    def _drain(self) -> None:
        with suppress(BlockingIOError):
            while packet := self._listener.recv(128, socket.MSG_DONTWAIT):
                if heard := self._read(packet):
                    self._heard.append(heard)
                    self._last = time.monotonic()

    def count(self, node: Node) -> int:
        """How often the node has announced it. A request and a reply count as one."""
        self._drain()
        mac = Cable(node.number, "eth0").mac
        return max(self._heard.count((mac, kind)) for kind in (b"\0\1", b"\0\2", _ADVERTISEMENT))

    def wait_repeated(self, node: Node, times: int = 3) -> None:
        __tracebackhide__ = True
        wait_for(f"{node} to announce {self._address} {times} times", lambda: self.count(node),
                 until=lambda count: count >= times)

    def start_afresh(self) -> None:
        """Wait until the announcements have ceased, and forget them."""
        def quiet() -> bool:
            self._drain()
            return time.monotonic() - self._last > _QUIET_SECONDS

        wait_for("the announcements to cease", quiet)
        self._heard.clear()


@contextmanager
def listening(address: str = FLOATING) -> Iterator[Announcements]:
    with network.entered():
        if ":" in address:
            listener = socket.socket(socket.AF_INET6, socket.SOCK_RAW, socket.IPPROTO_ICMPV6)
        else:
            listener = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, 0)
            listener.bind((network.own_cable("eth0").bridge, _ETH_P_ARP))
    with listener:
        yield Announcements(listener, address)
