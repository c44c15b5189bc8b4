"""Errors that ext4 meets on a volume: the broker ends, and the volume is repaired before it serves again."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from harness import FLOATING, PORT, QM, wait_for
from harness.faults import (OUTAGE, SERVING, drop_snapshots, ids_of, service_stopped, snapshots,
                            wait_new_broker)
from harness.inventory import SPARE, SPARE_PORT, broker_pid, store, stored
from harness.load import BrokerError, connect
from harness.stalls import SERVED_WITHIN_SECONDS, judged, wait_dropped
from mqlab.faults import FileSystemError, FullRun, HungDisk, LargeFramesDropped, SlowDisk

ANY = "*"  # `judged` looks at the other notices
REPAIR = f"MQHA1178E {OUTAGE}"


def wait_repaired(pair, mark):
    """The file system has no errors left, and a snapshot on A kept it as it was."""
    __tracebackhide__ = True
    mark.expect(pair.a, "MQHA1178E", allow=ANY)
    assert pair.a.run("cat /sys/fs/ext4/drbd*/errors_count").stdout == "0\n"
    [kept] = snapshots(pair.a)
    assert kept["name"].endswith(".damaged") and kept["node"] == pair.a.host_name
    drop_snapshots(pair.a)


def test_file_system_with_an_error_is_repaired_before_it_serves_again(pair):
    a, b = pair.nodes
    with judged(pair, "MQHA1178E", primary=b) as (load, mark):
        broker = broker_pid(a)
        FileSystemError(a).inject()
        wait_new_broker(a, broker)
        load.wait_progress(SERVED_WITHIN_SECONDS)
        wait_repaired(pair, mark)
        a.run(f"mqha move {QM} {b.host_name}")
    assert "MQHA1178E" not in ids_of(mark.since(b))


def test_broker_that_does_not_notice_a_file_system_error_is_ended(pair):
    """Its writes go on succeeding."""
    a, mark, broker = pair.a, pair.mark(), broker_pid(pair.a)
    store(a, "before the error", PORT)
    FileSystemError(a).inject()
    wait_new_broker(a, broker)
    wait_repaired(pair, mark)
    assert stored(a, PORT) == "before the error"
    with judged(pair):
        mark.expect(a, "MQHA1178E", allow=OUTAGE)


def test_broker_is_ended_at_a_file_system_error_without_mqhad_too(pair):
    a, broker = pair.a, broker_pid(pair.a)
    store(a, "before the error", PORT)
    with service_stopped(a, "mqhad"):
        FileSystemError(a).inject()
        wait_for("a new broker", lambda: broker_pid(a), 60, until=lambda pid: pid not in (0, broker))
        assert a.run("cat /sys/fs/ext4/drbd*/errors_count").stdout == "0\n"
    pair.wait_normal(primary=a)
    assert stored(a, PORT) == "before the error"
    drop_snapshots(a)


def test_repair_does_not_wait_for_a_snapshot_that_a_full_run_rules_out(pair):
    a, broker = pair.a, broker_pid(pair.a)
    with judged(pair, "MQHA1178E") as (load, _), FullRun(a):
        FileSystemError(a).inject()
        wait_new_broker(a, broker)
        load.wait_progress(SERVED_WITHIN_SECONDS)
        assert "lvcreate cannot work while /run is full" in a.run("journalctl -b -t mqha-agent").stdout
    assert snapshots(a) == [] and "damaged" not in a.run("lvs").stdout


def test_message_that_is_being_synced_at_a_file_system_error_is_kept_if_acknowledged(pair):
    """The peer's disk holds the message's write, so that the error comes in the middle of its sync."""
    a, b = pair.nodes
    for turn in range(3):
        mark, broker, acknowledged = pair.mark(), broker_pid(a), "before the error"
        store(a, acknowledged, PORT)
        with SlowDisk(b, milliseconds=100), suppress(BrokerError):
            with connect(FLOATING, PORT, timeout=30) as client, ThreadPoolExecutor() as pool:
                reply = pool.submit(client.call, "SET", "keepsake", f"during error {turn}")
                FileSystemError(a).inject()
                assert reply.result() == "OK"
                acknowledged = f"during error {turn}"
        wait_new_broker(a, broker)
        wait_repaired(pair, mark)
        assert stored(a, PORT) in (acknowledged, f"during error {turn}")
        pair.wait_normal(primary=a)


def test_stand_alone_broker_is_ended_at_a_file_system_error_and_serves_once_it_is_repaired(pair):
    a = pair.a
    a.run(f"mqha create {SPARE} --standalone --size 64M --port {SPARE_PORT}")
    store(a, "before the error")
    broker = broker_pid(a, SPARE)
    FileSystemError(a, qm=SPARE).inject()
    wait_for("a new broker", lambda: broker_pid(a, SPARE), until=lambda pid: pid not in (0, broker))
    assert stored(a) == "before the error"
    assert set(a.run("cat /sys/fs/ext4/*/errors_count").stdout.split()) == {"0"}


@contextmanager
def repair_held(node):
    """The block begins once the repair has come to e2fsck, which goes on when the block ends."""
    node.run("""cp /usr/sbin/e2fsck /var/tmp/e2fsck; cat >/var/tmp/held <<'END'
#!/bin/sh
touch /run/e2fsck-held
while [ -e /run/e2fsck-held ]; do sleep 0.05; done
exec /var/tmp/e2fsck "$@"
END
chmod +x /var/tmp/held; mount --bind /var/tmp/held /usr/sbin/e2fsck""")
    FileSystemError(node).inject()
    wait_for("the repair to reach e2fsck", lambda: node.run("test -e /run/e2fsck-held"))
    node.run("umount --lazy /usr/sbin/e2fsck")
    yield
    node.run("rm /run/e2fsck-held")


def strike(node, stall, when):
    if when == "during the repair":
        with repair_held(node):
            stall.inject()
    else:
        FileSystemError(node).inject()
        stall.inject()


each_moment = pytest.mark.parametrize("when", ["at once", "during the repair"])


@each_moment
def test_link_that_stalls_after_an_error_is_dropped(pair, when):
    a, b = pair.nodes
    stall = LargeFramesDropped(b)
    with judged(pair, f"{REPAIR} MQHA1172E MQHA1173I") as (load, mark):
        strike(a, stall, when)
        wait_dropped(pair, load, mark, "the replication link")
        wait_repaired(pair, mark)
        stall.repair()


@each_moment
def test_primary_whose_disk_hangs_after_an_error_gives_way(pair, when):
    a, b = pair.nodes
    stall = HungDisk(a)
    with judged(pair, f"{REPAIR} MQHA1174E MQHA1175I MQHA1001S MQHA1002E MQHA1179S") as (load, _):
        strike(a, stall, when)
        load.wait_progress(SERVED_WITHIN_SECONDS + 10)
        b.wait_status(SERVING)
        assert b.run("cat /sys/fs/ext4/drbd*/errors_count").stdout == "0\n"
        stall.repair()
        pair.wait_normal(primary=a)
        for kept in snapshots(a):
            (a if kept["node"] == a.host_name else b).run(f"mqha snapshot drop {kept['name']} --yes")
