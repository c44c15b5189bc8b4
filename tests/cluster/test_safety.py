"""A pair without a witness completes a write only on both disks, or with the other copy unpromotable."""

import pytest

from harness import Load, holds_for, wait_for
from harness.faults import (HEARTBEATS, OUTAGE, REPLICATION, RESOURCE, SERVING, UNREPLICATED,
                            cut_replication, drbd_disk, drbd_role, service_stopped, start_replica,
                            stays_secondary, stop_replica)


def heal_and_judge(pair, load):
    pair.a.heal()
    pair.wait_online()
    pair.wait_normal(primary=pair.a)
    load.wait_progress()
    load.assert_nothing_lost()
    load.assert_one_writer()


def freeze_primary(pair):
    """With mqha-peer stopped on B, this leaves A frozen and B's copy UpToDate."""
    pair.a.cut(REPLICATION)
    wait_for("A to freeze", pair.a.status, until=lambda status: status["HA writes"].startswith("Frozen"))
    pair.b.wait_status(UNREPLICATED)
    assert drbd_disk(pair.b) == "UpToDate"


def hook_log(node):
    return node.run("journalctl --boot --identifier mqha-hook --output cat").stdout.splitlines()


def test_secondary_is_outdated_before_the_primary_writes_alone(pair):
    with Load(also=pair.nodes) as load:
        cut_replication(pair, load)
        assert drbd_disk(pair.b) == "Outdated"
        heal_and_judge(pair, load)


def test_fencing_needs_no_mqhad(pair):
    with Load(also=pair.nodes) as load:
        with service_stopped(pair.a, "mqhad"), service_stopped(pair.b, "mqhad"):
            pair.a.cut(REPLICATION)
            wait_for("B to be outdated", lambda: drbd_disk(pair.b), until=lambda disk: disk == "Outdated")
            load.wait_progress()
        heal_and_judge(pair, load)


def test_peer_confirms_while_its_replica_is_down(pair):
    with Load(also=pair.nodes) as load:
        with service_stopped(pair.b, "mqha-peer"):
            freeze_primary(pair)
            stop_replica(pair.b)
        load.wait_progress()
        start_replica(pair.b)
        wait_for("B to keep its promise", lambda: drbd_disk(pair.b), 10,
                 until=lambda disk: disk == "Outdated")
        heal_and_judge(pair, load)


def test_primary_stays_frozen_until_a_member_confirms(pair):
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        with service_stopped(pair.b, "mqha-peer"):
            freeze_primary(pair)
            acked = len(load.acked)
            mark.expect(pair.a, "3576 3594 MQHA1010S")
            holds_for("nothing is acknowledged", lambda: len(load.acked) == acked, 2)
        load.wait_progress()
        assert drbd_disk(pair.b) == "Outdated"
        mark.expect(pair.a, "3576 3594 MQHA1010S MQHA1011I", allow=OUTAGE)
        heal_and_judge(pair, load)


def test_lost_heartbeats_make_no_second_primary_and_leave_no_failure(pair):
    with Load(also=pair.nodes) as load:
        pair.a.cut(*HEARTBEATS)
        pair.b.wait_status({"HA status": "Secondary appliance unavailable"})
        stays_secondary(pair.b)
        assert drbd_disk(pair.b) == "UpToDate"
        load.wait_progress()
        heal_and_judge(pair, load)
        for node in pair.nodes:
            node.wait_status({"HA blocked location": "None", "HA failed action": ""})
    assert len({ack.broker for ack in load.acked}) == 1


def test_takeover_still_works_after_the_heartbeats_were_lost(pair):
    with Load(also=pair.nodes) as load:
        pair.a.cut(*HEARTBEATS)
        pair.b.wait_status({"HA status": "Secondary appliance unavailable"})
        stays_secondary(pair.b)
        pair.a.power_off()
        load.wait_progress(at=pair.b)
        load.assert_nothing_lost()
        pair.a.heal()
        pair.a.power_on()
        heal_and_judge(pair, load)


def test_promotion_is_refused_when_the_peer_answers_that_it_is_primary(pair):
    with Load(also=pair.nodes) as load:
        with service_stopped(pair.b, "mqha-peer"):
            freeze_primary(pair)
            logged = len(hook_log(pair.b))
            assert pair.b.run(f"drbdadm primary {RESOURCE}", check=False).status != 0
            assert drbd_role(pair.b) == "Secondary"
            wait_for("the hook's reason", lambda: "\n".join(hook_log(pair.b)[logged:]),
                     until=lambda log: "no promotion, because the peer is primary" in log)
        heal_and_judge(pair, load)


def test_paused_primary_wakes_frozen_and_lets_go(pair):
    mark = pair.mark()
    on_the_way = "3904 3905 3906 3907 3597 3576 3594 3592 3598 3595"
    with Load(also=pair.nodes) as load:
        pair.a.pause()
        load.wait_progress(at=pair.b)
        pair.a.unpause()
        mark.expect(pair.a, "MQHA1014W MQHA1015I; 3903 3599 3902; 3577", allow=on_the_way)
        heal_and_judge(pair, load)
        mark.expect(pair.b, "3902 3577 3599 3903", allow=on_the_way)


@pytest.mark.parametrize("silent", ["primary", "secondary"])
def test_node_serves_alone_when_its_peer_is_silent(pair, silent):
    gone, survivor = pair.nodes if silent == "primary" else reversed(pair.nodes)
    logged = len(hook_log(survivor))
    with Load(also=pair.nodes) as load:
        gone.power_off()
        survivor.wait_status(SERVING | {"HA status": "Secondary appliance unavailable"})
        load.wait_progress()
        load.assert_nothing_lost()
        load.assert_one_writer()
    assert "writing alone, because the peer is silent on every link" in "\n".join(hook_log(survivor)[logged:])
