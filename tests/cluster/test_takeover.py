"""What makes a takeover fast, what it must still not do, and the record of it."""

import json

import pytest

from harness import QM, Load, holds_for, wait_for
from harness.consumer import IdleConsumer
from harness.faults import (HEARTBEATS, RESOURCE, SERVING, holds_floating, judge, signal_broker,
                            stays_secondary, wait_new_broker)
from harness.inventory import Exit, broker_pid, refused
from harness.stalls import worker_stopped

ARRIVING = ["decide", "promote", "mount", "dispatch", "start", "announce"]


def history(node):
    return json.loads(node.run(f"mqha history {QM} --json").stdout)


def wait_takeover(node, earlier):
    """The one takeover after those that are known, which then include it."""
    [takeover] = wait_for(f"a takeover on record at {node}",
                          lambda: [each for each in history(node) if each not in earlier])
    assert sum(phase["ms"] for phase in takeover["phases"]) == takeover["total_ms"]
    earlier.append(takeover)
    return takeover["cause"], takeover["to"], [phase["name"] for phase in takeover["phases"]]


def settled_history(pair):
    """The baseline may have been restored by a takeover that is not on record yet."""
    for node in pair.nodes:
        node.run("crm_resource --wait")
    wait_for("the permit to restart", lambda: pair.a.run(f"test -e /run/mqha/{QM}.may-restart"))
    wait_for("the jobs to end",
             lambda: pair.a.run("pgrep -f '^[^ ]*/mqha-worker job '", check=False).status == 1)
    return history(pair.a)


@pytest.mark.core
def test_idle_consumer_follows_each_takeover_and_history_tells_of_it(pair):
    a, b = pair.nodes
    known = settled_history(pair)
    with IdleConsumer() as consumer, Load() as load:
        consumer.wait_known(b)
        a.power_off()
        consumer.wait_connections(2)
        cause, node, phases = wait_takeover(b, known)
        assert (cause, node, phases) == ("peer-lost", b.host_name, ["detect", *ARRIVING])
        shown = b.run("mqha history")
        assert "that appliance was lost" in shown.stdout and f"by {a.host_name} are left out" in shown.stderr

        a.power_on()
        judge(pair, load)
        consumer.wait_connections(3)
        assert wait_takeover(b, known) == ("preferred", a.host_name, ["stop", "demote", *ARRIVING])
    assert history(a) == history(b)
    refused(a, "mqha history NOBODY", Exit.NOT_FOUND, "no queue manager")


def test_history_names_each_planned_cause(pair):
    a, b = pair.nodes
    known = settled_history(pair)
    for command, cause, primary in ((f"mqha move {QM} {b.host_name}", "moved", b),
                                    (f"mqha prefer {QM}", "preferred", a),
                                    ("mqha suspend", "suspended", b),
                                    ("mqha resume", "preferred", a),
                                    ("systemctl stop pacemaker", "shutdown", b),
                                    ("systemctl start pacemaker", "preferred", a)):
        a.run(command)
        assert wait_takeover(b, known)[:2] == (cause, primary.host_name), command
    pair.wait_normal(primary=a)


def test_consumer_of_a_broker_that_had_to_be_killed_is_reset(pair):
    """Its address is gone by then, so no packet tells the client."""
    with IdleConsumer() as consumer:
        consumer.wait_known(pair.b)
        pid = signal_broker(pair.a, "STOP")
        with pair.a.start(f"mqha move {QM} {pair.b.host_name}") as move:
            wait_for("the address to go", lambda: not holds_floating(pair.a))
            pair.a.run(f"kill -KILL {pid}")
            move.wait()
        consumer.wait_connections(2)


def test_replication_that_lives_is_never_hung_up_on(pair):
    """Not even while it is idle and a firewall makes the peer look silent."""
    wall = "ipproto tcp dport 7790 blackhole"
    mark = pair.mark()
    for node in pair.nodes:
        node.run(f"ip rule add {wall}")
    with worker_stopped("check", pair.a):  # which writes every second
        pair.a.cut(*HEARTBEATS)
        stays_secondary(pair.b)
    for node in pair.nodes:
        assert "Connected" in node.run(f"drbdadm cstate {RESOURCE}").stdout
        assert "AMQ3576E" not in [notice.id for notice in mark.since(node)]
        node.run(f"ip rule delete {wall}")
    pair.a.heal()
    with Load(also=pair.nodes) as load:
        judge(pair, load)


def test_crashed_broker_is_restarted_without_pacemaker_and_in_no_hurry_afterwards(pair):
    def starts():
        return pair.a.run("grep -c 'Result of start operation for mqha-QM_HA-broker' "
                          "/var/log/pacemaker/pacemaker.log", check=False).stdout

    known, before = settled_history(pair), starts()
    with Load() as load:
        wait_new_broker(pair.a, signal_broker(pair.a))
        pair.a.wait_status({"HA failed action": f"on {pair.a.host_name}, broker ended; clear with "
                                                f"'mqha clean {QM}'"})
        judge(pair, load)
    assert set(pair.a.run(f"ps -L -o nice= -p {broker_pid(pair.a)}").stdout.split()) == {"0"}
    assert starts() == before and history(pair.a) == known
    pair.a.run(f"mqha clean {QM}")


def test_watching_the_cib_takes_no_more_memory_with_each_change(pair):
    def kilobytes_after(changes):
        pair.b.run(f"for n in $(seq {changes}); do crm_attribute -t status -n churn -v $n; done; "
                   "crm_attribute -t status -n churn -D; crm_resource --wait")
        return int(pair.b.run("grep RssAnon /proc/$(pidof mqha-cibwatch)/status").stdout.split()[1])

    before = kilobytes_after(5)
    assert kilobytes_after(60) - before < 256


def test_crashed_broker_stays_down_in_maintenance_mode(pair):
    pair.a.run("crm_attribute --name maintenance-mode --update true")
    pair.a.wait_status({"HA control": "Disabled"})
    signal_broker(pair.a)
    wait_for("the broker to end", lambda: pair.a.status()["Status"] != "Running")
    holds_for("no broker runs", lambda: pair.a.status()["Status"] not in ("Starting", "Running"), 3)
    pair.a.run("crm_attribute --name maintenance-mode --delete")
    pair.a.wait_status(SERVING)
    pair.a.run(f"mqha clean {QM}")
