"""LVM under the replicas: the trial pool, snapshots in a tight group or a growing volume, and frozen DRBD."""

from harness import QM, Load, wait_for
from harness.faults import (REPLICATION, RESOURCE, drop_snapshots, judge, limit_resync, service_stopped,
                            snapshots)
from harness.inventory import SPARE, Exit, broker_pid, create, delete, refused, report, store, stored
from harness.pair import wait_normal
from mqlab.faults import FileSystemError, FullRoot

SETTINGS = "/etc/mqha/mqha.conf"
VOLUMES = "/var/lib/mqha/volumes"
POOL = "/var/lib/mqha/trial-pool.img"


def pool_mb(node):
    return int(node.run(f"du --block-size=1M {POOL}").stdout.split()[0])


def limit_resyncs(pair, rate):
    for qm in (QM, SPARE):
        limit_resync(pair, rate, f"mqha-{qm}")


def test_the_trial_pool_takes_writes_on_a_full_disk(pair):
    a, b = pair.nodes
    pair.spoil()
    for node in pair.nodes:
        node.run(f"sed -i /^volume_group/d {SETTINGS}")
    create(a)
    wait_normal(SPARE, primary=a)
    volume = f"{VOLUMES}/{SPARE}"
    a.run(f"fstrim {volume}", check=False)
    for node in pair.nodes:
        # The volume's 68 MB, and LVM's own.
        wait_for(f"a whole pool on {node}", lambda: pool_mb(node), until=lambda mb: 69 <= mb < 100)
    full = FullRoot(a)
    full.inject()
    a.run(f"dd if=/dev/urandom of={volume}/ballast bs=1M count=24 conv=fsync")
    assert "UpToDate/UpToDate" in a.run(f"drbdadm dstate mqha-{SPARE}").stdout
    full.repair()
    delete(a)
    assert pool_mb(a) < 8 and pool_mb(b) < 8


def test_each_copy_gets_a_fall_back_snapshot_in_a_tight_group(pair):
    a, b = pair.nodes
    create(a)
    wait_normal(SPARE, primary=a)
    wait_for("no snapshot", lambda: "fallback" not in b.run("lvs mqha").stdout)
    free = int(b.run("vgs --noheadings --options vg_free_count mqha").stdout)
    # 96 MB stay free, of which either snapshot could use over half.
    b.run(f"lvcreate --yes --activate n --zero n --extents {free - 24} --name filler mqha")
    a.cut(REPLICATION)
    for qm in (QM, SPARE):
        a.run(f"dd if=/dev/urandom of={VOLUMES}/{qm}/ballast bs=1M count=12 conv=fsync")
    limit_resyncs(pair, "250k")
    a.heal()
    wait_for("both snapshots", lambda: b.run("lvs --options lv_name mqha").stdout,
             until=lambda names: names.count("fallback") == 2)
    limit_resyncs(pair, "1G")
    b.run("lvremove --yes mqha/filler")
    for qm in (QM, SPARE):
        wait_normal(qm, primary=a)
    a.run(f"rm {VOLUMES}/{QM}/ballast")


def test_a_volume_grows_and_keeps_its_snapshot(pair):
    a = pair.a
    create(a)
    store(a, "before the damage")
    broker = broker_pid(a, SPARE)
    FileSystemError(a, qm=SPARE).inject()
    wait_for("a new broker", lambda: broker_pid(a, SPARE) != broker)
    [before] = snapshots(a)
    wait_normal(SPARE, primary=a)
    name = before["name"]
    content = f"dd if=/dev/mqha/{name} bs=1M iflag=direct status=none | sha256sum"

    a.run(f"mqha snapshot mount {name}")
    refused(a, f"mqha grow {SPARE} 128M", Exit.REFUSED, "is mounted")
    a.run(f"mqha snapshot unmount {name}")
    kept = a.run(content).stdout
    a.run(f"mqha grow {SPARE} 128M")

    [after] = snapshots(a)
    assert (after["name"], after["created"], after["valid"]) == (name, before["created"], True)
    assert a.run(content).stdout == kept and stored(a) == "before the damage"
    directory = a.run(f"mqha snapshot mount {name}").stdout.strip()
    a.run(f"test -d {directory}/data")
    drop_snapshots(a)
    assert name not in a.run("lvs mqha").stdout


def test_lvm_does_not_wait_for_a_frozen_volume(pair):
    a, b = pair.nodes
    with Load(also=pair.nodes) as load:
        with service_stopped(b, "mqha-peer"):
            a.cut(REPLICATION)
            wait_for("writes to freeze", lambda: report(a)["frozen"])
            # Without its hints, LVM reads every device.
            a.run("rm -f /run/lvm/hints")
            listed = a.run(f"timeout --signal KILL 30 mqha snapshot list {QM}", check=False)
            assert listed.status == 0, listed
            assert "cmd-timeout-long 0" in a.run(f"cat /var/lib/mqha/qm/{QM}.drbd").stdout
            assert "suspended:no" not in a.run(f"drbdsetup events2 --now {RESOURCE} | grep resource").stdout
        a.heal()
        judge(pair, load)
