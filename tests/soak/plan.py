"""Drawing episodes from a seed. Nothing here depends on what the lab does."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from random import Random

from faults import Blackout, DiskFailure, Fault, Kind, PowerCut, ShortPause, Split, plain_kinds
from harness import Pair
from stalls import STALL_KINDS

_SECOND_FAULT_SHARE = 0.7
_OVERLAP_SHARE = 0.5
_CUE_SHARE = 0.6
# More than half, because some find nothing to strike.
_STALL_SHARE = 0.55
_HELD_SHARE = {True: 0.6, False: 0.25}  # of stalls, and of the rest
_HELD_SECONDS = 1.0


def kinds_for(witness: bool) -> dict[str, Kind]:
    return plain_kinds(witness) | STALL_KINDS


@dataclass(frozen=True)
class Step:
    kind: str
    fault: Fault
    seconds: float
    held: bool = False  # after its seconds, it stays until clients are served or status has said why not

    def __str__(self) -> str:
        time = "until the pair has dealt with it" if self.held else f"for {self.seconds:.1f} s"
        return f"{self.kind} on {self.fault.node} {time}"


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
        """Whether two living nodes may be unable to reach each other at all, while clients reach both."""
        return any(fault.silences or isinstance(fault, Split) for fault in self.faults)


class _Deck:
    """Two piles: the stalls and the rest. Each deals every kind once, and then its other cards, before it
    deals any again, so that no kind is left to chance."""

    def __init__(self, pair: Pair, random: Random) -> None:
        self._pair, self._random = pair, random
        self._kinds = kinds_for(pair.witness is not None)
        self._piles: dict[bool, list[str]] = {True: [], False: []}
        self._dealt = {True: 0, False: 0}

    def step(self, kind: str) -> Step:
        fault = self._kinds[kind].make(self._pair, self._random.choice(self._pair.nodes))
        return Step(kind, fault, self._random.uniform(*fault.seconds))

    def _pile(self, stalls: bool) -> list[str]:
        if not (pile := self._piles[stalls]):
            names = [name for name in self._kinds if (name in STALL_KINDS) == stalls]
            for cards in ([name for name in names for _ in range(self._kinds[name].cards - 1)], names):
                pile += self._random.sample(cards, len(cards))
        return pile

    def deal(self) -> Step:
        step = self.pick(lambda _: True)
        assert step
        return step

    def pick(self, fits: Callable[[Fault], bool]) -> Step | None:
        """The next of the remaining cards that fits, if possible from the pile that is behind its share."""
        stalls_due = self._dealt[True] <= _STALL_SHARE * sum(self._dealt.values())
        for stalls in (stalls_due, not stalls_due):
            pile = self._pile(stalls)
            for index in reversed(range(len(pile))):
                if fits((step := self.step(pile[index])).fault):
                    del pile[index]
                    self._dealt[stalls] += 1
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
    if isinstance(first, (Blackout, ShortPause)) or not (first.bears(second) and second.bears(first)):
        return False
    if second.needs_writes and not (first.mild or isinstance(first, PowerCut)):
        return False
    return not (first.takes_node and second.needs_node and second.node is first.node)


def _second(deck: _Deck, random: Random, first: Fault, then: str | None) -> Step | None:
    if then is not None:
        tries = (deck.step(then) for _ in range(20))
        return next((step for step in tries if _spares_a_copy(first, step.fault)), None)
    # A fault of the witness matters only when the pair then needs it, and a latent one when it has to act.
    if first.of_witness or first.latent:
        return deck.pick(lambda second: not second.mild)
    if random.random() < _SECOND_FAULT_SHARE:
        return deck.pick(lambda second: _spares_a_copy(first, second))
    return None


def _combine(random: Random, first: Step, second: Step) -> Plan:
    one, other = first.fault, second.fault
    wanted = any(fault.of_witness or fault.latent for fault in (one, other))
    wanted = wanted or random.random() < _OVERLAP_SHARE
    overlap = wanted and _can_overlap(one, other)
    cue_comes = one.may_move if overlap else not one.mild
    on_cue = cue_comes and random.random() < _CUE_SHARE
    return Plan(first, second, overlap, on_cue, random.uniform(0, 0.5 if one.mild else 3))


def _hold(random: Random, step: Step, *meanwhile: Step) -> Step:
    """Only a fault that stays can show whether clients are served in time, so some do."""
    faults = [each.fault for each in (step, *meanwhile)]
    can = all(fault.holdable for fault in faults) and any(fault.lasts and not fault.mild for fault in faults)
    if can and random.random() < _HELD_SHARE[any(fault.stall for fault in faults)]:
        return replace(step, held=True, seconds=min(step.seconds, _HELD_SECONDS))
    return step


def _with_holds(random: Random, plan: Plan) -> Plan:
    if plan.second and plan.overlap:
        return replace(plan, second=_hold(random, plan.second, plan.first))
    return replace(plan, first=_hold(random, plan.first), second=plan.second and _hold(random, plan.second))


def draw(pair: Pair, seed: int, kind: str | None = None, then: str | None = None) -> Iterator[Plan]:
    """Without end. `kind` and `then` fix the first and the second fault. `kind` alone means no second."""
    random = Random(seed)
    deck = _Deck(pair, random)
    while True:
        first = deck.step(kind) if kind else deck.deal()
        second = None if kind and not then else _second(deck, random, first.fault, then)
        yield _with_holds(random, _combine(random, first, second) if second else Plan(first))
