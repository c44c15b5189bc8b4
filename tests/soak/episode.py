"""One episode: faults under load, the mending, and the verdict. It begins and ends Normal on A."""

import time

import kernel
import oracle
from faults import Fault
from harness import QM, Load, Pair, wait_for
from plan import Plan, Step
from recovery import Operator
from tally import Tally

_MOVE_SECONDS = 5
_RESYNC_SECONDS = 12


def _mend(faults: list[Fault]) -> None:
    for fault in faults:
        fault.release()
    for fault in faults:
        fault.mend()
    for fault in faults:
        fault.finish()
    faults.clear()


def _strike(step: Step, in_force: list[Fault], tally: Tally, when: str = "") -> None:
    print(f"   {when}{step}", flush=True)
    if step.fault.inject():
        in_force.append(step.fault)
        tally.faults[step.kind] += 1
    else:
        print("      nothing to strike; not counted", flush=True)


def _await_cue(pair: Pair, plan: Plan) -> str:
    if not plan.on_cue:
        time.sleep(plan.delay)
        return f"after {plan.delay:.1f} s"
    if plan.overlap:
        return "on a move" if kernel.see_move(pair, _MOVE_SECONDS) else "with no move seen"
    return "on replication's return" if kernel.see_resync(pair, _RESYNC_SECONDS) else "with no resync seen"


def _inflict(pair: Pair, plan: Plan, tally: Tally) -> None:
    in_force: list[Fault] = []
    _strike(plan.first, in_force, tally)
    if not plan.overlap:
        time.sleep(plan.first.seconds)
        _mend(in_force)
    if plan.second:
        cue = _await_cue(pair, plan)
        _strike(plan.second, in_force, tally, f"{'meanwhile' if plan.overlap else 'mended; then'}, {cue}: ")
        time.sleep(plan.second.seconds)
        # The later fault is released first, which keeps a short pause short.
        in_force.reverse()
        _mend(in_force)


def _steer_home(pair: Pair, operator: Operator) -> None:
    operator.settle(None)
    for verb in ("prefer", "move"):
        wait_for(f"mqha {verb} to succeed", lambda: pair.a.run(f"mqha {verb} {QM} {pair.a.host_name}"))


def run(pair: Pair, plan: Plan, tally: Tally) -> None:
    operator = Operator(pair, [name for fault in plan.faults for name in fault.owed])
    with Load(also=pair.nodes) as load:
        try:
            _inflict(pair, plan, tally)
            if any(fault.steers for fault in plan.faults):
                _steer_home(pair, operator)
            operator.settle(pair.a)
            load.wait_progress()
            oracle.check_notices(pair)
            load.stop()
            excused = plan.isolates and operator.needed["partition"] > 0
            tally.in_snapshots += oracle.check_messages(pair, load, excused)
            assert plan.isolates or not operator.saw_partitioned, \
                "Partitioned, though the nodes could reach each other"
        finally:
            tally.acknowledged += len(load.acked)
            tally.commands += operator.needed
    if operator.needed:
        oracle.drop_snapshots(pair)
