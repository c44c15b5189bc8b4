"""What a writer feels when the secondary dies, and an idle consumer when the primary does."""

import json
from statistics import median

from harness import FLOATING, Load
from harness.consumer import IdleConsumer
from measure import eager_client, judge, outage_of, progress, save, spread, table
from mqlab import group
from stacks import Mqha


def stall(stack):
    stack.settle()
    return outage_of(lambda load: stack.standby.power_off())


def idle_delay(stack, fault):
    """From the new broker's first acknowledgement, at its node's own address, to the consumer's return."""
    stack.settle()
    with IdleConsumer() as consumer, eager_client(FLOATING) as load, \
            Load(also=[stack.standby], rate=1, dial=0.01) as direct:
        consumer.wait_known(stack.standby)
        fault(load)
        consumer.wait_connections(2)
        direct.wait_progress(at=stack.primary, count=1)
        ready = min(ack.acked for ack in direct.acked + load.acked if ack.broker != load.acked[0].broker)
        return max(0, consumer.connected[1][0] - ready)


def repeat(title, runs, measurement):
    values = []
    for _ in range(runs):
        values.append(measurement())
        progress(f"{title}: {values[-1]:.2f} s")
    return title, values


def run(pair, args):
    runs = (args.runs + 1) // 2
    stack = Mqha(pair)
    timing = json.loads(pair.a.run("mqha timing --json").stdout)
    detection = (timing["token_ms"] + timing["consensus_ms"]) / 1000
    idle = dict([repeat("Idle consumer, power cut", runs, lambda: idle_delay(stack, stack.power_cut)),
                 repeat("Idle consumer, planned move", runs, lambda: idle_delay(stack, stack.move))])
    stalls = dict([repeat("Secondary lost", runs, lambda: stall(stack))])
    stack.settle()
    group.join_witness(pair.witness, pair.a)
    stalls.update([repeat("Secondary lost, with a witness", runs, lambda: stall(stack))])

    save("bench-clients", stalls | idle)
    table(["", f"Seconds, median (worst) of {runs}"],
          [[title, spread(values)] for title, values in (stalls | idle).items()])
    print(f"\nDetection, token plus consensus: {detection} s")
    return all([*(judge(f"{title}: stall over detection", median(values) / detection, at_most=1.5)
                  for title, values in stalls.items()),
                *(judge(f"{title}: worst seconds", max(values), at_most=1)
                  for title, values in idle.items())])
