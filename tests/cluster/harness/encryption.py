"""The setting and the state of encryption, and a capture of the cables from the host's side."""

import json
import re
import socket
import struct
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from mqlab import network
from mqlab.image import CONFIG_FILE

from .node import Node
from .waiting import wait_for

ESP = 50
RULE = "allow IP protocol 50 (ESP)"

_TCP = 6
_REPLICATION_PORTS = range(7800, 7864)
_ETH_P_ALL, _IPV4 = 3, b"\x08\x00"
_SO_RCVBUFFORCE, _SOL_PACKET, _PACKET_STATISTICS = 33, 263, 6
_CLIENTS = socket.inet_aton(network.own_cable("eth0").address)


def set_encryption(word: str | None, *nodes: Node) -> None:
    """None gives the default again."""
    added = f" && printf '[network]\\nencryption = {word}\\n' >>{CONFIG_FILE}.new" if word else ""
    for node in nodes:
        node.run(f"sed '/^\\[network\\]$/d; /^encryption/d' {CONFIG_FILE} >{CONFIG_FILE}.new{added} && "
                 f"sync {CONFIG_FILE}.new && mv {CONFIG_FILE}.new {CONFIG_FILE} && sync -f /etc")


def encryption(node: Node) -> Any:
    return json.loads(node.run("mqha links --json").stdout)["encryption"]


def wait_encryption(state: str, *nodes: Node) -> None:
    __tracebackhide__ = True
    for node in nodes:
        wait_for(f"encryption on {node} to be {state}", lambda: encryption(node),
                 until=lambda seen: seen["state"] == state and not seen["problem"])


def wait_finding(node: Node, phrase: str) -> list[Any]:
    """All of doctor's findings, once the one about encryption has this phrase."""
    __tracebackhide__ = True
    return list(wait_for(f"doctor on {node} to say '{phrase}'",
                         lambda: json.loads(node.run("mqha doctor --json", check=False).stdout)["findings"],
                         until=lambda found: any(phrase in f"{each['problem']}; {each['fix']}"
                                                 for each in found if each["check"] == "encryption")))


def esp_keys(node: Node) -> set[str]:
    """In hexadecimal, from the kernel."""
    return set(re.findall(r"aead \S+ 0x([0-9a-f]{72})", node.run("ip xfrm state").stdout))


def leftovers(node: Node) -> str:
    """Whatever encryption keeps in the kernel and on disk."""
    return node.run("ip xfrm state; ip xfrm policy; tc filter show dev eth21 egress; "
                    "find /var/lib/mqha -maxdepth 1 -name encrypted", check=False).stdout


class Capture:
    """Every frame that a node sends on any cable, but for the management network and the clients' own."""

    def __init__(self) -> None:
        self.size = 0
        self.encrypted_bytes = 0
        self.clear_packets = 0  # of DRBD's ports
        self._frames: list[bytes] = []

    def take(self, frame: bytes) -> None:
        if frame[12:14] == _IPV4:
            if _CLIENTS in (frame[26:30], frame[30:34]):
                return
            if frame[23] == ESP:
                self.encrypted_bytes += len(frame)
            elif frame[23] == _TCP:
                ports = struct.unpack_from("!HH", frame, 14 + 4 * (frame[14] & 15))
                self.clear_packets += any(port in _REPLICATION_PORTS for port in ports)
        self.size += len(frame)
        self._frames.append(frame)

    def holds(self, needles: Mapping[str, bytes]) -> set[str]:
        """The names of those that it has."""
        everything = b"".join(self._frames[:])
        return {name for name, needle in needles.items() if needle in everything}


@contextmanager
def capturing() -> Iterator[Capture]:
    """It sees a frame before any cut or firewall does, and fails if it has missed one."""
    capture, ending = Capture(), threading.Event()
    with network.entered():
        tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(_ETH_P_ALL))

    def listen() -> None:
        while True:
            try:
                frame, (name, _, kind, *_) = tap.recvfrom(1 << 17, socket.MSG_DONTWAIT)
            except BlockingIOError:
                if ending.is_set():
                    return
                ending.wait(0.02)
                continue
            if kind != socket.PACKET_OUTGOING and re.fullmatch(r"n\d-eth\d+", name):
                capture.take(frame)

    with tap:
        tap.setsockopt(socket.SOL_SOCKET, _SO_RCVBUFFORCE, 512 << 20)
        listener = threading.Thread(target=listen, daemon=True)
        listener.start()
        try:
            yield capture
        finally:
            ending.set()
            listener.join(60)
        _, missed = struct.unpack("II", tap.getsockopt(_SOL_PACKET, _PACKET_STATISTICS, 8))
        assert not missed and not listener.is_alive(), f"the capture has missed {missed} frames"
