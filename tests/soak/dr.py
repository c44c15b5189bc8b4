#!/usr/bin/python3
"""Seeded faults over both sites and the WAN, under load. After each, the far copy must open."""

import argparse
import json
import random
import sys
import time
from pathlib import Path

sys.dont_write_bytecode = True
sys.path[:0] = [str(Path(__file__).resolve().parents[1] / name) for name in ("lab", "cluster")]

from harness import FLOATING, QM, LabError, Load, wait_for  # noqa: E402
from harness.dr import SLOW, WAN, protect, state, stated_safe, wait_copied  # noqa: E402
from harness.rig import Rig  # noqa: E402
from mqlab import lab  # noqa: E402
from mqlab.base import REPOSITORY  # noqa: E402

KILL = "systemctl kill --signal=KILL mqha-dr"


def faults(pair, far):
    """What strikes. `Pair.restore` undoes it."""
    a, b = pair.nodes

    def switch_twice():
        for _ in range(2):
            wait_copied(a)
            a.run(f"mqha dr switch {QM}", timeout=SLOW)

    return {
        "power cut of the primary": a.power_off,
        "power cut of the secondary": b.power_off,
        "power cut of the pair": lambda: [node.power_off() for node in pair.nodes],
        "power cut of the far site": far.power_off,
        "power cut of both sites": lambda: [node.power_off() for node in (a, b, far)],
        "pause of the far site": far.pause,
        "mqha-dr killed at the primary": lambda: a.run(KILL),
        "mqha-dr killed at the far site": lambda: far.run(KILL),
        "WAN cut": lambda: far.cut("wan"),
        "WAN cut one way": lambda: far.cut("wan", one_way=True),
        "WAN of the primary cut": lambda: a.cut("wan"),
        "WAN drops large frames": lambda: far.drop_large_frames("wan"),
        "WAN full": lambda: pair.lab.shape_wan(400, 0.05),
        "replication cut": lambda: a.cut("eth21"),
        "move": lambda: a.run(f"mqha move {QM} {b.host_name}", timeout=SLOW),
        "switch there and back": switch_twice,
    }


def check_far_copy(far, load, safe):
    held = json.loads(far.run(f"mqha dr test {QM} --json", timeout=SLOW).stdout)["queues"]
    depth = sum(queue["depth"] for queue in held if queue["name"] == load.key)
    owed = sum(ack.acked < safe for ack in load.acked)
    assert depth >= owed, f"the far copy has {depth} messages, and {owed} are older than its recovery point"


def episode(pair, far, strike, chance):
    with Load(also=[far], limit=1800) as load:
        wait_copied(pair.a)
        time.sleep(chance.uniform(0, 5))  # to fall anywhere in a round
        strike()
        time.sleep(chance.uniform(0, 15))
        if far.paused:
            far.unpause()
        far.power_on()
        # The copy is tried as the fault left it, before a new round can replace it.
        far.cut("wan")
        wait_for("a recovery point", lambda: state(far)["recovery_point_seconds"])
        check_far_copy(far, load, stated_safe(far))
        pair.restore()
        pair.lab.shape_wan(*WAN)
        load.wait_progress(at=FLOATING)
        wait_copied(pair.a)
        load.stop()
        load.assert_nothing_lost()
        load.assert_one_writer()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 32))
    parser.add_argument("--faults", type=int, default=100)
    args = parser.parse_args()
    chance = random.Random(args.seed)
    lab.become_root()
    with lab.claimed():
        rig = Rig()
        try:
            pair = rig.baseline(dr=True)
            far = protect(pair)
            kinds, pile = faults(pair, far), []
            for number in range(1, args.faults + 1):
                pile = pile or chance.sample(sorted(kinds), len(kinds))
                print(f"seed {args.seed}, fault {number}: {pile[-1]}", flush=True)
                episode(pair, far, kinds[pile.pop()], chance)
        except (LabError, AssertionError) as error:
            print(f"soak: {error}", file=sys.stderr)
            rig.after_failure(REPOSITORY / f"build/logs/soak-dr-{args.seed}")
            return 1
        finally:
            rig.close()
    print(f"The far copy opened after each of {args.faults} faults.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
