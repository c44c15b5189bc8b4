"""Copies that differ, and a resync that is slow, stalls or loses its source. B is always the target."""

import re
from contextlib import contextmanager

import pytest

from harness import QM, Load, wait_for
from harness.faults import (PASSING, REPLICATION, RESOURCE, SERVING, WHY, assert_one_broker, cut_replication,
                            drbd_disk, ids_of, judge, limit_resync, slow_lvm, snapshots, stays_secondary,
                            wait_partitioned, wait_says)
from harness.inventory import Exit, refused

SETTINGS = "/etc/mqha/mqha.conf"
SNAPSHOT = f"{RESOURCE}.fallback"
DIFFERENT = {"HA status": "Copies differ"}
SYNCHRONIZING = {"HA status": "Synchronization in progress"}
BALLAST = f"$(findmnt --noheadings --output TARGET --source $(drbdadm sh-dev {RESOURCE}))/ballast"

# At 100 MB, where the load does not write.
BLOCK = 25600


def read_block(node):
    return node.run(f"dd if=/dev/mqha/{RESOURCE} bs=4k skip={BLOCK} count=1 iflag=direct | sha256sum").stdout


def corrupt_secondary(pair):
    """Behind DRBD's back. Gives the sum of the sound block."""
    sound = read_block(pair.a)
    pair.b.run(f"dd if=/dev/urandom of=/dev/mqha/{RESOURCE} bs=4k seek={BLOCK} count=1 oflag=direct")
    assert read_block(pair.b) != sound
    return sound


def volumes(node):
    return node.run("lvs --noheadings --options lv_name mqha").stdout.split()


@contextmanager
def slow_resync(pair, load):
    """In the block, a resync of a minute has begun. Afterwards it ends at full speed, with A serving."""
    cut_replication(pair, load)
    pair.a.run(f"dd if=/dev/urandom of={BALLAST} bs=1M count=12 conv=fsync")
    limit_resync(pair, "250k")
    pair.a.heal()
    for node in pair.nodes:
        node.wait_status(SYNCHRONIZING)
    yield
    limit_resync(pair, "1G")
    pair.wait_normal(primary=pair.a)
    pair.a.run(f"rm -f {BALLAST}")


def wait_advanced(node):
    def progress():
        return node.status()["HA synchronization progress"]

    before = wait_for(f"the progress on {node}", progress)
    wait_for("the resync to advance", progress,
             until=lambda now: now and float(now[:-1]) > float(before[:-1]))


@pytest.mark.core
def test_verify_finds_and_repairs_a_corrupt_block(pair):
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        sound = corrupt_secondary(pair)
        pair.wait_normal(primary=pair.a)
        found = pair.a.run(f"mqha verify {QM}", check=False)
        assert found.status == 1 and f"mqha verify --repair {QM}" in found.stderr, found
        for node in pair.nodes:
            mark.expect(node, "MQHA1006S")
            assert f"mqha verify --repair {QM}" in node.wait_status(DIFFERENT)["HA next step"]

        asked = pair.a.run(f"mqha verify --repair {QM}", check=False)
        assert asked.status == Exit.REFUSED and "--yes" in asked.stderr, asked
        assert f"overwrites those blocks on {pair.b.host_name}" in asked.stdout
        assert read_block(pair.b) != sound

        assert "are identical" in pair.b.run(f"mqha verify --repair --yes {QM}").stdout
        assert [read_block(node) for node in pair.nodes] == [sound, sound]
        judge(pair, load)
        mark.expect(pair.a, "MQHA1006S 3599", allow=PASSING)
        mark.expect(pair.b, "MQHA1006S 3599; MQHA1043I", allow=PASSING)
    assert_one_broker(load)


def test_scheduled_verify_repairs_only_if_it_is_set_to(pair):
    scheduled = "systemctl start mqha-verify.service"
    for node in pair.nodes:
        node.run("systemctl is-enabled mqha-verify.timer && systemctl is-active mqha-verify.timer")
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        sound = corrupt_secondary(pair)
        pair.b.run(scheduled)
        mark.expect(pair.b, "")
        assert pair.a.run(scheduled, check=False).status != 0
        for node in pair.nodes:
            node.wait_status(DIFFERENT)
        assert read_block(pair.b) != sound

        settings = pair.a.run(f"cat {SETTINGS}").stdout
        pair.a.run(f"cat >{SETTINGS}", stdin=settings.replace("[storage]", "[storage]\nauto_repair = yes"))
        pair.a.run(scheduled)
        pair.a.run(f"cat >{SETTINGS} && sync", stdin=settings)
        assert read_block(pair.b) == sound
        judge(pair, load)
        mark.expect(pair.a, "MQHA1006S 3599; MQHA1043I", allow=PASSING)


def test_resync_shows_progress_keeps_a_snapshot_and_reports_a_stall(pair):
    def reconnections():
        return pair.a.run("journalctl --boot --identifier mqha-worker").stdout.count("connecting again")

    mark, tried = pair.mark(), reconnections()
    with Load(also=pair.nodes) as load:
        with slow_resync(pair, load):
            wait_advanced(pair.b)
            for node in pair.nodes:
                wait_for(f"an estimate on {node}", node.status, until=lambda status: re.fullmatch(
                    r"\d+:\d\d:\d\d", status["HA estimated time to completion"]))
            assert SNAPSHOT in volumes(pair.b) and SNAPSHOT not in volumes(pair.a)
            wait_says(pair.b, "HA fall-back copy", "Taken")
            assert snapshots(pair.b) == []
            refused(pair.a, f"mqha verify {QM}", Exit.REFUSED, "both copies are current")
            refused(pair.a, f"mqha fall-back {QM} --yes", Exit.REFUSED, "is whole")
            refused(pair.b, f"mqha fall-back {QM} --yes", Exit.REFUSED, "has newer data")

            pair.b.run(f"drbdadm pause-sync {RESOURCE}")
            mark.expect(pair.a, "MQHA1070E", allow=PASSING, timeout=120)
            wait_says(pair.a, "HA synchronization", "Stalled")
            wait_for("a new connection", lambda: reconnections() > tried)
            pair.b.wait_status(SYNCHRONIZING)
            load.wait_progress()
            assert SNAPSHOT in volumes(pair.b)
            # It is an error if the new connection has already ended the pause.
            pair.b.run(f"drbdadm resume-sync {RESOURCE}", check=False)
        judge(pair, load)
        mark.expect(pair.a, "MQHA1070E MQHA1071I", allow=PASSING)
        mark.expect(pair.b, "3598 3599", allow=f"{PASSING} MQHA1070E MQHA1071I")
    wait_for("the snapshot to go", lambda: volumes(pair.b), until=lambda names: SNAPSHOT not in names)
    assert_one_broker(load)


def test_target_falls_back_when_the_source_dies(pair):
    mark = pair.mark()
    with Load() as load:
        load.wait_progress(count=25)
        shared = {ack.number for ack in load.acked}
        with slow_resync(pair, load):
            wait_advanced(pair.b)
            pair.a.power_off()
            wait_says(pair.b, WHY, f"mqha fall-back {QM}")
            stays_secondary(pair.b)
            asked = wait_for("B to give A up", lambda: pair.b.run(f"mqha fall-back {QM}", check=False),
                             until=lambda result: "--yes" in result.stderr)
            assert asked.status == Exit.REFUSED and "This loses all" in asked.stdout, asked
            assert drbd_disk(pair.b) == "Inconsistent"

            pair.b.run(f"mqha fall-back {QM} --yes")
            pair.b.wait_status(SERVING)
            load.wait_progress()
            mark.expect(pair.b, "MQHA1044S; 3902", allow=f"{PASSING} MQHA1001S")
            lost = load.lost()
            assert lost and shared.isdisjoint(lost)

            pair.a.power_on()
            pair.wait_online()
            wait_partitioned(pair.b, pair.a)
            pair.b.run(f"mqha make-primary {QM} --no-snapshot --yes")
        load.wait_progress()
        assert load.lost() == lost
        load.assert_one_writer()
        assert "are identical" in pair.a.run(f"mqha verify {QM}").stdout


def test_a_target_whose_disk_fails_tells_the_primary_and_stays_connected(pair):
    a, b = pair.nodes
    volume = b.run(f"drbdadm sh-ll-dev {RESOURCE}").stdout.strip()
    with Load(also=pair.nodes) as load:
        with slow_resync(pair, load):
            b.run(f"dmsetup wipe_table --force --nolockfs {volume}")
            b.wait_status({"HA status": "Disk failed"})
            a.wait_status({"HA status": "Remote disk failed"})
            load.wait_progress(at=a)
            assert a.run(f"drbdadm cstate {RESOURCE}").stdout.strip() == "Connected"
            mending = b.start(f"lvchange --refresh {volume} && mqha suspend && mqha resume")
            b.wait_status(SYNCHRONIZING)
        mending.wait(120)
        judge(pair, load)
        assert_one_broker(load)


def test_chosen_copy_stays_chosen_when_its_resync_is_cut_short(pair):
    a, b = pair.nodes
    pair.separate()
    with Load(a.address()) as load:
        b.run(f"dd if=/dev/urandom of={BALLAST} bs=1M count=1 conv=fsync")
        pair.reunite()
        pair.wait_online()
        wait_partitioned(a, b)
        b.run(f"drbdadm pause-sync {RESOURCE}")
        choice = a.start(f"mqcli makehaprimary --no-snapshot {QM}")
        b.wait_status(SYNCHRONIZING)
        mark = pair.mark()
        a.cut(REPLICATION)
        b.wait_status({"HA status": "Inconsistent"})
        b.run(f"drbdadm resume-sync {RESOURCE}")
        a.heal()
        choice.wait(120, check=False)  # It may give up on the resync while the link is cut.
        pair.wait_normal(primary=a)
        load.assert_nothing_lost()
    assert not any("Partitioned" in notice.text for node in pair.nodes for notice in mark.since(node))


def test_resync_goes_on_without_room_for_a_snapshot(pair):
    wait_for("no snapshot", lambda: volumes(pair.b), until=lambda names: SNAPSHOT not in names)
    pair.b.run("lvcreate --yes --zero n --extents 100%FREE --name filler mqha")
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        with slow_resync(pair, load):
            mark.expect(pair.b, "MQHA1072W", allow=PASSING)
            wait_advanced(pair.b)
            assert SNAPSHOT not in volumes(pair.b) and not pair.b.status()["HA fall-back copy"]
        judge(pair, load)
        mark.expect(pair.b, "MQHA1072W MQHA1073I", allow=PASSING)
    pair.b.run("lvremove --yes mqha/filler")


@contextmanager
def other_snapshots(node):
    with node.start("flock /run/mqha/fallback-turn.lock sh -c 'echo held; exec sleep 600'") as queue:
        wait_for("the queue to be held up", lambda: queue.stdout)
        yield
        assert SNAPSHOT not in volumes(node)


@pytest.mark.parametrize("delay", [other_snapshots, slow_lvm])
def test_resync_is_put_off_until_its_snapshot_is_taken(pair, delay):
    """The primary's writes wait for the hook, so the hook must not wait long for LVM."""
    def taken():
        return pair.b.run(f"lvs --noheadings --options lv_uuid mqha/{SNAPSHOT}").stdout

    def connection():
        return pair.b.run(f"drbdadm cstate {RESOURCE}").stdout

    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        wait_for("no snapshot to be left", lambda: SNAPSHOT not in volumes(pair.b))
        cut_replication(pair, load)
        pair.a.run(f"dd if=/dev/urandom of={BALLAST} bs=1M count=12 conv=fsync")
        with delay(pair.b):
            pair.a.heal()
            wait_for("the hook", lambda: pair.b.run(f"test -e /run/mqha/{QM}.fallback-wanted"))
            wait_for("the resync to be put off", lambda: "StandAlone" in connection())
            load.wait_progress()
            assert drbd_disk(pair.b) == "Outdated"
            pair.a.cut("eth21")
        prepared = wait_for("the snapshot", taken)
        wait_for("it to be on record", lambda: pair.b.run(f"test -e /run/mqha/{QM}.fallback-ready"))
        wait_for("B to try again", lambda: "Connecti" in connection())
        limit_resync(pair, "250k")
        pair.a.heal()
        pair.b.wait_status(SYNCHRONIZING)
        assert taken() == prepared
        limit_resync(pair, "1G")
        judge(pair, load)
        pair.a.run(f"rm -f {BALLAST}")
    assert "MQHA1172E" not in ids_of(mark.since(pair.a))


def test_a_new_primary_that_loses_power_remembers_what_it_wrote_alone(pair):
    """It writes only where its peer wrote before: regions that a secondary on DRBD 9 does not log."""
    a, b = pair.nodes
    b.run("mqha suspend && mqha resume")
    pair.wait_normal(primary=a)
    with Load(also=pair.nodes) as load:
        a.run(f"dd if=/dev/zero of={BALLAST} bs=4k count=2000 oflag=dsync")  # all of the journal
        a.run(f"dd if=/dev/zero of={BALLAST} bs=1M count=64 conv=notrunc,fsync")
        a.run(f"mqha move {QM} {b.host_name}")
        pair.wait_normal(primary=b)
        b.cut(REPLICATION)
        wait_for("B to write alone", lambda: drbd_disk(a), until=lambda disk: disk == "Outdated")
        b.run(f"dd if=/dev/urandom of={BALLAST} bs=1M count=16 conv=notrunc,fsync")
        b.power_off()
        b.heal()
        b.power_on()
        b.wait_status({"HA status": "Normal"}, timeout=120)
        a.run(f"mqha move {QM} {a.host_name}")
        pair.wait_normal(primary=a)
        assert "are identical" in a.run(f"mqha verify {QM}").stdout
        load.assert_nothing_lost()
    for node in pair.nodes:
        node.run(f"rm -f {BALLAST}")
