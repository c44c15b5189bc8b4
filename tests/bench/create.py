"""How long a new queue manager takes until it can fail over, by its size, on disks that were not empty."""

import time
from statistics import median

from harness import wait_for
from harness.inventory import report, soil
from measure import judge, progress, save, spread, table

SIZES_MB = (256, 8192)


def seconds_to_create(pair, size_mb):
    began = time.monotonic()
    pair.a.run(f"mqha create NEW --size {size_mb}M", timeout=900)
    wait_for("the standby to be eligible", lambda: report(pair.b, "NEW")["local"]["eligible"], interval=0.05)
    return time.monotonic() - began


def run(pair, args):
    seconds = {size: [] for size in SIZES_MB}
    runs = max(1, args.runs // 2)
    for left in reversed(range(runs)):
        for size in SIZES_MB:
            if left == 0:
                soil(pair, size + 8)
            seconds[size].append(seconds_to_create(pair, size))
            progress(f"{size} MB: {seconds[size][-1]:.1f} s")
            if left == 0:
                began = time.monotonic()
                assert "are identical" in pair.a.run("mqha verify NEW", timeout=3600).stdout
                progress(f"zeroed and found identical after {time.monotonic() - began:.0f} s more")
            pair.a.run("mqha stop NEW && mqha delete NEW --yes", timeout=300)
    save("bench-create", seconds)
    table(["MB", f"Seconds, median (worst) of {runs}"], [[size, spread(seconds[size])] for size in SIZES_MB])
    small, large = (median(seconds[size]) for size in SIZES_MB)
    return judge("The large volume over the small one", large / small, at_most=1.5)
