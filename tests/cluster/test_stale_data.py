"""A copy that may be old is never served unless an operator says so."""

import json

import pytest

from harness import QM, Load, Mark, wait_for
from harness.faults import (OUTAGE, REPLICATION, RESOURCE, SERVING, UNREPLICATED, cut_replication, drbd_disk,
                            drop_snapshots, ids_of, start_replica, stays_secondary, stop_replica,
                            wait_partitioned)

HOOK = "/usr/libexec/mqha/mqha-hook"
WHY = "HA cannot start here"
BOOTING_ALONE = "3904 3906 3597 3576 3594 3569 3903 MQHA1170S"


def wait_verdict(node):
    """The status, once the node either serves or says why it will not."""
    return wait_for(f"{node} to serve or refuse", node.status,
                    until=lambda status: status[WHY] or status.shows(SERVING))


def survive_with_stale_secondary(pair):
    with Load(also=pair.nodes) as load:
        cut_replication(pair, load)
        pair.a.power_off()
        if wait_verdict(pair.b).shows(SERVING):
            load.assert_nothing_lost()
        assert "outdated" in pair.b.status()[WHY]
        stays_secondary(pair.b)

        pair.b.power_off()
        pair.b.power_on()
        assert "outdated" in wait_verdict(pair.b)[WHY]
        stays_secondary(pair.b)

        pair.a.heal()
        pair.a.power_on()
        pair.wait_normal(primary=pair.a)
        load.wait_progress()
        load.assert_nothing_lost()
        load.assert_one_writer()


@pytest.mark.core
def test_stale_secondary_refuses_promotion_even_after_a_reboot(pair):
    survive_with_stale_secondary(pair)


def test_stale_secondary_loses_messages_if_the_hook_always_agrees(pair):
    """Shows that the scenario above can fail."""
    pair.spoil()
    for node in pair.nodes:
        node.run(f"rm {HOOK} && cat >{HOOK} && chmod 755 {HOOK}", stdin="#!/bin/sh\nexit 4\n")
    with pytest.raises(AssertionError, match="acknowledged messages are lost"):
        survive_with_stale_secondary(pair)


def test_node_that_boots_alone_waits_for_its_peer(pair):
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        pair.a.power_off()
        load.wait_progress(at=pair.b)
        pair.b.power_off()
        pair.a.power_on()
        mark.expect(pair.a, "MQHA1012S", allow=BOOTING_ALONE)
        assert "may have newer data" in pair.a.status()[WHY]
        stays_secondary(pair.a)
        mark.expect(pair.a, "MQHA1012S; MQHA1170S", allow=BOOTING_ALONE)

        mark = Mark(pair.a)
        pair.b.power_on()
        pair.wait_normal(primary=pair.a)
        mark.expect(pair.a, "MQHA1013I; 3577 3592 3598 3599 3902; MQHA1171I",
                    allow="3905 3907 3594 3595 MQHA1170S")
        load.assert_nothing_lost()
        load.assert_one_writer()


def test_node_that_knows_it_is_newest_starts_alone(pair):
    with Load() as load:
        pair.b.power_off()
        pair.a.wait_status({"HA status": "Secondary appliance unavailable"})
        load.wait_progress()
        pair.a.power_off()
        pair.a.power_on()
        pair.a.wait_status(SERVING)
        load.wait_progress()
        load.assert_nothing_lost()


def test_lone_survivor_of_a_power_cut_can_be_forced(pair):
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        pair.lab.each(lambda node: node.power_off())
        pair.b.power_on()
        mark.expect(pair.b, "MQHA1012S", allow=BOOTING_ALONE)
        assert f"mqha make-primary --force {QM}" in pair.b.status()[WHY]
        refusal = pair.b.run(f"mqcli makehaprimary {QM}", check=False)
        assert refusal.status == 5 and "--force" in refusal.stderr

        mark = Mark(pair.b)
        pair.b.run(f"mqcli makehaprimary --force {QM}")
        load.wait_progress()
        mark.expect(pair.b, "MQHA1041S; 3902; MQHA1013I", allow=OUTAGE)

        pair.a.power_on()
        pair.wait_normal(primary=pair.a)
        load.assert_nothing_lost()
        load.assert_one_writer()


def test_newer_peer_of_a_forced_node_returns_to_partitioned(pair):
    """A's disk says that B is outdated, which is no longer true, so DRBD would promote it unasked."""
    mark = pair.mark()
    with Load() as load:
        cut_replication(pair, load)
        pair.a.power_off()
        pair.a.heal()
        assert wait_verdict(pair.b)[WHY]
        wait_for("B to give A up", lambda: pair.b.run(f"mqcli makehaprimary --force {QM}"))
        load.wait_progress()
        pair.a.power_on()
        pair.wait_online()
        wait_partitioned(pair.b, pair.a)
        assert "AMQ3902I" not in ids_of(mark.since(pair.a))
    pair.b.run(f"mqcli makehaprimary {QM}")
    pair.wait_normal(primary=pair.a)
    drop_snapshots(pair.a)


def test_returning_node_is_promoted_only_once_normal(pair):
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        pair.a.power_off()
        load.wait_progress(at=pair.b)
        pair.a.cut(REPLICATION)
        pair.a.power_on()
        pair.wait_online()
        pair.a.wait_status(UNREPLICATED | {"HA role": "Secondary"})
        stays_secondary(pair.a)
        load.wait_progress(at=pair.b)

        pair.a.heal()
        pair.wait_normal(primary=pair.a)
        said = ids_of(mark.expect(pair.a, "3577 3598 3599 3902", allow="3576 3594 3569 3903 3592 3595"))
        assert said.index("AMQ3599I") < said.index("AMQ3902I")
        load.assert_nothing_lost()
        load.assert_one_writer()


def test_no_fence_is_left_to_block_the_next_failover(pair):
    with Load(also=pair.nodes) as load:
        cut_replication(pair, load)
        pair.a.heal()
        pair.wait_normal(primary=pair.a)
        assert pair.b.status()["HA blocked location"] == "None"
        pair.a.power_off()
        load.wait_progress(at=pair.b)
        load.assert_nothing_lost()
        load.assert_one_writer()


def test_two_outdated_copies_give_one_alarm_and_a_way_out(pair):
    with Load(also=pair.nodes) as load:
        cut_replication(pair, load)
        stop_replica(pair.a)
        pair.a.run(f"drbdadm outdate {RESOURCE}")
        mark = pair.mark()
        start_replica(pair.a)
        assert [drbd_disk(node) for node in pair.nodes] == ["Outdated", "Outdated"]
        said = mark.expect(pair.a, "MQHA1012S", allow="3909 3903 3594 MQHA1170S", settle=2)
        (alarm,) = [notice for notice in said if notice.id == "MQHA1012S"]
        assert f"mqha compare {QM}" in alarm.text and f"mqha make-primary {QM}" in alarm.text

        copies = json.loads(pair.a.run(f"mqha compare {QM} --json").stdout)
        assert copies["local"]["disk"] == copies["remote"]["disk"] == "Outdated"
        assert copies["files"] and copies["local"]["last_written"] >= copies["remote"]["last_written"]

        mark = pair.mark()
        pair.a.run(f"mqha make-primary {QM} --yes")
        load.wait_progress()
        mark.expect(pair.a, "MQHA1040W; 3902; MQHA1013I", allow=OUTAGE)
        pair.a.heal()
        pair.wait_normal(primary=pair.a)
        load.assert_nothing_lost()
        load.assert_one_writer()
