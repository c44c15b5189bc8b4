"""How fast a whole volume is copied, idle and under load, against DRBD tuned by hand."""

import re
import time
from statistics import median

import byhand
from harness import PORT, QM, wait_for
from harness.faults import RESOURCE
from harness.inventory import report
from measure import judge, progress, save, table
from rate import for_seconds, write_rate

SIZE_MB = 512
LOADED_SECONDS = 8
TUNINGS = {
    "by hand, fixed rate": ("max-buffers 36864;", "c-plan-ahead 0; resync-rate 2G; c-min-rate 0;"),
    "by hand, controller": ("max-buffers 8000;",
                            "c-plan-ahead 5; c-fill-target 8M; c-max-rate 2G; c-min-rate 0; resync-rate 1G;"),
    "by hand, large buffers": ("max-buffers 36864; sndbuf-size 4M; rcvbuf-size 4M;",
                               "c-plan-ahead 1; c-fill-target 24M; c-max-rate 2G; c-min-rate 0;"),
}


class Resync:
    """A full resync to B, timed from its first block to its last by B's own events."""

    def __init__(self, pair, resource):
        self._events = pair.b.start(f"drbdsetup events2 --timestamps {resource}")
        wait_for("DRBD's events", lambda: "exists -" in self._events.stdout, interval=0.02)
        pair.b.run(f"drbdadm invalidate {resource}")
        wait_for("the resync to begin", lambda: "SyncTarget" in self._events.stdout, interval=0.02)

    def running(self):
        return "replication:Established" not in self._events.stdout.partition("SyncTarget")[2]

    def rate(self, size_mb=SIZE_MB):
        """In MB a second, once it has ended."""
        with self._events:
            wait_for("the resync to end", lambda: not self.running(), 600)
        moments = re.findall(r"T(\d+):(\d+):([\d.]+)\S* change peer-device .*replication:(?:SyncTarget|Est)",
                             self._events.stdout)
        began, ended = (3600 * int(h) + 60 * int(m) + float(s) for h, m, s in (moments[-2], moments[-1]))
        return size_mb / ((ended - began) % 86400)


def settle(pair):
    pair.wait_normal(primary=pair.a)
    wait_for("the snapshot to go", lambda: not report(pair.b)["fallback"])


def under_load(pair):
    """The clients' rate before and during a resync, and the rate of that resync."""
    address = pair.a.address()
    before = write_rate(address, PORT, for_seconds(3))
    resync = Resync(pair, RESOURCE)
    began, limit = time.monotonic(), for_seconds(LOADED_SECONDS)
    during = write_rate(address, PORT, lambda: resync.running() and limit())
    left_kb = int(re.findall(r"oos:(\d+)", pair.b.run("cat /proc/drbd").stdout)[-1])
    copied = (SIZE_MB - left_kb / 1024) / (time.monotonic() - began)
    resync.rate()
    return during / before, copied


def run(pair, args):
    runs = (args.runs + 1) // 2
    pair.a.run(f"mqha create {QM} --size {SIZE_MB}M --port {PORT}", timeout=300)
    byhand.create(pair, SIZE_MB, PORT + 1)
    rates = {name: [] for name in ("mqha", *TUNINGS)}
    loaded = []
    for _ in range(runs):
        settle(pair)
        rates["mqha"].append(Resync(pair, RESOURCE).rate())
        settle(pair)
        for name, (net, disk) in TUNINGS.items():
            byhand.configure(pair, net, disk)
            for node in pair.nodes:
                node.run(f"drbdadm adjust {byhand.NAME}")
            byhand.wait_in_sync(pair.a)
            rates[name].append(Resync(pair, byhand.NAME).rate())
        loaded.append(under_load(pair))
        progress(", ".join(f"{name} {values[-1]:.0f} MB/s" for name, values in rates.items())
                 + f"; clients keep {loaded[-1][0]:.2f} at {loaded[-1][1]:.0f} MB/s")

    shares, rates["mqha, under load"] = map(list, zip(*loaded))
    save("bench-resync", {"mb_per_second": rates, "clients_share": shares})
    table(["", f"MB a second, median (worst) of {runs}"],
          [[name, f"{median(values):.0f} ({min(values):.0f})"] for name, values in rates.items()])
    print()
    best = max(median(rates[name]) for name in TUNINGS)
    return all([judge("Idle, mqha over the best by hand", median(rates["mqha"]) / best, at_least=0.8),
                judge("Share of their rate that clients keep", median(shares), at_least=0.5)])
