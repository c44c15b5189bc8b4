"""The outage at a client for three faults, with mqha and with what it is compared to."""

from statistics import median

import byhand
import timeline
from floor import Floor
from harness import QM
from measure import judge, outage_of, progress, save, spread, table
from mqlab import group
from stacks import Mqha, Stock

CASES = {"power_cut": "Power cut", "move": "Planned move", "broker_crash": "Broker crash"}


def measure(name, stack, runs, cases=tuple(CASES)):
    """Outages by case. Every other power cut, from the first on, also takes Pacemaker's controller."""
    outages = {case: [] for case in cases}

    def once(case):
        stack.settle()
        outages[case].append(outage_of(getattr(stack, case)))
        progress(f"{name}, {case}: {outages[case][-1]:.2f} s")

    for run in range(runs):
        stack.settle()
        if stack.primary_is_elected() not in (None, run % 2 == 0):
            outage_of(stack.move)  # not counted: the floor makes no such moves to a node that has just booted
        once("power_cut")
    for case in cases:
        while len(outages[case]) < runs:
            once(case)
    stack.settle()
    return outages


def measure_all(pair, runs, stock):
    mqha = Mqha(pair)
    results = {"mqha": measure("mqha", mqha, runs)}
    history = mqha.history()
    timers = byhand.Timers.of(pair.a)
    group.join_witness(pair.witness, pair.a)
    results["witness"] = measure("mqha with a witness", mqha, runs, ["power_cut"])
    pair.a.run("mqha timing fast")
    results["fast"] = measure("fast, with a witness", mqha, runs, ["power_cut"])
    fast = mqha.history()[len(history):][-runs:]
    pair.a.run(f"mqha timing default && mqha witness remove && mqha stop {QM} && mqha delete {QM} --yes")
    pair.witness.power_off()

    byhand.create(pair)
    if stock:
        Stock.install(pair)
        results["tuned"] = measure("tuned", Stock(pair, timers), runs)
        results["stock"] = measure("stock", Stock(pair, timers.defaults()), runs)
    else:
        byhand.down(pair)
    results["floor"] = measure("floor", Floor(pair, timers), runs)
    return results, history, fast


def run(pair, args):
    results, history, fast = measure_all(pair, args.runs, not args.no_stock)
    medians = {case: {name: round(median(outages[case]), 3) for name, outages in results.items()
                      if case in outages} for case in CASES}
    save("bench", medians)
    save("bench-runs", {"outages": results, "history": history})

    names = {name: "with a witness" if name == "witness" else name
             for name in ("mqha", "witness", "fast", "floor", "tuned", "stock") if name in results}
    rows = [[title, *(spread(results[name][case]) if case in results[name] else "" for name in names)]
            for case, title in CASES.items()]
    for title, first in (("  of the controller", 0), ("  of the other node", 1))[:args.runs]:
        rows.insert(1 + first, [title, *(spread(results[name]["power_cut"][first::2]) for name in names)])
    table([f"Seconds, median (worst) of {args.runs}", *names.values()], rows)
    timeline.draw("A power cut", [each for each in history if each["cause"] == "peer-lost"])
    timeline.draw("The same, fast", [each for each in fast if each["cause"] == "peer-lost"])
    timeline.draw("A planned move", [each for each in history if each["cause"] == "moved"][-args.runs:])

    cut, move, crash = medians.values()
    print()
    met = [judge("Power cut over floor", cut["mqha"] / cut["floor"], at_most=1.15),
           judge("Power cut with a witness over floor", cut["witness"] / cut["floor"], at_most=1.15),
           judge("Power cut, fast with a witness, over floor", cut["fast"] / cut["floor"], at_most=0.6),
           judge("Planned move over floor", move["mqha"] / move["floor"], at_most=1.5),
           judge("Broker crash over the broker's own start", crash["mqha"] / crash["floor"], at_most=3)]
    if "stock" in results:
        met.append(judge("Power cut, tuned over mqha", cut["tuned"] / cut["mqha"], at_least=3))
        print(f"Power cut, stock over mqha: {cut['stock'] / cut['mqha']:.2f}")
        print(f"Planned move, tuned over mqha: {move['tuned'] / move['mqha']:.2f}; "
              f"stock over mqha: {move['stock'] / move['mqha']:.2f}")
    return all(met)
