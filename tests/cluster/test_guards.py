"""A copy that may be stale is never taken for the current one, whichever command or event would do it."""

import secrets

from harness import QM, Load, Pair, wait_for
from harness.faults import REPLICATION, RESOURCE, SERVING, cut_replication, drbd_disk
from harness.inventory import SPARE, Exit, create, refused, store, stored


def test_a_node_without_its_disk_cannot_keep_the_only_copy(pair: Pair) -> None:
    a, b = pair.nodes
    a.run(f"mqcli endmqm {QM} && drbdadm detach {RESOURCE}")
    a.wait_status({"HA status": "Disk failed"})
    refused(a, f"mqcli sethagrp -e {QM}", Exit.REFUSED, "not known to be current")
    assert drbd_disk(b) == "UpToDate"
    a.run("mqha suspend && mqha resume")


def test_a_stale_survivor_takes_in_no_replacement(pair: Pair) -> None:
    a, b = pair.nodes
    with Load() as load:
        cut_replication(pair, load)
        a.power_off()
        wait_for("B to miss A", lambda: b.run("crm_mon --one-shot").stdout,
                 until=lambda seen: "OFFLINE" in seen)
        refused(b, f"mqcli crthagrp -r -s {secrets.token_hex(16)} -a {a.address('eth13')}", Exit.REFUSED,
                "may be stale", "make-primary --force")
        a.heal()
        a.power_on()
        pair.wait_normal(primary=a)
        load.assert_nothing_lost()


def test_a_peer_that_was_only_silent_is_outdated_once_it_answers(pair: Pair) -> None:
    a, b = pair.nodes
    with Load() as load:
        b.pause()
        a.cut(REPLICATION)
        a.wait_status(SERVING | {"HA status": "Secondary appliance unavailable"})
        load.wait_progress()
        b.unpause()
        wait_for("B to be outdated", lambda: drbd_disk(b), until=lambda disk: disk == "Outdated")
        load.wait_progress()


def test_an_old_copy_on_the_peer_cannot_overwrite_one_that_joins(pair: Pair) -> None:
    a, _ = pair.nodes
    pair.spoil()
    create(a)
    a.run(f"crm resource stop mqha-{SPARE}-replica-clone && crm_resource --wait && "
          f"crm configure delete mqha-{SPARE}-broker mqha-{SPARE}-replica-clone && "
          f"cibadmin --delete --xpath \"//cluster_property_set[@id='mqha-qm-{SPARE}']\"")
    refused(a, f"mqha start {SPARE}", Exit.NOT_FOUND, f"mqha unreplicate {SPARE}")
    a.run(f"mqha unreplicate {SPARE} --yes && mqha start {SPARE}")
    store(a, "written alone")
    a.run(f"mqha stop {SPARE}")
    refused(a, f"mqha replicate {SPARE}", Exit.REFUSED, "already exists")
    a.run(f"mqha start {SPARE}")
    assert stored(a) == "written alone"
