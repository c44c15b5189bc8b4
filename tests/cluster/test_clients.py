"""The queue manager follows the clients' cable, and the clients follow the address."""

import pytest

from harness import Load, wait_for
from harness.announcements import listening
from harness.faults import (OUTAGE, PASSING, assert_one_broker, cut_replication, holds_floating, judge,
                            stays_secondary, wait_says)
from test_cables import wait_acquainted


def set_client_link(node, state):
    """A lab cut leaves the carrier on, so the link is taken down from inside."""
    node.run(f"ip link set eth0 {state}")


@pytest.mark.core
def test_queue_manager_leaves_a_node_without_its_client_link_and_returns(pair):
    mark = pair.mark()
    with Load(also=pair.nodes) as load, listening() as announcements:
        set_client_link(pair.a, "down")
        mark.expect(pair.a, "MQHA1060E 3903", allow="3595 3599")
        wait_says(pair.a, "HA client link", "eth0 has no link")
        pair.wait_normal(primary=pair.b)
        load.wait_progress()
        announcements.wait_repeated(pair.b)
        assert not holds_floating(pair.a)

        set_client_link(pair.a, "up")
        mark.expect(pair.a, "MQHA1060E 3903 MQHA1061I 3902", allow="3595 3599")
        judge(pair, load)
        mark.expect(pair.b, "3902 3903", allow="3595 3599")
        assert not pair.a.status()["HA client link"]


def test_queue_manager_leaves_a_node_whose_client_cable_has_a_carrier_and_passes_nothing(pair):
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        wait_acquainted(pair)
        pair.a.cut("eth0")
        mark.expect(pair.a, "MQHA1060E 3903", allow="3595 3599")
        pair.wait_normal(primary=pair.b)
        load.wait_progress()
        pair.a.heal()
        judge(pair, load)
        mark.expect(pair.b, "3902 3903", allow="3595 3599")


def test_nothing_moves_when_neither_node_has_its_client_link(pair):
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        for node in (pair.b, pair.a):
            set_client_link(node, "down")
            mark.expect(node, "MQHA1060E")
        stays_secondary(pair.b)
        for node in (pair.a, pair.b):
            set_client_link(node, "up")
            mark.expect(node, "MQHA1060E MQHA1061I", allow=OUTAGE)
        judge(pair, load)
    assert_one_broker(load)


def test_address_is_announced_repeatedly_after_a_heal_and_after_a_takeover(pair):
    mark = pair.mark()
    with Load(also=pair.nodes) as load, listening() as announcements:
        cut_replication(pair, load)
        announcements.start_afresh()
        pair.a.heal()
        announcements.wait_repeated(pair.a)
        pair.wait_normal(primary=pair.a)
        assert announcements.count(pair.b) == 0

        pair.a.pause()
        announcements.wait_repeated(pair.b)
        load.wait_progress()
        pair.a.unpause()
        judge(pair, load)
        wait_for("only A to hold the address", lambda: [holds_floating(node) for node in pair.nodes],
                 until=lambda held: held == [True, False])
        mark.expect(pair.b, "3902 3903", allow=PASSING)
