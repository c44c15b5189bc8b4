"""Where the operator has configured Pacemaker's fencing, mqha uses it and never switches it off."""

import pytest

from harness import QM, Load, fence_device, wait_for
from harness.faults import PASSING, REPLICATION, SERVING, assert_one_broker, judge, service_stopped
from harness.inventory import SPARE, create, delete
from harness.pair import wait_normal


@pytest.fixture
def shot(pair):
    """With fencing enabled: the nodes that the device has powered off."""
    with fence_device.installed(*pair.nodes) as nodes:
        yield nodes


def test_commands_leave_fencing_on_and_shoot_nobody(pair, shot):
    def assert_armed(after):
        assert fence_device.enabled(pair.a) and shot == [], f"after {after}"

    create(pair.a)
    assert_armed("create")
    delete(pair.a)
    assert_armed("delete")
    for command in ("timing default", "keys renew", f"clean {QM}", "suspend", "resume"):
        pair.a.run(f"mqha {command}")
        assert_armed(command)
    pair.wait_normal(primary=pair.a)
    for node in pair.nodes:
        assert "Fencing: Enabled" in node.run("mqha group").stdout


def test_the_idle_node_is_shot_when_every_link_is_cut(pair, shot):
    """Without fencing both would serve, and the pair would end Partitioned."""
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        pair.separate()
        (loser,) = wait_for("a node to be shot", lambda: list(shot))
        assert loser is pair.b
        pair.a.wait_status(SERVING | {"HA status": "Secondary appliance unavailable"})
        load.wait_progress()
        load.assert_nothing_lost()

        pair.reunite()
        loser.power_on()
        judge(pair, load)
        for node in pair.nodes:
            mark.expect(node, "3599", allow=PASSING)
    assert shot == [loser] and fence_device.enabled(pair.a)


def test_member_that_does_not_confirm_is_shot(pair, shot):
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        pair.b.run("systemctl stop mqha-peer")
        pair.a.cut(REPLICATION)
        wait_for("a node to be shot", lambda: list(shot))
        load.wait_progress()
        mark.expect(pair.a, "MQHA1010S MQHA1011I; 3906", allow=PASSING)

        pair.a.heal()
        pair.b.power_on()
        judge(pair, load)
    assert shot == [pair.b]
    assert_one_broker(load)


def test_a_duel_with_a_primary_on_each_node_has_one_victim(pair, shot):
    a, b = pair.nodes
    create(a)
    a.run(f"mqha move {SPARE} {b.host_name}")
    wait_normal(SPARE, primary=b)
    with Load(also=pair.nodes) as load:
        pair.separate()
        for qm in (SPARE, QM):
            a.wait_status(SERVING | {"HA status": "Secondary appliance unavailable"}, qm=qm)
        load.wait_progress()
        assert shot == [b]
        pair.reunite()
        b.power_on()
        judge(pair, load)
    assert shot == [b]


def test_the_delay_follows_the_service(pair, shot):
    for node in (pair.b, pair.a):
        pair.a.run(f"mqha move {QM} {node.host_name}")
        fence_device.wait_protected(node)
    assert shot == []


def test_a_lost_record_of_fencing_is_made_again_with_or_without_mqhad(pair, shot):
    a, b = pair.nodes
    a.run(f"rm {fence_device.RECORD}")
    wait_for("the record", lambda: a.run(f"test -e {fence_device.RECORD}"))
    with Load(also=pair.nodes) as load:
        with service_stopped(a, "mqhad"):
            a.run(f"rm {fence_device.RECORD}")
            b.run("systemctl stop mqha-peer")
            a.cut(REPLICATION)
            wait_for("B to be shot", lambda: list(shot))
            load.wait_progress()
        a.heal()
        b.power_on()
        judge(pair, load)
    assert shot == [b]
