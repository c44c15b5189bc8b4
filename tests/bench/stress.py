"""Both nodes' processors and disks are kept full, and nothing may fail over, resign or be dropped."""

import time
from contextlib import ExitStack

from harness import Load
from harness.stalls import DROPPED
from measure import judge, progress, save
from mqlab import group
from stacks import Mqha

SPINNERS = 4

# On the system disk, where Pacemaker and mqha write, and on the disk that holds the replicas.
BURDEN = f"""lvcreate -qy -n burden -L 1G mqha
for _ in $(seq {SPINNERS}); do while :; do :; done & done
while :; do dd if=/dev/zero of=/var/tmp/burden bs=1M count=256 conv=fsync status=none; done &
while :; do dd if=/dev/zero of=/dev/mqha/burden bs=1M count=1024 oflag=direct status=none; done &
wait"""


def idle_share(node):
    """Of the time since boot: all of it, and that with nothing to run."""
    ticks = [int(word) for word in node.run("head -1 /proc/stat").stdout.split()[1:9]]
    return sum(ticks), ticks[3] + ticks[4]


def remedies(node):
    """From the log, which also has a drop or a resignation that was too brief for a notice."""
    log = node.run("journalctl --boot --identifier mqha-worker --output cat").stdout.splitlines()
    return [f"{node}: {line}" for line in log if "resigning, because" in line or "wait for the peer" in line]


def run(pair, args):
    mqha = Mqha(pair)
    if pair.witness:
        group.join_witness(pair.witness, pair.a)
    pair.a.run(f"mqha timing {args.timing}")
    mqha.settle()
    mark = pair.mark()
    end = time.monotonic() + 60 * args.minutes
    with Load(rate=20, timeout=60, dial=5, limit=60 * args.minutes + 600) as load:
        with ExitStack() as stack:
            jobs = [stack.enter_context(node.start(BURDEN)) for node in pair.nodes]
            before = [idle_share(node) for node in pair.nodes]
            while (left := end - time.monotonic()) > 0:
                time.sleep(min(left, 60))
                assert all(job.running and not job.stderr for job in jobs), [job.stderr for job in jobs]
                progress(f"{len(load.acked)} acknowledged, longest gap {load.outage():.1f} s, "
                         f"{sum(len(mark.since(node)) for node in pair.nodes)} notices")
            idle = max((after[1] - first[1]) / (after[0] - first[0])
                       for first, after in zip(before, map(idle_share, pair.nodes)))
        load.wait_progress()
        load.stop()
        load.assert_nothing_lost()
    notices = [f"{node}: {notice}" for node in pair.nodes for notice in mark.since(node)]
    brokers = len({ack.broker for ack in load.acked})
    remedied = [line for node in pair.nodes for line in remedies(node)]
    remedied += [notice for notice in notices if DROPPED in notice or "MQHA1001S" in notice]
    save("bench-stress", {"minutes": args.minutes, "idle": idle, "acknowledged": len(load.acked),
                          "longest_gap": load.outage(), "brokers": brokers, "notices": notices,
                          "remedies": remedied})
    print(f"\n{args.minutes:g} minutes, at most {idle:.1%} idle: {len(load.acked)} acknowledged, none lost, "
          f"longest gap {load.outage():.2f} s", *notices, sep="\n")
    losses = sum("AMQ3906S" in notice or "AMQ3576E" in notice for notice in notices)
    met = [judge("Brokers that served", brokers, at_most=1),
           judge("Losses of the peer or of replication", losses, at_most=0),
           judge("Signs of a dropped peer or a resignation", len(remedied), at_most=0)]
    assert all(met) or args.timing == "fast", "\n".join(["load was taken for a fault", *remedied])
    return all(met)
