"""The client that measures an outage, and how figures are judged and kept."""

import json
import random
import sys
import time
from statistics import median

from harness import FLOATING, PORT, Load
from mqlab.base import REPOSITORY


def progress(text):
    print(f"{time.strftime('%H:%M:%S')}  {text}", file=sys.stderr, flush=True)


def eager_client(address=FLOATING, port=PORT):
    """It notices a broker's return within 30 ms."""
    return Load(address, port, rate=200, timeout=0.25, dial=0.025)


def outage_of(fault, patience=120):
    """The longest gap between acknowledgements around a fault. No acknowledged message may be lost."""
    with eager_client() as load:
        # So that the fault does not always fall on the same phase of a periodic timer.
        load.wait_progress(count=random.randrange(200, 400))
        fault(load)
        load.wait_progress(patience, count=100)
        load.stop()
        load.assert_nothing_lost()
        load.assert_one_writer()
    return load.outage()


def wait_new_broker(load, patience=120):
    """Until a second broker process has acknowledged."""
    deadline = time.monotonic() + patience
    while load.acked[-1].broker == load.acked[0].broker:
        assert time.monotonic() < deadline, f"no other broker served within {patience} s"
        time.sleep(0.1)


def spread(values, digits=2):
    return f"{median(values):.{digits}f} ({max(values):.{digits}f})"


def table(heading, rows):
    widths = [max(len(str(cell)) for cell in column) for column in zip(heading, *rows)]
    print()
    for row in (heading, *rows):
        print("  ".join(str(cell).ljust(width) for cell, width in zip(row, widths)).rstrip())


def judge(what, value, *, at_most=None, at_least=None):
    """Print a figure beside its target, and return whether it meets it."""
    met = (at_most is None or value <= at_most) and (at_least is None or value >= at_least)
    target = f"at most {at_most:g}" if at_most is not None else f"at least {at_least:g}"
    print(f"{what}: {value:.2f}, target {target}: {'met' if met else 'MISSED'}")
    return met


def save(name, figures):
    path = REPOSITORY / "build" / f"{name}.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(figures, indent=2) + "\n")
