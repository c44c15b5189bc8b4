#!/usr/bin/python3
"""Runs seeded random faults in the lab under load, and checks after each episode the oracle's rules."""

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
from harness import LabError, Pair  # noqa: E402
from harness.rig import Rig  # noqa: E402
from mqlab import lab  # noqa: E402
from mqlab.base import REPOSITORY  # noqa: E402
from oracle import Lost, journal_ends  # noqa: E402
from plan import kinds_for  # noqa: E402
from recovery import Operator  # noqa: E402
from tally import Tally, record, totals  # noqa: E402

MAX_MINUTES = 90
LEDGER = REPOSITORY / "build/soak.jsonl"


def parse() -> argparse.Namespace:
    kinds, alone = kinds_for(True), kinds_for(False)
    more = [kind for kind in kinds if kind not in alone]
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"Kinds: {', '.join(alone)}. With --witness also: {', '.join(more)}.")
    parser.add_argument("--witness", action="store_true", help="give the pair a witness; excuse no partition")
    parser.add_argument("--seed", type=int, default=random.randrange(10 ** 6), help="default: a random one")
    parser.add_argument("--minutes", type=float,
                        help=f"at most {MAX_MINUTES}, which is the default with --faults; otherwise 10")
    parser.add_argument("--faults", type=int, metavar="N", help="end once this many have struck")
    parser.add_argument("--episode", type=int, metavar="N", help="run only this episode of the seed")
    parser.add_argument("--kind", choices=kinds, metavar="KIND", help="only this fault, with no second")
    parser.add_argument("--then", choices=kinds, metavar="KIND", help="always this second fault")
    parser.add_argument("--no-fencing", action="store_true",
                        help="turn fencing off, and succeed only if messages are found lost")
    parser.add_argument("--totals", action="store_true", help="only print the totals of earlier batches")
    options = parser.parse_args()
    if options.minutes is None:
        options.minutes = MAX_MINUTES if options.faults else 10
    if not options.witness and {options.kind, options.then} & set(more):
        parser.error("that kind of fault needs --witness")
    if any(number is not None and number < 1 for number in (options.episode, options.faults)):
        parser.error("--episode and --faults count from 1")
    if not 0 < options.minutes <= MAX_MINUTES:
        parser.error(f"--minutes must be above 0 and at most {MAX_MINUTES}; run several batches for more")
    return options


def run_episodes(pair: Pair, options: argparse.Namespace, tally: Tally, began: float) -> None:
    # The last episode needs time to end.
    last_start = began + min(options.minutes * 60 - 10, MAX_MINUTES * 60 - 60)
    plans = enumerate(plan.draw(pair, options.seed, options.kind, options.then), 1)
    Operator(pair).settle(pair.a)
    since = journal_ends(pair)
    for number, drawn in itertools.islice(plans, (options.episode or 1) - 1, options.episode):
        tally.episodes += 1
        print(f"Episode {number}, at {time.monotonic() - began:.0f} s", flush=True)
        if options.no_fencing:
            unfenced.run(pair, tally)
        else:
            episode.run(pair, drawn, tally, since)
        if time.monotonic() > last_start or (options.faults and tally.faults.total() >= options.faults):
            return


def report_failure(rig: Rig, options: argparse.Namespace, number: int, error: Exception) -> None:
    if not isinstance(error, (AssertionError, LabError)):
        traceback.print_exception(error)
    logs = REPOSITORY / f"build/logs/soak-{options.seed}-{number}"
    fixed = "".join(f" --{name} {kind}" for name in ("kind", "then") if (kind := getattr(options, name)))
    print(f"\nFAILED: seed {options.seed}, episode {number}: {error}\nLogs: {logs}\n"
          f"Again: tests/soak/soak.py --seed {options.seed} --episode {number}{fixed}"
          f"{' --witness' if options.witness else ''}{' --no-fencing' if options.no_fencing else ''}",
          flush=True)
    rig.after_failure(logs)


def run_batch(rig: Rig, options: argparse.Namespace) -> bool:
    began, tally = time.monotonic(), Tally()
    print(f"Seed {options.seed}, for {options.minutes:g} minutes", flush=True)
    pair = rig.baseline(witness=options.witness)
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
    record(LEDGER, tally, seed=options.seed, witness=options.witness, fencing=not options.no_fencing,
           passed=passed, seconds=round(time.monotonic() - began))
    print(f"\nThis batch, of seed {options.seed}\n{tally}")
    missed = [kind for kind in kinds_for(options.witness) if kind not in tally.faults]
    if not (options.no_fencing or options.kind or options.episode):
        print(f"   Kinds that did not strike: {', '.join(missed) or 'none'}")
    print(f"\n{totals(LEDGER, options.witness)}")
    return passed


def main() -> int:
    options = parse()
    if options.totals:
        print(totals(LEDGER, True), totals(LEDGER, False), sep="\n\n")
        return 0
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
