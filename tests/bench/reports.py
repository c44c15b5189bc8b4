"""How long status and list take with 32 queue managers: usually, during a restore and with the peer dead."""

import json
from statistics import median

from harness import PORT, wait_for
from harness.inventory import await_output
from measure import judge, progress, save, table

COUNT = 32
ROUNDS = 15
REPORTS = ("status", "list")
# It asks nobody and so waits for nothing: what slows it is the share of the core that it gets.
CONTROL = "--version"
TIMER = """
import json, subprocess, sys, time
seconds = {}
for word in sys.argv[1:]:
    began = time.monotonic()
    subprocess.run(["mqha", word], check=True, stdout=subprocess.DEVNULL)
    seconds[word] = time.monotonic() - began
print(json.dumps(seconds))
"""


def medians(node, going_on):
    rounds = []
    while going_on(len(rounds)):
        rounds.append(json.loads(node.run(f"python3 - {' '.join(REPORTS)} {CONTROL}", stdin=TIMER).stdout))
    assert len(rounds) >= 3, f"only {len(rounds)} samples"
    return {word: median(each[word] for each in rounds) for word in rounds[0]}


def settled(node):
    node.run("crm_resource --wait", timeout=600)
    return medians(node, lambda done: done < ROUNDS)


def run(pair, args):
    a, b = pair.nodes
    progress(f"making {COUNT} queue managers")
    for number in range(COUNT):
        a.run(f"mqha create QM{number} --size 64M --port {PORT + number}", timeout=600)
    a.run("mqha backup QM0 /tmp/one.tar.gz", timeout=600)
    seconds = {"usually": settled(a)}
    with a.start(f"mqha restore /tmp/one.tar.gz --name COPY --port {PORT + COUNT} --size 1G") as restoring:
        await_output(restoring, "Defining")
        seconds["during a restore"] = medians(a, lambda done: restoring.running)
        restoring.wait(900)
    b.power_off()
    wait_for("all to go on alone", lambda: a.run("mqha list").stdout, 600,
             until=lambda seen: seen.count("SERVED(Yes)") == seen.count("appliance unavailable") == COUNT + 1)
    seconds["with the peer dead"] = settled(a)

    save("bench-reports", seconds)
    usual = seconds["usually"]
    table(["Seconds (times the usual)", *usual],
          [[case, *(f"{taken[word]:.3f} ({taken[word] / usual[word]:.1f})" for word in usual)]
           for case, taken in seconds.items()])
    print()
    return all([judge(f"{word} {case}, against the usual", seconds[case][word] / usual[word], at_most=2)
                for case in list(seconds)[1:] for word in REPORTS])
