"""One episode: faults under load, the mending, and the verdict. It begins and ends Normal on A."""

import math
import time

import kernel
import oracle
import service
from faults import Fault
from harness import QM, Load, Node, Pair, Unreachable, wait_for
from harness.stalls import forget_drops
from plan import Plan, Step
from recovery import Operator
from tally import Tally

_MOVE_SECONDS = 5
_RESYNC_SECONDS = 10


class _Striker:
    """Inflicts a plan, and tells the watch what clients are owed at each moment."""

    def __init__(self, pair: Pair, plan: Plan, tally: Tally, watch: service.Watch) -> None:
        self._pair, self._plan, self._tally, self._watch = pair, plan, tally, watch
        self._in_force: list[Fault] = []
        self.struck: list[tuple[Step, float]] = []

    def _owed(self, *more: Fault) -> bool:
        return service.owed([*(step.fault for step, _ in self.struck), *more])

    def _strike(self, step: Step, when: str = "") -> bool:
        print(f"   {when}{step}", flush=True)
        self._watch.expect(self._owed(step.fault))
        began = time.monotonic()
        try:
            hit = step.fault.inject()
        except Unreachable:  # the node has just reset itself
            hit = False
        if not hit:
            print("      nothing to strike; not counted", flush=True)
            self._watch.expect(self._owed())
            return False
        self._in_force.append(step.fault)
        self.struck.append((step, began))
        self._tally.faults[step.kind] += 1
        self._tally.stalls += step.fault.stall
        return True

    def _let_last(self, step: Step) -> None:
        time.sleep(step.seconds)
        if step.held:
            self._watch.await_verdict()
            self._tally.held += 1

    def _mend(self) -> None:
        # The later fault is released first, which keeps a short pause short.
        faults = self._in_force[::-1]
        self._in_force.clear()
        self._watch.expect(self._owed())
        for fault in faults:
            fault.release()
        # A node without room or memory may be unable to mend the other fault.
        for fault in sorted(faults, key=lambda fault: not fault.may_not_confirm):
            fault.mend()
        for fault in faults:
            fault.finish()
        self._watch.expect(self._owed(), mended=True)

    def _await_cue(self) -> str:
        pair, plan = self._pair, self._plan
        if not plan.on_cue:
            time.sleep(plan.delay)
            return f"after {plan.delay:.1f} s"
        if plan.overlap:
            return "on a move" if kernel.see_move(pair, _MOVE_SECONDS) else "with no move seen"
        seen = kernel.see_resync(pair, _RESYNC_SECONDS)
        return "on replication's return" if seen else "with no resync seen"

    def inflict(self) -> None:
        plan = self._plan
        struck = self._strike(plan.first)
        if not plan.overlap:
            if struck and plan.first.fault.lasts:
                self._let_last(plan.first)
            self._mend()
        if plan.second:
            when = f"{'meanwhile' if plan.overlap else 'mended; then'}, {self._await_cue()}: "
            if self._strike(plan.second, when):
                self._tally.second_faults += struck
                if plan.second.fault.lasts or plan.overlap:
                    self._let_last(plan.second)
            self._mend()


def _note_outages(load: Load, struck: list[tuple[Step, float]], tally: Tally) -> None:
    """An outage that had not ended when a second fault struck counts for both kinds."""
    second = struck[1][1] if len(struck) > 1 else math.inf
    for step, began in struck[:1]:
        tally.note_outage(step.kind, service.longest_outage(load, began, second), alone=True)
    for step, _ in struck if len(struck) > 1 else ():
        tally.note_outage(step.kind, service.longest_outage(load, second, math.inf), alone=False)


def _steer_home(pair: Pair, operator: Operator) -> None:
    operator.settle(None)
    for verb in ("prefer", "move"):
        wait_for(f"mqha {verb} to succeed", lambda: pair.a.run(f"mqha {verb} {QM} {pair.a.host_name}"))


def run(pair: Pair, plan: Plan, tally: Tally, journal_ends: dict[Node, int]) -> None:
    operator = Operator(pair, [name for fault in plan.faults for name in fault.owed])
    mark = pair.mark() if any(fault.stall and not fault.mild for fault in plan.faults) else None
    with Load(also=pair.nodes) as load, service.Watch(pair, load) as watch:
        try:
            striker = _Striker(pair, plan, tally, watch)
            striker.inflict()
            if any(fault.steers for fault in plan.faults):
                _steer_home(pair, operator)
            operator.settle(pair.a)
            load.wait_progress()
            if mark:  # the pair may have seemed at rest because it had not yet noticed the stall
                operator.settle(pair.a)
            oracle.check_notices(pair, journal_ends)
            watch.check()
            load.stop()
            _note_outages(load, striker.struck, tally)
            excused = not pair.witness and plan.isolates and operator.needed["partition"] > 0
            tally.in_snapshots += oracle.check_messages(pair, load, excused)
            assert plan.isolates or not operator.saw_partitioned, \
                "Partitioned, though the nodes could reach each other"
        finally:
            tally.acknowledged += len(load.acked)
            tally.commands += operator.needed
    if (operator.needed["partition"] or operator.needed["choose-copy"] or
            any(fault.leaves_snapshot for fault in plan.faults)):
        oracle.drop_snapshots(pair)
    if mark:
        forget_drops(pair, mark)
