"""The control: without fencing, the oracle must find messages lost."""

import oracle
from harness import Load, Pair, wait_for
from harness.faults import SERVING, cut_replication
from recovery import Operator
from tally import Tally

_HOOK = "/usr/libexec/mqha/mqha-hook"


def disable_fencing(pair: Pair) -> None:
    """To DRBD, exit code 4 means that the peer's copy is outdated."""
    pair.spoil()
    for node in pair.nodes:
        node.run(f"rm {_HOOK} && cat >{_HOOK} && chmod 755 {_HOOK} && sync", stdin="#!/bin/sh\nexit 4\n")


def run(pair: Pair, tally: Tally) -> None:
    with Load(also=pair.nodes) as load:
        try:
            print(f"   cut-replication on {pair.a}", flush=True)
            cut_replication(pair, load)
            print(f"   meanwhile: power-cut on {pair.a}", flush=True)
            pair.a.power_off()
            tally.faults.update(["cut-replication", "power-cut"])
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
