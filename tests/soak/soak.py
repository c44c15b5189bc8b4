#!/usr/bin/python3
"""Runs seeded random faults in the lab under load, and checks after each episode that nothing was lost."""

import argparse
import itertools
import random
import sys
import time
import traceback
from pathlib import Path

sys.dont_write_bytecode = True
sys.path[1:1] = [str(Path(__file__).resolve().parents[1] / name) for name in ("lab", "cluster")]

import episode  # noqa: E402
import plan  # noqa: E402
import unfenced  # noqa: E402
from faults import KINDS  # noqa: E402
from harness import LabError, Pair  # noqa: E402
from harness.rig import Rig  # noqa: E402
from mqlab import lab  # noqa: E402
from mqlab.base import REPOSITORY  # noqa: E402
from oracle import Lost  # noqa: E402
from tally import Tally, record, totals  # noqa: E402

MAX_MINUTES = 20
LEDGER = REPOSITORY / "build/soak.jsonl"


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Kinds: {', '.join(KINDS)}")
    parser.add_argument("--seed", type=int, default=random.randrange(10 ** 6), help="default: a random one")
    parser.add_argument("--minutes", type=float, default=10, help=f"default: 10; at most {MAX_MINUTES}")
    parser.add_argument("--episode", type=int, metavar="N", help="run only this episode of the seed")
    parser.add_argument("--kind", choices=KINDS, metavar="KIND", help="only this fault, with no second")
    parser.add_argument("--then", choices=KINDS, metavar="KIND", help="always this second fault")
    parser.add_argument("--no-fencing", action="store_true",
                        help="turn fencing off, and succeed only if messages are found lost")
    options = parser.parse_args()
    if not 0 < options.minutes <= MAX_MINUTES:
        parser.error(f"--minutes must be above 0 and at most {MAX_MINUTES}; run several batches for more")
    return options


def run_episodes(pair: Pair, options: argparse.Namespace, tally: Tally, began: float) -> None:
    # The last episode needs time to end.
    last_start = began + options.minutes * 60 - min(60, options.minutes * 15)
    for number in itertools.count(1) if options.episode is None else [options.episode]:
        tally.episodes += 1
        print(f"Episode {number}, at {time.monotonic() - began:.0f} s", flush=True)
        if options.no_fencing:
            unfenced.run(pair, tally)
        else:
            episode.run(pair, plan.draw(pair, options.seed, number, options.kind, options.then), tally)
        if time.monotonic() > last_start:
            return


def report_failure(rig: Rig, options: argparse.Namespace, number: int, error: Exception) -> None:
    if not isinstance(error, (AssertionError, LabError)):
        traceback.print_exception(error)
    logs = REPOSITORY / f"build/logs/soak-{options.seed}-{number}"
    fixed = "".join(f" --{name} {kind}" for name in ("kind", "then") if (kind := getattr(options, name)))
    print(f"\nFAILED: seed {options.seed}, episode {number}: {error}\nLogs: {logs}\n"
          f"Again: tests/soak/soak.py --seed {options.seed} --episode {number}{fixed}"
          f"{' --no-fencing' if options.no_fencing else ''}", flush=True)
    rig.after_failure(logs)


def run_batch(rig: Rig, options: argparse.Namespace) -> bool:
    began, tally = time.monotonic(), Tally()
    print(f"Seed {options.seed}, for {options.minutes:g} minutes", flush=True)
    pair = rig.baseline()
    if options.no_fencing:
        unfenced.disable_fencing(pair)
    try:
        run_episodes(pair, options, tally, began)
        passed = not options.no_fencing
        if not passed:
            print("\nFAILED: fencing was off, and no message was found lost")
    except Exception as error:
        tally.lost = error.count if isinstance(error, Lost) else 0
        passed = options.no_fencing and tally.lost > 0
        if passed:
            print(f"\nCaught, as it must be without fencing: {error}")
        else:
            report_failure(rig, options, tally.episodes if options.episode is None else options.episode,
                           error)
    record(LEDGER, tally, seed=options.seed, fencing=not options.no_fencing, passed=passed,
           seconds=round(time.monotonic() - began))
    print(f"\nThis batch, of seed {options.seed}\n{tally}\n\n{totals(LEDGER)}")
    return passed


def main() -> int:
    options = parse()
    try:
        lab.become_root()
        with lab.claimed():
            rig = Rig()
            try:
                return 0 if run_batch(rig, options) else 1
            finally:
                rig.close()
    except (LabError, AssertionError) as error:
        print(f"soak: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
