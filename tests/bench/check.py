"""What the check from end to end costs in synced writes: one load, with its workers running and stopped."""

from contextlib import ExitStack
from statistics import mean, stdev

from harness import PORT, QM
from harness.stalls import worker_stopped
from measure import judge, save, table
from rate import for_seconds, write_rate

# Long enough for two of the check's writes. A worker that is continued catches up at once, which counts
# against it.
TURN_SECONDS = 2
ROUNDS_A_RUN = 6

STOPPED = {"running": (), "check stopped": ("check",),
           "check and peer-vitals stopped": ("check", "peer-vitals")}


def turn(pair, roles):
    with ExitStack() as stack:
        for role in roles:
            stack.enter_context(worker_stopped(role, *pair.nodes))
        return write_rate(pair.a.address(), PORT, for_seconds(TURN_SECONDS))


def cost(running, stopped):
    """In percent, and its standard error, from the differences within each round."""
    losses = [100 * (without - with_it) / mean(stopped) for with_it, without in zip(running, stopped)]
    return mean(losses), stdev(losses) / len(losses) ** 0.5


def run(pair, args):
    pair.a.run(f"mqha create {QM} --size 512M --port {PORT}", timeout=300)
    pair.wait_normal(primary=pair.a)
    turn(pair, ())  # to warm up

    # Each comes first equally often, so that neither a drift of the host nor the order favours any.
    names = list(STOPPED)
    rates = {name: [] for name in names}
    for number in range(args.runs * ROUNDS_A_RUN):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            rates[name].append(turn(pair, STOPPED[name]))
    save("bench-check", rates)
    costs = {name: cost(rates["running"], rates[name]) for name in names[1:]}
    shown = {name: f"{percent:.1f}% ({error:.1f})" for name, (percent, error) in costs.items()}
    table(["", f"Messages a second, mean of {len(rates['running'])} turns", "Cost (standard error)"],
          [[name, f"{mean(rates[name]):.0f}", shown.get(name, "")] for name in names])
    print()
    return judge("Cost of the check, in percent", costs["check stopped"][0], at_most=2)
