"""One episode: faults under load, the mending, and the verdict. It begins and ends Normal on A."""

import time

import kernel
import oracle
from faults import Fault
from harness import QM, Load, Node, Pair, wait_for
from plan import Plan, Step
from recovery import Operator
from tally import Tally

_MOVE_SECONDS = 5
_RESYNC_SECONDS = 10


def _mend(faults: list[Fault]) -> None:
    for fault in faults:
        fault.release()
    for fault in faults:
        fault.mend()
    for fault in faults:
        fault.finish()
    faults.clear()


def _strike(step: Step, in_force: list[Fault], tally: Tally, when: str = "") -> bool:
    print(f"   {when}{step}", flush=True)
    if not step.fault.inject():
        print("      nothing to strike; not counted", flush=True)
        return False
    in_force.append(step.fault)
    tally.faults[step.kind] += 1
    return True


def _await_cue(pair: Pair, plan: Plan) -> str:
    if not plan.on_cue:
        time.sleep(plan.delay)
        return f"after {plan.delay:.1f} s"
    if plan.overlap:
        return "on a move" if kernel.see_move(pair, _MOVE_SECONDS) else "with no move seen"
    return "on replication's return" if kernel.see_resync(pair, _RESYNC_SECONDS) else "with no resync seen"


def _inflict(pair: Pair, plan: Plan, tally: Tally) -> None:
    in_force: list[Fault] = []
    struck = _strike(plan.first, in_force, tally)
    if not plan.overlap:
        time.sleep(plan.first.seconds if struck and plan.first.fault.lasts else 0)
        _mend(in_force)
    if plan.second:
        when = f"{'meanwhile' if plan.overlap else 'mended; then'}, {_await_cue(pair, plan)}: "
        if _strike(plan.second, in_force, tally, when):
            tally.second_faults += struck
            time.sleep(plan.second.seconds if plan.second.fault.lasts or plan.overlap else 0)
        # The later fault is released first, which keeps a short pause short.
        in_force.reverse()
        _mend(in_force)


def _steer_home(pair: Pair, operator: Operator) -> None:
    operator.settle(None)
    for verb in ("prefer", "move"):
        wait_for(f"mqha {verb} to succeed", lambda: pair.a.run(f"mqha {verb} {QM} {pair.a.host_name}"))


def run(pair: Pair, plan: Plan, tally: Tally, journal_ends: dict[Node, int]) -> None:
    operator = Operator(pair, [name for fault in plan.faults for name in fault.owed])
    with Load(also=pair.nodes) as load:
        try:
            _inflict(pair, plan, tally)
            if any(fault.steers for fault in plan.faults):
                _steer_home(pair, operator)
            operator.settle(pair.a)
            load.wait_progress()
            oracle.check_notices(pair, journal_ends)
            load.stop()
            excused = not pair.witness and plan.isolates and operator.needed["partition"] > 0
            tally.in_snapshots += oracle.check_messages(pair, load, excused)
            assert plan.isolates or not operator.saw_partitioned, \
                "Partitioned, though the nodes could reach each other"
        finally:
            tally.acknowledged += len(load.acked)
            tally.commands += operator.needed
    if operator.needed["partition"] or operator.needed["choose-copy"]:
        oracle.drop_snapshots(pair)
