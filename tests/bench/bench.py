#!/usr/bin/python3
"""Runs one benchmark on a fresh lab; docs/performance.md has the methods."""

import argparse
import importlib
import sys
from pathlib import Path

sys.dont_write_bytecode = True
sys.path[:0] = [str(Path(__file__).resolve().parents[1] / name) for name in ("lab", "cluster")]

from harness import LabError, Pair  # noqa: E402
from harness.encryption import set_encryption  # noqa: E402
from mqlab import group, lab  # noqa: E402
from mqlab.base import REPOSITORY  # noqa: E402
from mqlab.state import Options  # noqa: E402

BENCHMARKS = ("takeover", "clients", "writes", "check", "resync", "scale", "stress", "brokers", "contend",
              "routing", "encryption", "create", "dr", "reports")


def run(name: str, args: argparse.Namespace) -> bool:
    """Whether every target was met."""
    benchmark = importlib.import_module(name)
    lab.down_if_demo()
    choices = getattr(benchmark, "LAB", {"packages": getattr(benchmark, "PACKAGES", [])})
    witness = name in ("takeover", "clients") or args.timing == "fast"
    pair = Pair(lab.Lab.up(Options(witness=witness, unpaired=True, **choices)))
    try:
        if name in ("writes", "resync"):  # as is the DRBD that they are compared with
            set_encryption("off", *pair.nodes)
        if not pair.lab.state.options.contenders:
            group.form(pair.a, pair.b)
        return bool(benchmark.run(pair, args))
    except (LabError, AssertionError):
        pair.lab.collect_logs(REPOSITORY / f"build/logs/bench-{name}")
        raise
    finally:
        lab.down()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=BENCHMARKS)
    parser.add_argument("--runs", type=int, default=6, help="of each measurement (6)")
    parser.add_argument("--minutes", type=float, default=30, help="of stress (30)")
    parser.add_argument("--most", type=int, default=64, help="queue managers in scale (64)")
    parser.add_argument("--no-stock", action="store_true", help="leave the slow stock stacks out of takeover")
    parser.add_argument("--timing", default="default", help="the profile for stress; fast has a witness")
    parser.add_argument("--brokers", nargs="+", help="the only ones to measure",
                        choices=sorted(path.stem for path in REPOSITORY.glob("packaging/profiles/*.profile")))
    args = parser.parse_args()
    if args.runs < 1 or args.minutes <= 0:
        parser.error("--runs and --minutes must be above 0")
    try:
        lab.become_root()
        with lab.claimed():
            met = run(args.benchmark, args)
    except (LabError, AssertionError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    print("\nEvery target is met." if met else "\nA target is MISSED.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
