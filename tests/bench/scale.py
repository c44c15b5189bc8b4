"""Takeover with many queue managers and the way back, each against its floor; what mqhad costs."""

import json
import time
from contextlib import ExitStack
from statistics import median

import byhand
from floor import Floor
from harness import PORT, Load, wait_for
from measure import judge, progress, save, spread, table, wait_new_broker

COUNTS = (10, 32, 64)
WAY_BACK = 32
IDLE_SECONDS = 30


def address(number):
    return f"10.77.0.{100 + number}"


def settle(pair, primary):
    """Returns the seconds until every queue manager was Normal."""
    def normal():
        return all(qm["status"] == "Normal" for qm in json.loads(primary.run("mqha list --json").stdout))

    def ready():
        listed = {node: json.loads(node.run("mqha list --json").stdout) for node in pair.nodes}
        return all(qm["status"] == "Normal" and not qm["fallback"] and qm["local"]["eligible"]
                   and qm["local"]["running"] == (node is primary) for node in listed for qm in listed[node])

    began = time.monotonic()
    pair.lab.each(lambda node: node.power_on())
    wait_for("every queue manager to be Normal", normal, 1800, interval=1)
    seconds = time.monotonic() - began
    wait_for("the snapshots to go", ready, 1800, interval=2)
    primary.run("crm_resource --wait", timeout=600)
    return seconds


def last_outage(count, cut):
    """That of the queue manager that is served last."""
    with ExitStack() as stack:
        loads = [stack.enter_context(Load(address(number), PORT + number, rate=2, dial=0.25))
                 for number in range(count)]
        cut()
        for load in loads:
            wait_new_broker(load, 300)
        for load in loads:
            load.stop()
            load.assert_nothing_lost()
    return max(load.outage() for load in loads)


def daemon_costs(node):
    """Its peak resident megabytes, and the processes that it and its watchers start while nothing happens."""
    family = "d=$(pidof mqhad); for p in $d $(pgrep -P $d); do cut -d' ' -f1,11 /proc/$p/stat; done"
    time.sleep(IDLE_SECONDS)  # past the checkup that follows the last takeover
    before = node.run(family).stdout
    time.sleep(IDLE_SECONDS)
    # Column 11 counts the page faults of children that have ended, so any new process changes a line.
    started = len(set(node.run(family).stdout.splitlines()) - set(before.splitlines()))
    return int(node.run("grep VmHWM /proc/$(pidof mqhad)/status").stdout.split()[1]) / 1024, started


def create(node, numbers):
    for number in numbers:
        node.run(f"mqha create QM{number} --size 64M --port {PORT + number} && mqha prefer QM{number} --none "
                 f"&& mqha address add QM{number} {address(number)} eth0", timeout=600)


def measure_mqha(pair, counts, runs, figures):
    primary, standby = pair.nodes
    for made, count in zip((0, *counts), counts):
        create(primary, range(made, count))
        settle(pair, primary)
        if count == WAY_BACK:
            figures["megabytes"], figures["started"] = daemon_costs(primary)
        for _ in range(runs):
            figures["takeover"].setdefault(count, []).append(last_outage(count, primary.power_off))
            primary, standby = standby, primary
            figures["way_back"].setdefault(count, []).append(settle(pair, primary))
            progress(f"{count} queue managers: {figures['takeover'][count][-1]:.1f} s, "
                     f"and {figures['way_back'][count][-1]:.0f} s back")


def take_volumes_from_mqha(pair, count):
    """They keep their data, minors and ports."""
    volumes = [byhand.Volume(f"hand{number}", f"/dev/mqha/mqha-QM{number}", 100 + number, 7800 + number,
                             address(number)) for number in range(count)]
    pair.a.run("mqha shutdown --yes", timeout=1800)
    for node in pair.nodes:
        node.run("systemctl stop mqhad && rm -r /var/lib/mqha/qm/* /etc/drbd.d/mqha-*.res && "
                 "systemctl start mqhad", timeout=600)
        for number, volume in enumerate(volumes):
            node.run(f"mkdir -p {volume.mount} && cat >{volume.config}",
                     stdin=byhand.broker_config(PORT + number, volume.mount))
    return volumes


def measure_floor(pair, counts, runs, figures):
    """The fewest first, since each count only adds volumes."""
    timers = byhand.Timers.of(pair.a, "mqha-QM0")
    volumes = take_volumes_from_mqha(pair, counts[-1])
    floor = Floor(pair, timers, volumes[:counts[0]])
    for count in counts:
        floor.extend(volumes[len(floor.volumes):count])
        for _ in range(runs):
            figures["floor"].setdefault(count, []).append(last_outage(count, floor.cut))
            back = floor.bring_back(snapshots=count == WAY_BACK)
            if count == WAY_BACK:
                figures["floor_way_back"].append(back)
                floor.standby.run("lvremove -qqy /dev/mqha/*.before", timeout=900)
            progress(f"floor, {count}: {figures['floor'][count][-1]:.1f} s, and {back:.0f} s back")


def run(pair, args):
    runs = max(1, args.runs // 3)
    counts = [count for count in COUNTS if count <= max(args.most, WAY_BACK)]
    figures = {"takeover": {}, "floor": {}, "way_back": {}, "floor_way_back": []}
    measure_mqha(pair, counts, runs, figures)
    measure_floor(pair, counts, runs, figures)
    save("bench-scale", figures)
    columns = {"takeover": f"Power cut, of {runs}", "floor": "Its floor", "way_back": "The way back"}
    table(["Queue managers", *columns.values()],
          [[count, *(spread(figures[name][count]) for name in columns)] for count in counts])
    print(f"\nThe floor's way back with {WAY_BACK}: {spread(figures['floor_way_back'])}")
    return all([*(judge(f"Power cut with {count} over its floor",
                        median(figures["takeover"][count]) / median(figures["floor"][count]), at_most=1.5)
                  for count in counts),
                judge(f"The way back with {WAY_BACK} over its floor",
                      median(figures["way_back"][WAY_BACK]) / median(figures["floor_way_back"]), at_most=2),
                judge("mqhad's peak megabytes", figures["megabytes"], at_most=16),
                judge(f"New processes in {IDLE_SECONDS} idle seconds", figures["started"], at_most=0)])
