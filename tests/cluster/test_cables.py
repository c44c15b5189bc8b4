"""A pair without a witness loses nothing to a pulled cable, and asks a third machine which end it is."""

import json

import pytest

from harness import FLOATING, QM, Load, wait_for
from harness.baseline import ADD_FLOATING, CREATE
from harness.faults import (HEARTBEATS, REPLICATION, SERVING, WHY, acknowledges_nothing, assert_one_broker,
                            drbd_disk, drop_snapshots, holds_floating, ids_of, judge, snapshots,
                            stays_secondary, wait_partitioned, wait_says)
from harness.load import connect
from harness.stalls import judged, wait_unserved
from mqlab import network

CLIENT = network.own_cable("eth0").address
CLIENT_LINK = "MQHA1060E MQHA1061I"
FORCE = f"mqha make-primary --force {QM}"


def wait_acquainted(pair):
    """Each node knows the client, and where to ask its peer."""
    for node, other in (pair.nodes, reversed(pair.nodes)):
        wait_for(f"{node} to know its neighbours",
                 lambda: json.loads(node.run("cat /var/lib/mqha/neighbours.json").stdout),
                 until=lambda known: known["peer"] == [other.address()] and
                 CLIENT in [each["address"] for each in known["neighbours"]])


def unplug_primary(pair, load):
    a, b = pair.nodes
    a.cut()
    b.wait_status(SERVING)
    load.wait_progress()
    assert FORCE in wait_unserved(a, "cut-off")["fix"]
    wait_for("A to drop the address", lambda: not holds_floating(a))
    a.heal()


def unplug_secondary(pair, load):
    pair.b.cut()
    assert FORCE in wait_says(pair.b, WHY, "no machine on the clients' network answers")
    load.wait_progress()
    stays_secondary(pair.b)
    pair.b.heal()


def switch_off(pair, load):
    """Its ports come back one by one."""
    for node in pair.nodes:
        node.cut()
    wait_unserved(pair.a, "cut-off")
    wait_says(pair.b, WHY, FORCE)
    pair.b.heal()
    acknowledges_nothing(load)
    pair.a.heal()


@pytest.mark.parametrize("fault", [pytest.param(unplug_primary, marks=pytest.mark.core),
                                   unplug_secondary, switch_off])
def test_a_node_that_is_cut_off_waits_and_rejoins(pair, fault):
    with judged(pair, CLIENT_LINK) as (load, _):
        wait_acquainted(pair)
        fault(pair, load)
    assert snapshots(pair.a) == []


def test_the_same_holds_with_one_link_for_everything(unpaired):
    a, b = unpaired.nodes
    for node in unpaired.nodes:
        node.run("printf '[network]\\nheartbeat = eth0\\nreplication = eth0\\n' >>/etc/mqha/mqha.conf")
        node.cut(*HEARTBEATS, REPLICATION)
        node.run(f"ip route add default via {CLIENT}")
    secret = "2f8e1c7a9b6d4053e1f7a2c8\n"
    with b.start(f"mqha prepare {a.address()} --secret-file -", stdin=secret) as waiting:
        wait_for("the pairing",
                 lambda: a.run(f"mqha pair {b.address()} --secret-file -", stdin=secret, timeout=300))
        waiting.wait()
    unpaired.wait_online()
    a.run(f"{CREATE} && {ADD_FLOATING}", timeout=300)
    unpaired.wait_normal(primary=a)
    wait_acquainted(unpaired)  # by the gateway alone, since no client has come yet
    mark = unpaired.mark()
    for fault in (unplug_primary, unplug_secondary, switch_off):
        with Load(also=unpaired.nodes) as load:
            fault(unpaired, load)
            judge(unpaired, load)
    assert "AMQ3596S" not in ids_of(mark.since(a) + mark.since(b))


def test_the_peer_is_asked_on_the_clients_network_when_every_link_is_cut(pair):
    with judged(pair) as (load, _):
        wait_acquainted(pair)
        pair.a.cut(*HEARTBEATS, REPLICATION)
        wait_for("B to outdate its copy", lambda: drbd_disk(pair.b) == "Outdated")
        load.wait_progress()
        stays_secondary(pair.b)
        pair.a.heal()
    assert_one_broker(load)


@pytest.mark.parametrize("survivor", ["a", "b"])
def test_a_node_that_has_lost_its_peer_and_the_network_goes_on_when_forced(pair, survivor):
    node, other = pair.nodes if survivor == "a" else reversed(pair.nodes)
    with Load(also=pair.nodes) as load:
        wait_acquainted(pair)
        node.cut("eth0")
        other.power_off()
        wait_for("the status to name the command", lambda: FORCE in node.run(f"mqha status {QM}").stdout)
        node.run(f"{FORCE} --yes")
        node.wait_status(SERVING)
        node.heal()
        load.wait_progress()
        other.power_on()
        judge(pair, load)


def test_of_two_copies_that_served_the_one_that_clients_used_goes_on(pair):
    """A is preferred. The one client of B is gone again before anything looks."""
    a, b = pair.nodes
    pair.separate()
    b.wait_status(SERVING)
    a.wait_status({"HA status": "Secondary appliance unavailable"})
    earlier = Load(a.address())
    with earlier:
        earlier.stop()
    acknowledges_nothing(earlier, 4)
    with connect(b.address()) as client:
        client.call("SET", "last", "word")
    acknowledges_nothing(earlier, 1)
    pair.reunite()
    pair.wait_online()
    wait_partitioned(b, a)

    def last_word():
        with connect(FLOATING) as client:
            return client.call("GET", "last")

    assert wait_for("the floating address to lead to B", last_word) == "word"
    b.run(f"mqha make-primary {QM} --yes")
    drop_snapshots(a)
