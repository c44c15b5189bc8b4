"""Takeover and status with 1, 10 and 32 queue managers, and what mqhad then costs."""

import json
import time
from collections import Counter
from contextlib import ExitStack
from statistics import median

from harness import PORT, Load, wait_for
from measure import judge, progress, save, spread, table, wait_new_broker

COUNTS = (1, 10, 32)
IDLE_SECONDS = 30
DAEMONS = "corosync pacemaker-based pacemaker-controld pacemaker-execd pacemaker-schedulerd " \
          "pacemaker-fenced mqhad mqha-cibwatch mqha-worker"


def address(number):
    return f"10.77.0.{100 + number}"


def settle(pair, primary):
    def ready():
        listed = {node: json.loads(node.run("mqha list --json").stdout) for node in pair.nodes}
        return all(qm["status"] == "Normal" and not qm["fallback"] and qm["local"]["eligible"]
                   and qm["local"]["running"] == (node is primary) for node in listed for qm in listed[node])

    pair.lab.each(lambda node: node.power_on())
    wait_for("every queue manager to be Normal", ready, 900, interval=2)
    primary.run("crm_resource --wait", timeout=600)


def processor_seconds(node):
    """So far, of each daemon itself. The processes of mqha-worker are added up."""
    stats = [line.split() for line in node.run(f"cat $(printf '/proc/%s/stat ' $(pidof {DAEMONS}))").stdout
             .splitlines()]
    seconds = Counter()
    for stat in stats:
        seconds[stat[1].strip("()")] += (int(stat[13]) + int(stat[14])) / 100
    return seconds


def power_cut(primary, standby, count):
    """The outage of the queue manager that is served last, and what the daemons spent on each."""
    with ExitStack() as stack:
        loads = [stack.enter_context(Load(address(number), PORT + number, rate=5, dial=0.1))
                 for number in range(count)]
        before = processor_seconds(standby)
        primary.power_off()
        for load in loads:
            wait_new_broker(load, 300)
        spent = processor_seconds(standby) - before
        for load in loads:
            load.stop()
            load.assert_nothing_lost()
    return max(load.outage() for load in loads), {name: spent[name] / count for name in spent}


def status_seconds(node):
    began = time.monotonic()
    node.run("mqha status >/dev/null")
    return time.monotonic() - began


def daemon_costs(node):
    """Its peak resident megabytes, and the processes that it and its watchers start while nothing happens."""
    family = "d=$(pidof mqhad); for p in $d $(pgrep -P $d); do cut -d' ' -f1,11 /proc/$p/stat; done"
    time.sleep(IDLE_SECONDS)  # past the checkup that follows the last takeover
    before = node.run(family).stdout
    time.sleep(IDLE_SECONDS)
    # Column 11 counts the page faults of children that have ended, so any new process changes a line.
    started = len(set(node.run(family).stdout.splitlines()) - set(before.splitlines()))
    return int(node.run("grep VmHWM /proc/$(pidof mqhad)/status").stdout.split()[1]) / 1024, started


def run(pair, args):
    runs = max(1, args.runs // 3)
    primary, standby = pair.nodes
    takeover, status, spent = {}, {}, {}
    for made, count in zip((0, *COUNTS), COUNTS):
        settle(pair, primary)
        for number in range(made, count):
            primary.run(f"mqha create QM{number} --size 64M --port {PORT + number} && mqha prefer QM{number} "
                        f"--none && mqha address add QM{number} {address(number)} eth0", timeout=600)
        takeover[count] = []
        for _ in range(runs):
            settle(pair, primary)
            outage, spent[count] = power_cut(primary, standby, count)
            takeover[count].append(outage)
            primary, standby = standby, primary
            progress(f"{count} queue managers: {takeover[count][-1]:.1f} s")
        settle(pair, primary)
        status[count] = [status_seconds(primary) for _ in range(5)]
    megabytes, started = daemon_costs(primary)

    save("bench-scale", {"takeover": takeover, "status": status, "processor_seconds_each": spent,
                         "megabytes": megabytes, "started": started})
    table(["Processor ms for each queue manager, last cut", *map(str, COUNTS)],
          [[name, *(f"{1000 * spent[count].get(name, 0):.0f}" for count in COUNTS)]
           for name in sorted(spent[COUNTS[-1]])])
    table(["Queue managers", f"Power cut, of {runs}", "mqha status, of 5"],
          [[count, spread(takeover[count]), spread(status[count])] for count in COUNTS])
    print()
    return all([*(judge(f"{title}, from {fewer} to {more}, over linear",
                        median(times[more]) / median(times[fewer]) / (more / fewer), at_most=1)
                  for title, times in (("Takeover", takeover), ("Status", status))
                  for fewer, more in zip(COUNTS, COUNTS[1:])),
                judge("mqhad's peak megabytes", megabytes, at_most=16),
                judge(f"Signs of a new process in {IDLE_SECONDS} idle seconds", started, at_most=0)])
