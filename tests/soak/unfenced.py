"""The control: without fencing, the oracle must find messages lost."""

import oracle
import walls
from harness import Load, Pair, wait_for
from harness.faults import SERVING, cut_replication, service_stopped
from recovery import Operator
from tally import Tally

_HOOK = "/usr/libexec/mqha/mqha-hook"

# To DRBD, exit code 4 means that the peer's copy is outdated. From any other event it would stop a resync.
_AGREEING_HOOK = f"""#!/bin/sh
[ "$1" = fence-peer ] && exit 4
exec {_HOOK}.real "$@"
"""


def disable_fencing(pair: Pair) -> None:
    pair.spoil()
    for node in pair.nodes:
        node.run(f"mv {_HOOK} {_HOOK}.real && cat >{_HOOK} && chmod 755 {_HOOK} && sync",
                 stdin=_AGREEING_HOOK)


def _write_alone_and_die(pair: Pair, load: Load, tally: Tally) -> None:
    """A's monitor and mqhad would soon tell B and the witness what the hook did not, so it reaches neither.

    With the real hook, A would stay frozen and acknowledge nothing.
    """
    if pair.witness:
        walls.build(pair.a, pair.witness)
    with service_stopped(pair.b, "mqha-peer"):
        print(f"   cut-replication on {pair.a}, which can tell nobody", flush=True)
        cut_replication(pair, load)
        print(f"   meanwhile: power-cut on {pair.a}", flush=True)
        pair.a.power_off()
    if pair.witness:
        walls.remove(pair.a, pair.witness)
    tally.faults.update(["cut-replication", "power-cut"])


def run(pair: Pair, tally: Tally) -> None:
    with Load(also=pair.nodes) as load:
        try:
            _write_alone_and_die(pair, load, tally)
            verdict = wait_for(f"{pair.b} to serve or refuse", pair.b.status,
                               until=lambda status: status["HA cannot start here"] or status.shows(SERVING))
            if verdict.shows(SERVING):
                oracle.check_messages(pair, load, excused=False)
            pair.a.heal()
            pair.a.power_on()
            Operator(pair).settle(pair.a)
            oracle.check_messages(pair, load, excused=False)
        finally:
            tally.acknowledged += len(load.acked)
