"""The appliance's sequences of notices, on both nodes and under load.

Each `allow` names only what is also true on the way. Notices are judged once the pair has settled, so that a
false one cannot hide behind the last expected one.
"""

import pytest

from harness import QM, Load, Mark
from harness.faults import (HEARTBEATS, REPLICATION, SERVING, cut_replication, drop_snapshots,
                            stays_secondary, wait_partitioned)


@pytest.mark.core
def test_crtmqm(pair):
    mark = pair.mark()
    with Load() as load:
        pair.a.run("mqcli crtmqm -sx -fs 128M -p 6390 QM_SECOND")
        pair.wait_normal("QM_SECOND", primary=pair.a)
        said = mark.expect(pair.a, "3592 3598 3599; 3912 3902 3913", allow="3577 3595 3903")
        said += mark.expect(pair.b, "3592 3598 3599; 3912 3903", allow="3577 3595 3913")
        assert {notice.qm for notice in said} == {"QM_SECOND"}
        load.wait_progress()
        load.assert_nothing_lost()
    assert len({ack.broker for ack in load.acked}) == 1


def test_suspend_and_resume(pair):
    with Load(also=pair.nodes) as load:
        mark = pair.mark()
        pair.a.run("mqcli sethagrp -s")
        pair.b.wait_status(SERVING | {"HA status": "Secondary appliance in standby mode"})
        load.wait_progress()
        mark.expect(pair.a, "3911 3569 3591", allow="3903 3595 3599 3576 3594")
        mark.expect(pair.b, "3910 3595 3902 3576 3590", allow="3599 3594")

        mark = pair.mark()
        pair.a.run("mqcli sethagrp -r")
        pair.wait_normal(primary=pair.a)
        load.wait_progress()
        mark.expect(pair.a, "3909 3577 3592 3598 3599 3595 3902", allow="3903 3594")
        mark.expect(pair.b, "3908 3577 3598 3599 3903", allow="3594 3595")
        load.assert_nothing_lost()
        load.assert_one_writer()


def test_replication_cut_and_back(pair):
    with Load(also=pair.nodes) as load:
        mark = pair.mark()
        cut_replication(pair, load)
        for node in pair.nodes:
            lost, _ = mark.expect(node, "3576 3594")
            assert lost.interface == REPLICATION

        mark = pair.mark()
        pair.a.heal()
        pair.wait_normal(primary=pair.a)
        load.wait_progress()
        mark.expect(pair.a, "3577 3598 3599")
        mark.expect(pair.b, "3577 3592 3598 3599")
        load.assert_nothing_lost()
        load.assert_one_writer()


@pytest.mark.parametrize("interface", HEARTBEATS)
def test_one_heartbeat_cut_and_back(pair, interface):
    mark = pair.mark()
    with Load() as load:
        pair.a.cut(interface)
        for node in pair.nodes:
            mark.expect(node, "3904")
        load.wait_progress()
        pair.a.heal()
        for node in pair.nodes:
            said = mark.expect(node, "3904 3905", settle=1)
            assert [notice.interface for notice in said] == [interface, interface]
        load.assert_nothing_lost()


def test_heartbeats_cut_and_back_with_replication_alive(pair):
    with Load(also=pair.nodes) as load:
        mark = pair.mark()
        pair.a.cut(*HEARTBEATS)
        mark.expect(pair.b, "3904 3904; 3906 3597")
        stays_secondary(pair.b)
        for node in pair.nodes:
            mark.expect(node, "3904 3904; 3906 3597")

        mark = pair.mark()
        pair.a.heal()
        pair.wait_online()
        pair.wait_normal(primary=pair.a)
        load.wait_progress()
        for node in pair.nodes:
            mark.expect(node, "3905 3905; 3907 3599", settle=1)
        load.assert_nothing_lost()
        load.assert_one_writer()


def test_primary_loses_power_and_returns(pair):
    with Load(also=pair.nodes) as load:
        before = pair.mark()
        pair.a.power_off()
        load.wait_progress(at=pair.b)
        load.wait_progress()
        before.expect(pair.b, "3904 3904; 3906 3597 3902", allow="3576 3594")
        load.assert_nothing_lost()

        meanwhile = Mark(pair.b)
        pair.a.power_on()
        pair.wait_normal(primary=pair.a)
        load.wait_progress()
        before.expect(pair.a, "3577 3592 3598 3599 3902", allow="3576 3594 3569 3903 3595")
        meanwhile.expect(pair.b, "3905 3907; 3577 3598 3599 3903", allow="3594 3595")
        load.assert_nothing_lost()
        load.assert_one_writer()


@pytest.mark.core
def test_every_link_cut_and_back_then_makehaprimary(pair):
    mark = pair.mark()
    with Load(pair.a.address()) as on_a:
        pair.separate()
        with Load(pair.b.address()) as on_b:
            on_a.wait_progress()
            mark.expect(pair.a, "3906 3597", allow="3904 3576 3594")
            mark.expect(pair.b, "3906 3597 3902", allow="3904 3576 3594")

            mark = pair.mark()
            pair.reunite()
            pair.wait_online()
            wait_partitioned(pair.a, pair.b)
            on_a.wait_progress()
            mark.expect(pair.a, "3596; 3905 3905; 3907", allow="3594")
            mark.expect(pair.b, "3596; 3903; 3905 3905; 3907", allow="3594")
            assert len({ack.broker for ack in on_a.acked}) == 1

            mark = pair.mark()
            pair.b.run(f"mqcli makehaprimary {QM}")
            pair.wait_normal(primary=pair.a)
            on_a.wait_progress()
            mark.expect(pair.a, "3903 3577 3592 3598 3599 3595 3902", allow="MQHA1014W MQHA1015I")
            mark.expect(pair.b, "MQHA1040W 3902 3577 3598 3599 3903", allow="3595")
            on_b.assert_nothing_lost(pair.a)
    drop_snapshots(pair.a)
