"""The lab's network namespace: a bridge for each network, a tap for each cable, and cuts."""

import ctypes
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .base import LabError, run

NAMESPACE = "mqha-lab"
ENTER = ["ip", "netns", "exec", NAMESPACE]
INTERFACES = ("eth0", "eth13", "eth17", "eth21")
MANAGEMENT = "mgmt"

_NETWORKS = {"eth0": 0, "eth13": 1, "eth17": 2, "eth21": 3, MANAGEMENT: 9}
_HOST_NUMBER = 254
_HANDLE = Path("/run/netns", NAMESPACE)
_CLONE_NEWNET = 0x40000000
_CUT_RULES = """
table bridge lab {
    set mute { type ifname; }
    set deaf { type ifname; }
    chain from_node { type filter hook prerouting priority -300; iifname @mute drop; }
    chain to_node { type filter hook postrouting priority -300; oifname @deaf drop; }
}
"""


@dataclass(frozen=True)
class Cable:
    """Joins one interface of one host to the bridge of its network."""

    host: int
    interface: str

    @property
    def tap(self) -> str:
        return f"n{self.host}-{self.interface}"

    @property
    def bridge(self) -> str:
        return f"br-{self.interface}"

    @property
    def mac(self) -> str:
        return f"02:77:00:00:{_NETWORKS[self.interface]:02x}:{self.host:02x}"

    @property
    def address(self) -> str:
        return f"10.77.{_NETWORKS[self.interface]}.{self.host}"


def exists() -> bool:
    return _HANDLE.exists()


def create(cables: Iterable[Cable]) -> None:
    run("ip", "netns", "add", NAMESPACE)
    steps = ["link set lo up"]
    for interface in _NETWORKS:
        own = Cable(_HOST_NUMBER, interface)
        steps += [f"link add {own.bridge} address {own.mac} type bridge forward_delay 0 mcast_snooping 0",
                  f"link set {own.bridge} up"]
        if interface in ("eth0", MANAGEMENT):
            steps.append(f"address add {own.address}/24 dev {own.bridge}")
    for cable in cables:
        steps += [f"tuntap add {cable.tap} mode tap vnet_hdr",
                  f"link set {cable.tap} addrgenmode none",
                  f"link set {cable.tap} master {cable.bridge} up"]
        if cable.interface == MANAGEMENT:
            steps.append(f"neighbour add {cable.address} lladdr {cable.mac} dev {cable.bridge} nud permanent")
    run("ip", "-n", NAMESPACE, "-batch", "-", stdin="\n".join(steps) + "\n")
    with entered():
        Path("/proc/sys/net/ipv4/conf/all/arp_ignore").write_text("1")
    _nft(_CUT_RULES)


def destroy() -> None:
    if exists():
        run("ip", "netns", "delete", NAMESPACE)


def _nft(script: str) -> None:
    run(*ENTER, "nft", "-f", "-", stdin=script)


def set_loss(cables: Iterable[Cable], *, from_node: bool, to_node: bool) -> None:
    """Choose, for all these cables at one instant, which directions drop every frame."""
    steps = []
    for cable in cables:
        for name, drop in (("mute", from_node), ("deaf", to_node)):
            element = f'element bridge lab {name} {{ "{cable.tap}" }}\n'
            # Adding first makes the deletion succeed whether or not the cable was cut.
            steps += [f"add {element}"] if drop else [f"add {element}", f"delete {element}"]
    _nft("".join(steps))


def losses() -> dict[str, set[str]]:
    """The taps whose node cannot send ("mute") and cannot receive ("deaf")."""
    listing = json.loads(run(*ENTER, "nft", "-j", "list", "table", "bridge", "lab"))["nftables"]
    return {item["set"]["name"]: set(item["set"].get("elem", [])) for item in listing if "set" in item}


def _switch(descriptor: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(descriptor, _CLONE_NEWNET) != 0:
        raise LabError(f"cannot change network namespace: {os.strerror(ctypes.get_errno())}")


@contextmanager
def entered() -> Iterator[None]:
    """Sockets that the calling thread makes meanwhile belong to the lab's network, and stay there."""
    if not exists():
        raise LabError("no lab is up")
    with open("/proc/thread-self/ns/net") as home, _HANDLE.open() as lab:
        _switch(lab.fileno())
        try:
            yield
        finally:
            _switch(home.fileno())
