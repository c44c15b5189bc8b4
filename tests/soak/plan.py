"""Drawing an episode from a seed. Nothing here depends on what the lab does."""

from dataclasses import dataclass
from random import Random

from faults import FAMILIES, KINDS, LINKS, Blackout, DiskFailure, Fault, PowerCut, ShortPause
from harness import Pair

_SECOND_FAULT_SHARE = 0.6
_WEIGHTS = {"power": 4, "cable": 4, "link": 3, "pause": 2, "disk": 1, "kill": 4, "command": 3}


@dataclass(frozen=True)
class Step:
    kind: str
    fault: Fault
    seconds: float

    def __str__(self) -> str:
        return f"{self.kind} on {self.fault.node} for {self.seconds:.1f} s"


@dataclass(frozen=True)
class Plan:
    first: Step
    second: Step | None = None
    overlap: bool = False  # the first fault is still in force when the second strikes
    on_cue: bool = False  # the second waits for a move or a resync, instead of `delay`
    delay: float = 0

    @property
    def faults(self) -> list[Fault]:
        return [step.fault for step in (self.first, self.second) if step]

    @property
    def isolates(self) -> bool:
        """Whether two living nodes may be unable to reach each other at all."""
        together = [self.faults] if self.overlap else [[fault] for fault in self.faults]
        return (any(fault.silences for fault in self.faults) or
                any({link for fault in faults for link in fault.links} == set(LINKS) for faults in together))


def _step(random: Random, pair: Pair, kind: str | None) -> Step:
    if kind is None:
        (family,) = random.choices(list(_WEIGHTS), list(_WEIGHTS.values()))
        kind = random.choice(list(FAMILIES[family]))
    fault = KINDS[kind](pair, random.choice(pair.nodes))
    return Step(kind, fault, random.uniform(*fault.seconds))


def _spares_a_copy(first: Fault, second: Fault) -> bool:
    """With one disk failed, the other copy must stay within reach."""
    if isinstance(second, DiskFailure):
        return first.mild
    if isinstance(first, DiskFailure):
        return second.mild or (type(second) is PowerCut and second.node is first.node)
    return True


def _can_overlap(first: Fault, second: Fault) -> bool:
    if isinstance(first, (Blackout, ShortPause)):
        return False
    return not (first.takes_node and second.needs_node and second.node is first.node)


def draw(pair: Pair, seed: int, number: int, kind: str | None = None, then: str | None = None) -> Plan:
    """`kind` and `then` fix the first and the second fault. `kind` alone means no second."""
    random = Random(f"{seed}/{number}")
    first = _step(random, pair, kind)
    if then is None and (kind is not None or random.random() >= _SECOND_FAULT_SHARE):
        return Plan(first)
    for _ in range(100):
        second = _step(random, pair, then)
        if _spares_a_copy(first.fault, second.fault):
            overlap = random.random() < 0.5 and _can_overlap(first.fault, second.fault)
            on_cue = random.random() < 0.6 and not first.fault.mild
            return Plan(first, second, overlap, on_cue, random.uniform(0, 3))
    return Plan(first)
