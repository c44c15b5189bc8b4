"""The outage at a client for three faults, with mqha and with what it is compared to."""

from statistics import median

import byhand
import timeline
from measure import judge, outage_of, progress, save, spread, table
from mqlab import group
from stacks import Floor, Mqha, Stock

CASES = {"power_cut": "Power cut", "move": "Planned move", "broker_crash": "Broker crash"}


def measure(name, stack, runs, cases=tuple(CASES)):
    """Outages by case. Every other power cut, from the first on, also takes Pacemaker's controller."""
    outages = {case: [] for case in cases}

    def once(case):
        stack.settle()
        seconds = outage_of(getattr(stack, case))
        if len(outages.get(case, range(runs))) < runs:
            outages[case].append(seconds)
            progress(f"{name}, {case}: {seconds:.2f} s")

    for run in range(runs):
        stack.settle()
        if stack.primary_is_elected() not in (None, run % 2 == 0):
            once("move")
        once("power_cut")
    for case in cases:
        while len(outages[case]) < runs:
            once(case)
    stack.settle()
    return outages


def measure_all(pair, runs):
    mqha = Mqha(pair)
    results = {"mqha": measure("mqha", mqha, runs)}
    history = mqha.history()
    group.join_witness(pair.witness, pair.a)
    results["witness"] = measure("mqha with a witness", mqha, runs, ["power_cut"])
    pair.a.run("mqha witness remove")
    pair.witness.power_off()

    timers = byhand.Timers.of(pair.a)
    byhand.retire_mqha(pair)
    byhand.create(pair)
    Stock.install(pair)
    results["tuned"] = measure("tuned", Stock(pair, timers), runs)
    results["stock"] = measure("stock", Stock(pair, timers.defaults()), runs)
    results["floor"] = measure("floor", Floor(pair, timers), runs)
    return results, history


def run(pair, args):
    results, history = measure_all(pair, args.runs)
    medians = {case: {name: round(median(outages[case]), 3) for name, outages in results.items()
                      if case in outages} for case in CASES}
    save("bench", medians)
    save("bench-runs", {"outages": results, "history": history})

    names = {"mqha": "mqha", "witness": "with a witness", "floor": "floor", "tuned": "tuned",
             "stock": "stock"}
    rows = [[title, *(spread(results[name][case]) if case in results[name] else "" for name in names)]
            for case, title in CASES.items()]
    for title, first in (("  of the controller", 0), ("  of the other node", 1))[:args.runs]:
        rows.insert(1 + first, [title, *(spread(results[name]["power_cut"][first::2]) for name in names)])
    table([f"Seconds, median (worst) of {args.runs}", *names.values()], rows)
    timeline.draw("A power cut", [each for each in history if each["cause"] == "peer-lost"])
    timeline.draw("A planned move", [each for each in history if each["cause"] == "moved"])

    cut, move, crash = medians.values()
    print(f"\nPower cut, stock over mqha: {cut['stock'] / cut['mqha']:.2f}")
    print(f"Planned move, tuned over mqha: {move['tuned'] / move['mqha']:.2f}; "
          f"stock over mqha: {move['stock'] / move['mqha']:.2f}")
    return all([judge("Power cut over floor", cut["mqha"] / cut["floor"], at_most=2),
                judge("Power cut with a witness over floor", cut["witness"] / cut["floor"], at_most=2),
                judge("Power cut, tuned over mqha", cut["tuned"] / cut["mqha"], at_least=3),
                judge("Planned move over floor", move["mqha"] / move["floor"], at_most=3),
                judge("Broker crash over the broker's own start", crash["mqha"] / crash["floor"], at_most=3)])
