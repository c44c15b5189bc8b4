"""A default-deny firewall for each node, which passes only what `mqha ports` prints on that node.

It sits on the host's end of the node's cables, since UML's nftables cannot filter IP, and so it outlasts a
reboot. It keeps no state: a reply is whatever comes back between a flow's addresses and ports and opens no
TCP connection. A TCP flow that is no longer printed opens no more, and those that it has opened go on, as
they would behind a firewall that tracks them. The management network is not filtered.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import RLock
from typing import TYPE_CHECKING, Any

from . import network
from .base import LabError, run
from .network import Cable

if TYPE_CHECKING:
    from .machine import Machine

Flow = Mapping[str, Any]

_TABLE = "table bridge firewall"
_REMOVE = f"add {_TABLE}\ndelete {_TABLE}\n"
# After the cuts, so that what they drop is not blamed on the firewall.
_HOOKS = {"out": ("prerouting", "iifname"), "in": ("postrouting", "oifname")}
_PRIORITY = -200
_ASK_TIMEOUT = 20

# The commands after which `mqha ports` may print something else.
_CHANGES = re.compile(r"\b(crtmqm|dltmqm|crthagrp|prepareha|dlthagrp|sethagrp -[ie]|mqha\.conf|mqha "
                      r"(create|restore|delete|(un)?replicate|prepare|(un)?pair|witness (add|remove)|"
                      r"dr (add|remove|prepare|(un)?link)|ensure|set|"
                      r"dns (set|remove)|route (create|apply|delete)|contend (enable|disable))|"
                      r"(crt|dlt)drsecondary|mqrestore)\b")

# In the SNMP scenarios a node also plays the site's manager, which is no part of mqha.
_TRAP_RECEIVER: Flow = {"direction": "in", "interface": "eth0", "protocol": "udp", "ports": "162"}

_lock = RLock()
_nodes: Sequence["Machine"] = ()
_flows: dict[int, list[Flow]] = {}


def _ends(flow: Flow, source: str, destination: str) -> str:
    """Matches its addresses and ports. Giving "d" for the source and "s" for the other matches replies."""
    words = []
    for side, address, ports in ((source, flow.get("source_address"), flow.get("source_ports")),
                                 (destination, flow.get("destination_address"), flow.get("ports"))):
        if address:
            words.append(f"{'ip6' if ':' in address else 'ip'} {side}addr {address}")
        if ports:
            words.append(f"{flow['protocol']} {side}port {ports}")
    return " ".join(words)


def _matches(flow: Flow) -> Iterator[tuple[str, str]]:
    """Each direction in which the flow lets something pass, and what."""
    way, protocol = flow["direction"], flow["protocol"]
    if protocol == "arp":
        yield way, "ether type arp"
    elif protocol in ("icmp", "icmpv6"):
        yield way, f"{protocol} type {{ {flow['types']} }}"
    elif protocol == "esp":
        yield way, f"{_ends(flow, 's', 'd')} ip protocol 50"
    elif protocol in ("tcp", "udp"):
        opens_nothing = " tcp flags & (syn | ack) != syn" if protocol == "tcp" else ""
        yield way, _ends(flow, "s", "d") + (opens_nothing if flow.get("closed") else "")
        yield "in" if way == "out" else "out", _ends(flow, "d", "s") + opens_nothing
    else:
        raise LabError(f"the lab's firewall does not know the protocol of {flow}")


def script(hosts: Iterable[tuple[Sequence[Cable], Sequence[Flow]]]) -> str:
    """For nft: replaces all rules in one step, and keeps the record of what was dropped."""
    lines = [f"add {_TABLE}", f"flush {_TABLE}",
             "add set bridge firewall dropped "
             "{ type ifname . inet_proto . inet_service; flags dynamic; size 4096; }"]
    for way, (hook, _) in _HOOKS.items():
        lines.append(f"add chain bridge firewall {hook} {{ type filter hook {hook} priority {_PRIORITY}; }}")
    for cables, flows in hosts:
        for cable in (cable for cable in cables if cable.interface != network.MANAGEMENT):
            passing = [match for flow in flows if flow.get("interface") in (None, cable.interface)
                       for match in _matches(flow)]
            for way, (hook, tap) in _HOOKS.items():
                chain = f"bridge firewall {cable.tap}-{way}"
                lines += [f"add chain {chain}",
                          f'add rule bridge firewall {hook} {tap} "{cable.tap}" goto {cable.tap}-{way}',
                          *(f"add rule {chain} {match} accept" for each, match in passing if each == way),
                          f"add rule {chain} meta l4proto {{ tcp, udp }} "
                          f"add @dropped {{ {tap} . meta l4proto . th dport }}",
                          f"add rule {chain} counter drop"]
    return "\n".join(lines) + "\n"


def _nft(*words: str, stdin: str = "") -> str:
    return run(*network.ENTER, "nft", *words, stdin=stdin)


def _ask(node: "Machine") -> list[Flow]:
    role = " --witness" if node.name == "Witness" else ""
    return list(json.loads(node.run(f"mqha ports --json{role}", timeout=_ASK_TIMEOUT).stdout))


def _succeed(old: Sequence[Flow], new: Sequence[Flow]) -> list[Flow]:
    closed = ({**flow, "closed": True} for flow in old if flow["protocol"] == "tcp"
              if {key: value for key, value in flow.items() if key != "closed"} not in new)
    return [*new, *closed]


def _load() -> None:
    _nft("-f", "-", stdin=script((node.cables, [*_flows[node.number], _TRAP_RECEIVER]) for node in _nodes))


def is_on() -> bool:
    return bool(_nodes)


def turn_on(nodes: Sequence["Machine"]) -> None:
    """All must be running. From now on the rules follow the commands that this process runs on them."""
    global _nodes
    with _lock, ThreadPoolExecutor(len(nodes)) as pool:
        _flows.update(zip((node.number for node in nodes), pool.map(_ask, nodes)))
        _nodes = nodes
        _load()


def turn_off() -> None:
    global _nodes
    with _lock:
        if _nodes and network.exists():
            _nft("-f", "-", stdin=_REMOVE)
        _nodes = ()


def refresh() -> None:
    """Ask each node again. One that is off, or cannot answer, keeps its rules."""
    def ask(node: "Machine") -> None:
        with suppress(LabError):
            if node.reachable():
                _flows[node.number] = _succeed(_flows[node.number], _ask(node))

    with _lock:
        before = dict(_flows)
        with ThreadPoolExecutor() as pool:
            list(pool.map(ask, _nodes))
        if _flows != before:
            _load()


def follower(command: str) -> Callable[[], None] | None:
    """What is to be called once this command has ended, if anything."""
    return refresh if _nodes and _CHANGES.search(command) else None


@contextmanager
def lifted() -> Iterator[None]:
    """In the block everything passes. Afterwards all nodes must be running."""
    nodes = _nodes
    turn_off()
    yield
    if nodes:
        turn_on(nodes)


def dropped() -> set[tuple[str, str, int]]:
    """The tap, the protocol and the destination port of all TCP and UDP dropped since it was turned on."""
    listing = json.loads(_nft("-j", "list", "set", "bridge", "firewall", "dropped"))["nftables"]
    found = (each["concat"] for item in listing for each in item.get("set", {}).get("elem", []))
    return {(tap, protocol, port) for tap, protocol, port in found}


def listing() -> str:
    return _nft("list", *_TABLE.split()) if _nodes else "The firewall is off.\n"
