"""Takeovers on a shared directory, beside their targets."""

import random

from harness import QM
from harness.contenders import LAB, SLOW, Site, others, settle
from measure import judge, progress, save, spread, table
from mqlab import nfs

__all__ = ["LAB", "run"]

HEARTBEAT = 1
DEADLINE = 10


def outage_of(site, broker, fault):
    """The longest gap between acknowledgements, and how much of it was the new broker's start."""
    primary, epoch = settle(site.contenders)
    pids = primary.pids()
    with site.load(broker, also=[], rate=50, timeout=1, dial=0.05) as load:
        load.wait_progress(count=random.randrange(50, 100))
        fault(primary, pids)
        load.wait_progress(SLOW)
        live = site.contenders if primary.host.powered else others(site.contenders, primary)
        successor, _ = settle(live, epoch)
        load.wait_progress(SLOW)
        load.stop()
        load.assert_nothing_lost()
    start = start_of(successor)
    if not primary.host.powered:
        site.power_on(primary)
    return load.outage(), start


def start_of(contender):
    """From the birth of the broker's process to the record of its addresses, on that node's own clocks."""
    said = contender.host.run(f"cut -d' ' -f22 /proc/{contender.status()['broker_pid']}/stat; "
                              f"stat -c %.3Y /run/mqha/contend/{QM}.*/{QM}.addresses; python3 -c "
                              "'import time; print(time.time() - time.clock_gettime(time.CLOCK_BOOTTIME))'")
    ticks, served, booted = map(float, said.stdout.split())
    return served - booted - ticks / 100


FAULTS = {
    "Killed broker": (lambda primary, pids: primary.signal("KILL", pids["broker"]), HEARTBEAT),
    "Killed contender": (lambda primary, pids: primary.signal("KILL", pids["guard"]), HEARTBEAT),
    "Power cut": (lambda primary, pids: primary.host.power_off(), nfs.LEASE + DEADLINE),
}


def run(pair, args):
    site = Site(pair.lab)
    figures, rows, verdicts = {}, [], []
    for broker in ("valkey", "activemq"):
        site.enable(broker, f"--heartbeat {HEARTBEAT} --deadline {DEADLINE} --memory 256M")
        for name, (fault, bound) in FAULTS.items():
            runs = figures[f"{broker}, {name}"] = [outage_of(site, broker, fault) for _ in range(args.runs)]
            progress(f"{broker}, {name}: " + ", ".join(f"{outage:.2f} s" for outage, _ in runs))
            rest = [outage - start for outage, start in runs]
            rows.append([broker, name, *(spread(each) for each in (*zip(*runs), rest))])
            verdicts.append((f"{broker}, {name}, less the broker's start", max(rest), bound))
        settle(site.contenders)
        for node in site.nodes:
            node.run(f"mqha contend disable {QM}", timeout=SLOW)
        site.nodes[0].run(f"find {nfs.MOUNT}/orders -mindepth 1 -delete")
    save("bench-contend", figures)
    table(["Broker", "Fault", f"Outage, of {args.runs}", "Broker's start", "The rest"], rows)
    print()
    return all([judge(what, value, at_most=bound) for what, value, bound in verdicts])
