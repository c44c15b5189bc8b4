"""When the preferred node takes a queue manager back."""

from contextlib import contextmanager

from harness import QM, Load, holds_for
from harness.faults import judge
from harness.inventory import Exit, refused


@contextmanager
def policy(pair, word):
    pair.a.run(f"mqha set {QM} --fail-back {word}")
    yield
    pair.a.run(f"mqha set {QM} --fail-back at-once")


def stays_on(node, seconds):
    holds_for(f"it stays on {node}", node.status, seconds, that=lambda seen: seen["HA role"] == "Primary")


def test_never_still_takes_over_and_obeys_an_operator(pair):
    a, b = pair.nodes
    refused(a, f"mqha set {QM} --fail-back 10", Exit.USAGE, "90s or 10m")
    with policy(pair, "never"), Load(also=pair.nodes) as load:
        b.wait_status({"HA fail-back": "Never"})
        a.power_off()
        load.wait_progress()
        a.power_on()
        judge(pair, load, primary=b)
        stays_on(b, 15)
        a.run(f"mqcli sethapreferred {QM}")
        judge(pair, load)
        a.run("mqha suspend && mqha resume")
        judge(pair, load, primary=b)
        b.power_off()
        load.wait_progress()
        b.power_on()
        judge(pair, load)


def test_a_time_runs_from_when_the_node_is_well(pair):
    a, b = pair.nodes
    with policy(pair, "45s"), Load(also=pair.nodes) as load:
        a.run("mqha suspend && mqha resume")
        stays_on(b, 15)
        judge(pair, load)
