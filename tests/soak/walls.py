"""Parting two machines while each still reaches the third. Several walls may stand at once."""

from harness import Node
from mqlab import network
from mqlab.network import Cable

_standing: set[frozenset[int]] = set()


def _apply() -> None:
    network.set_apart((Cable(one, name), Cable(other, name))
                      for one, other in _standing for name in network.INTERFACES)


def build(one: Node, other: Node) -> None:
    _standing.add(frozenset((one.number, other.number)))
    _apply()


def remove(one: Node, other: Node) -> None:
    _standing.discard(frozenset((one.number, other.number)))
    _apply()
