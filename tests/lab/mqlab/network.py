"""The lab's network namespace: a bridge for each network, a tap for each cable, cuts, and a router."""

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
UPLINK = "uplink"  # the witness's own network, which only `route` joins to another

WAN = "wan"  # between the sites
_NETWORKS = {"eth0": 0, "eth13": 1, "eth17": 2, "eth21": 3, UPLINK: 4, WAN: 5, MANAGEMENT: 9}
_HOST_NUMBER = 254
_HANDLE = Path("/run/netns", NAMESPACE)
_CLONE_NEWNET = 0x40000000
_CUT_RULES = """
table bridge lab {
    set mute { type ifname; }
    set deaf { type ifname; }
    set narrow { type ifname; }
    chain from_node {
        type filter hook prerouting priority -300
        iifname @mute drop
        iifname @narrow meta length > 1000 drop
    }
    chain to_node {
        type filter hook postrouting priority -300
        oifname @deaf drop
        oifname @narrow meta length > 1000 drop
    }
    chain between { type filter hook forward priority -300; }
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

    @property
    def address6(self) -> str:
        """Only the clients' network has IPv6 addresses."""
        if self.interface != "eth0":
            raise LabError(f"{self.interface} has no IPv6 address; only eth0 has")
        return f"fd77::{self.host}"


def own_cable(interface: str) -> Cable:
    """The lab's own place on a network. It has the address on eth0, the uplink and the management network."""
    return Cable(_HOST_NUMBER, interface)


def exists() -> bool:
    return _HANDLE.exists()


def create(cables: Iterable[Cable]) -> None:
    run("ip", "netns", "add", NAMESPACE)
    steps = ["link set lo up"]
    for interface in _NETWORKS:
        own = own_cable(interface)
        steps += [f"link add {own.bridge} address {own.mac} type bridge forward_delay 0 mcast_snooping 0",
                  f"link set {own.bridge} up"]
        if interface in ("eth0", UPLINK, MANAGEMENT):
            steps.append(f"address add {own.address}/24 dev {own.bridge}")
    if Path("/proc/sys/net/ipv6").exists():
        clients = own_cable("eth0")
        steps.append(f"address add {clients.address6}/64 dev {clients.bridge} nodad")
        with entered():
            Path("/proc/sys/net/ipv6/conf/default/disable_ipv6").write_text("0")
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


def set_loss(cables: Iterable[Cable], **drops: bool) -> None:
    """Choose what all these cables drop, at one instant; `losses` has the names of the choices."""
    steps = []
    for cable in cables:
        for name, drop in drops.items():
            element = f'element bridge lab {name} {{ "{cable.tap}" }}\n'
            # Adding first makes the deletion succeed whether or not the cable was cut.
            steps += [f"add {element}"] if drop else [f"add {element}", f"delete {element}"]
    _nft("".join(steps))


def set_apart(pairs: Iterable[tuple[Cable, Cable]]) -> None:
    """From now on exactly these pairs of cables cannot reach each other. Each still reaches the rest."""
    rules = [f'add rule bridge lab between iifname "{source.tap}" oifname "{target.tap}" drop\n'
             for one, other in pairs for source, target in ((one, other), (other, one))]
    _nft("".join(["flush chain bridge lab between\n", *rules]))


def drop_protocol(number: int) -> None:
    """No packet of this IP protocol crosses a bridge, until the next `set_apart`."""
    _nft(f"add rule bridge lab between ip protocol {number} drop\n")


def route(callers: Iterable[Cable], server: Cable, port: int | None) -> None:
    """Route between the clients' network and the uplink, through a firewall that drops all but the TCP
    connections that `callers` make to this port of `server`. With no port it drops everything."""
    # Where the host has br_netfilter, frames that merely cross a bridge come this way too.
    bridges = [own_cable(interface).bridge for interface in _NETWORKS]
    rules = [f'iifname "{bridge}" oifname "{bridge}" accept' for bridge in bridges]
    for caller in callers if port else ():
        rules += [f"ip saddr {caller.address} ip daddr {server.address} tcp dport {port} accept",
                  f"ip saddr {server.address} ip daddr {caller.address} tcp sport {port} "
                  "tcp flags & (syn | ack) != syn accept"]
    _nft("add table ip router\n"
         "add chain ip router firewall { type filter hook forward priority 0; policy drop; }\n"
         "flush chain ip router firewall\n"
         + "".join(f"add rule ip router firewall {rule}\n" for rule in rules))
    with entered():
        for interface in ("eth0", UPLINK):
            Path("/proc/sys/net/ipv4/conf", own_cable(interface).bridge, "forwarding").write_text("1")


def losses() -> dict[str, set[str]]:
    """The taps whose node cannot send ("mute"), cannot receive ("deaf"), or loses large frames ("narrow")."""
    listing = json.loads(run(*ENTER, "nft", "-j", "list", "table", "bridge", "lab"))["nftables"]
    return {item["set"]["name"]: set(item["set"].get("elem", [])) for item in listing if "set" in item}


def _switch(descriptor: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(descriptor, _CLONE_NEWNET) != 0:
        raise LabError(f"cannot change network namespace: {os.strerror(ctypes.get_errno())}")


@contextmanager
def entered(namespace: Path = _HANDLE) -> Iterator[None]:
    """Sockets that the calling thread makes meanwhile belong to the lab's network, and stay there."""
    if not namespace.exists():
        raise LabError("no lab is up")
    with open("/proc/thread-self/ns/net") as home, namespace.open() as lab:
        _switch(lab.fileno())
        try:
            yield
        finally:
            _switch(home.fileno())
