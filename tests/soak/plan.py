"""Drawing episodes from a seed. Nothing here depends on what the lab does."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random

from faults import LINKS, Blackout, DiskFailure, Fault, PowerCut, ShortPause, kinds_for
from harness import Pair

_SECOND_FAULT_SHARE = 0.7
_OVERLAP_SHARE = 0.5
_CUE_SHARE = 0.6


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
                any({link for fault in faults for link in fault.links} >= set(LINKS) for faults in together))


class _Deck:
    """Deals every card before it deals any again, so that no kind is left to chance."""

    def __init__(self, pair: Pair, random: Random) -> None:
        self._pair, self._random = pair, random
        self._kinds = kinds_for(pair.witness is not None)
        self._cards: list[str] = []

    def step(self, kind: str) -> Step:
        fault = self._kinds[kind].make(self._pair, self._random.choice(self._pair.nodes))
        return Step(kind, fault, self._random.uniform(*fault.seconds))

    def deal(self) -> Step:
        if not self._cards:
            self._cards = [name for name, kind in self._kinds.items() for _ in range(kind.cards)]
            self._random.shuffle(self._cards)
        return self.step(self._cards.pop())

    def pick(self, fits: Callable[[Fault], bool]) -> Step | None:
        """The next of the remaining cards that fits."""
        for index in reversed(range(len(self._cards))):
            if fits((step := self.step(self._cards[index])).fault):
                del self._cards[index]
                return step
        return None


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


def _second(deck: _Deck, random: Random, first: Fault, then: str | None) -> Step | None:
    if then is not None:
        tries = (deck.step(then) for _ in range(20))
        return next((step for step in tries if _spares_a_copy(first, step.fault)), None)
    # A fault of the witness matters only when the pair then needs it.
    if first.of_witness:
        return deck.pick(lambda second: not second.mild)
    if random.random() < _SECOND_FAULT_SHARE:
        return deck.pick(lambda second: _spares_a_copy(first, second))
    return None


def _combine(random: Random, first: Step, second: Step) -> Plan:
    one, other = first.fault, second.fault
    wanted = one.of_witness or other.of_witness or random.random() < _OVERLAP_SHARE
    overlap = wanted and _can_overlap(one, other)
    cue_comes = one.may_move if overlap else not one.mild
    on_cue = cue_comes and random.random() < _CUE_SHARE
    return Plan(first, second, overlap, on_cue, random.uniform(0, 0.5 if one.mild else 3))


def draw(pair: Pair, seed: int, kind: str | None = None, then: str | None = None) -> Iterator[Plan]:
    """Without end. `kind` and `then` fix the first and the second fault. `kind` alone means no second."""
    random = Random(seed)
    deck = _Deck(pair, random)
    while True:
        first = deck.step(kind) if kind else deck.deal()
        second = None if kind and not then else _second(deck, random, first.fault, then)
        yield _combine(random, first, second) if second else Plan(first)
