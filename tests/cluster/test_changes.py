"""Changes in place, each under load."""

import json

import pytest

from harness import FLOATING, PORT, QM, Load, wait_for
from harness.declare import ensure
from harness.faults import RESOURCE, assert_one_broker, judge
from harness.inventory import (SPARE, SPARE_FLOATING, SPARE_PORT, Exit, await_output, create, delete, refused,
                               report, store, stored)

pytestmark = pytest.mark.firewall(False)  # the lab's rules are those of the baseline


def test_a_renamed_queue_manager_serves_on_and_fails_over(pair):
    a, b = pair.nodes
    with Load(also=pair.nodes) as load:
        ensure(b, a.run("mqha export").stdout.replace(f"[qm {QM}]", f"[qm sales.eu]\nwas = {QM}"))
        assert a.queue_managers() == b.queue_managers() == ["sales.eu"]
        judge(pair, load, qm="sales.eu")
        assert_one_broker(load)
        a.run("mqha doctor")

        create(a, QM)
        store(a, "new")
        refused(a, f"mqha set sales.eu --name {QM}", Exit.REFUSED, "already exists")
        a.power_off()
        load.wait_progress()
        assert stored(b) == "new"
        a.power_on()
        judge(pair, load, qm="sales.eu")
        pair.wait_normal(QM, primary=a)
        delete(a, QM)
        a.run(f"mqha set sales.eu --name {QM}")
        judge(pair, load)


def test_a_new_port_keeps_every_message(pair):
    a, b = pair.nodes
    with Load(also=pair.nodes) as load:
        refused(a, f"mqha set {QM} --port 7790", Exit.USAGE, "mqha itself")
        b.run(f"mqha set {QM} --port {SPARE_PORT}")
        with Load(FLOATING, SPARE_PORT) as moved:
            a.run(f"mqha move {QM} {b.host_name}")
            judge(pair, moved, primary=b)
        a.run(f"mqha set {QM} --port {PORT} && mqha prefer {QM}")
        judge(pair, load)


def links(node):
    """The interface and the state of each heartbeat, then of replication."""
    seen = json.loads(node.run("mqha links --json").stdout)
    return [(link["interface"], link["state"]) for link in (*seen["heartbeats"], seen["replication"])]


def wait_links(pair, *interfaces):
    for node in pair.nodes:
        wait_for(f"the links of {node}", lambda: links(node),
                 until=lambda seen: seen == [(interface, "available") for interface in interfaces])


def test_from_three_links_to_one_and_back_with_no_outage(pair):
    a, b = pair.nodes
    baseline = a.run("mqha export").stdout
    with Load(also=pair.nodes) as load:
        refused(a, "mqha links set --heartbeat eth13,eth99", Exit.USAGE, "eth99")
        a.run("mqha links set --heartbeat eth13 --replication eth13")
        wait_links(pair, "eth13", "eth13")
        b.cut("eth17", "eth21")
        judge(pair, load)
        refused(a, "mqha links set --replication eth21", Exit.UNAVAILABLE, "eth21")
        b.heal()

        assert [step["interrupts_clients"] for step in ensure(b, baseline)["steps"]] == [False]
        wait_links(pair, "eth13", "eth17", "eth21")
        b.cut("eth13")
        judge(pair, load)
        b.heal()
        assert a.run("mqha export").stdout == baseline and a.status()["HA replication encryption"] == "on"
        a.run("mqha doctor")
    assert_one_broker(load)


def test_links_get_new_addresses_even_if_the_command_is_killed(pair):
    a, b = pair.nodes
    pair.spoil()
    new = {node: [f"10.78.{net}.{node.number}" for net in (13, 21)] for node in pair.nodes}
    for node in pair.nodes:
        node.run(f"ip address add {new[node][0]}/24 dev eth13 && ip address add {new[node][1]}/24 dev eth21")
    command = f"mqha links set --heartbeat {new[a][0]}@eth13 --peer-heartbeat {new[b][0]}@eth13"
    with Load(also=pair.nodes) as load:
        with a.start(f"exec {command}") as killed:
            await_output(killed, "Adding")
        a.run(command, timeout=600)
        b.run(f"mqcli sethalink -r {new[b][1]}", timeout=600)
        for node in pair.nodes:
            node.run("".join(f"ip address del {node.address(link)}/24 dev {link}; "
                             for link in ("eth13", "eth21")))
            assert new[a][1] in node.run(f"drbdsetup show {RESOURCE}").stdout
        wait_links(pair, "eth13", "eth21")
        judge(pair, load)
        assert_one_broker(load)
        a.power_off()
        load.wait_progress()
        load.assert_nothing_lost()


def test_a_renamed_node_takes_its_queue_manager_back(pair):
    a, b = pair.nodes
    pair.spoil()
    exported = a.run("mqha export").stdout
    renamed = exported.replace(f"[node {a.host_name}]", f"[node gamma]\nwas = {a.host_name}")
    renamed = renamed.replace(f"preferred = {a.host_name}", "preferred = gamma")
    with Load(also=pair.nodes) as load:
        refused(a, "mqha rename-node gamma", Exit.REFUSED, "hostnamectl")
        a.run("hostname gamma")
        assert ensure(b, renamed)["changed"] and not ensure(a, renamed)["changed"]
        judge(pair, load)
        assert sorted(b.run("crm_node --list").stdout.split()[1::3]) == sorted(["gamma", b.host_name])
        b.run(f"mqha move {QM} {b.host_name} && mqha move {QM} gamma")
        a.power_off()
        load.wait_progress()
        load.assert_nothing_lost()


@pytest.mark.lab(witness=True)
def test_a_witness_at_a_new_address_still_decides(pair):
    a, b = pair.nodes
    old, new = pair.witness.address("eth13"), pair.witness.address("eth13").rpartition(".")[0] + ".33"
    pair.spoil()
    with Load(also=pair.nodes) as load:
        refused(a, f"mqha witness move {new}", Exit.UNAVAILABLE, "does not answer")
        pair.witness.run(f"ip address del {old}/24 dev eth13 && ip address add {new}/24 dev eth13")
        b.run(f"mqha witness move {new}")
        pair.witness.cut("eth17")
        pair.wait_witnessed()
        assert all(f"address = {new}\n" in node.run("mqha export").stdout for node in pair.nodes)
        assert_one_broker(load)
        a.power_off()
        load.wait_progress()
        a.power_on()
        judge(pair, load)


@pytest.mark.parametrize("away", ["off", "suspended"])
def test_growing_while_the_peer_is_away(pair, away):
    a, b = pair.nodes
    create(a, floating=SPARE_FLOATING)
    pair.wait_normal(SPARE, primary=a)
    a.run("mqha doctor", check=False)
    with Load(SPARE_FLOATING, SPARE_PORT) as load:
        if away == "off":
            b.power_off()
        else:
            b.run("mqha suspend")
        wait_for("a refusal for lack of room", lambda: a.run(f"mqha grow {SPARE} 4T", check=False).stderr,
                 until=lambda said: "free" in said)
        load.wait_progress()
        a.run(f"mqha grow {SPARE} 128M && mqha grow {SPARE} 192M")
        assert report(a, SPARE)["file_system"]["total_bytes"] > 128 << 20
        load.wait_progress()
        if away == "off":
            b.power_on()
        else:
            b.run("mqha resume")
        pair.wait_normal(SPARE, primary=a)
        a.run(f"mqha move {SPARE} {b.host_name} && mqha verify {SPARE}", timeout=600)
        assert report(b, SPARE)["file_system"]["total_bytes"] > 128 << 20
        load.wait_progress()
        load.assert_nothing_lost()
