"""A power cut under each broker: empty, with a backlog, and without its warm standby if it has one."""

from statistics import median

from harness import FLOATING, QM, Load, wait_for
from harness.brokers import CLIENTS, PACKAGES, PostgreSql
from harness.configuration import add_lines, config_path, wait_warm
from harness.inventory import report
from harness.load import connect
from measure import judge, progress, save, spread, table

__all__ = ["PACKAGES", "run"]

PORT = 7000
BACKLOG = 100_000
BODY = "x" * 200
PATIENCE = 600
COLD = "{}, no warm standby"
# The most that a takeover may take: with a warm standby over without, and with the backlog over empty.
WARM_TARGETS = {"activemq": 0.5, "rabbitmq": 0.4}
BACKLOG_TARGETS = {"valkey": 1.5}
CONNECTORS = {"valkey": connect, "postgresql": PostgreSql.connect} | {
    name: client.connect for name, client in CLIENTS.items()}
PACKAGE = {"valkey": "valkey-server", "rabbitmq": "rabbitmq-server", "nats": "nats-server"}


def settle(pair, to_cut=True):
    """Returns the primary."""
    pair.lab.each(lambda node: node.power_on())
    [primary] = wait_for("a primary",
                         lambda: [node for node in pair.nodes if report(node)["role"] == "Primary"])
    standby = pair.b if primary is pair.a else pair.a
    pair.wait_normal(primary=primary, timeout=PATIENCE)
    if not to_cut:
        return primary
    wait_for("the snapshot to go", lambda: not report(standby)["fallback"])
    if "warm_standby_here" in report(primary):
        wait_warm(standby, QM)
    primary.run("crm_resource --wait")
    return primary


def power_cut(pair, connector):
    """The outage, and how many acknowledged messages were lost."""
    primary = settle(pair)
    with Load(FLOATING, PORT, rate=20, timeout=3, dial=0.1, limit=2 * PATIENCE, connector=connector) as load:
        load.wait_progress(count=80)
        primary.power_off()
        load.wait_progress(PATIENCE, count=10)
        load.stop()
        return load.outage(), len(load.lost())


def run(pair, args):
    runs = max(1, args.runs // 2)
    figures = {}

    def measure(row, state, connector):
        cuts = [power_cut(pair, connector) for _ in range(runs)]
        figures.setdefault(row, {"lost": []})[state] = [outage for outage, _ in cuts]
        figures[row]["lost"] += [lost for _, lost in cuts]
        progress(f"{row}, {state}: {', '.join(f'{outage:.1f} s, {lost} lost' for outage, lost in cuts)}")

    def set_warm(answer):
        primary = settle(pair, to_cut=False)
        primary.run(f"sed -i /^warm_standby/d {config_path(primary, 'run.conf', QM)}")
        add_lines(primary, f"warm_standby = {answer}\n", "run.conf", QM)
        primary.run(f"mqha apply {QM}", timeout=PATIENCE)

    for broker in args.brokers or CONNECTORS:
        connector = CONNECTORS[broker]
        pair.a.run(f"mqha create {QM} --broker {broker} --size 512M --port {PORT} && "
                   f"mqha prefer {QM} --none && mqha address add {QM} {FLOATING} eth0", timeout=PATIENCE)
        measure(broker, "empty", connector)
        if broker in WARM_TARGETS:
            set_warm("no")
            measure(COLD.format(broker), "empty", connector)
            set_warm("yes")
        settle(pair, to_cut=False)
        with connector(FLOATING, PORT, 120) as client:
            client.fill("backlog", BACKLOG, BODY)
        measure(broker, "backlog", connector)
        figures[broker]["version"] = settle(pair, to_cut=False).run(
            f"dpkg-query -W -f '${{source:Upstream-Version}}' {PACKAGE.get(broker, broker)}").stdout
        pair.a.run(f"mqha stop {QM} && mqha delete {QM} --yes", timeout=PATIENCE)

    table(["Broker", "Version", "Most lost in a cut", f"Empty, of {runs}", f"{BACKLOG:,} queued"],
          [[row, each.get("version", ""), max(each["lost"]), spread(each["empty"], 1),
            spread(each["backlog"], 1) if "backlog" in each else ""] for row, each in figures.items()])
    print()
    lost = sum(sum(each["lost"]) for each in figures.values())
    met = judge("Lost by the brokers that sync", lost, at_most=0)
    for broker in args.brokers or CONNECTORS:
        each = figures[broker]
        empty = median(each["empty"])
        ratios = {"backlog_over_empty": (median(each["backlog"]) / empty, BACKLOG_TARGETS.get(broker))}
        if broker in WARM_TARGETS:
            cold = median(figures[COLD.format(broker)]["empty"])
            ratios["warm_over_cold"] = empty / cold, WARM_TARGETS[broker]
        for key, (ratio, target) in ratios.items():
            each[key] = {"ratio": ratio, "target": target}
            if target:
                met &= judge(f"{broker}, {key.replace('_', ' ')}", ratio, at_most=target)
    save("bench-brokers", figures)
    return met
