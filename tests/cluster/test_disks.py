"""A failed disk is reported on both nodes, and never reads Normal."""

import pytest

from harness import QM, Load, holds_for, wait_for
from harness.faults import RESOURCE, cut_replication, drbd_disk, drbd_role, ids_of, judge


@pytest.mark.parametrize("role", ["primary", "secondary"])
def test_failed_disk_is_reported_and_mended_as_status_advises(pair, role):
    failed, sound = pair.nodes if role == "primary" else reversed(pair.nodes)
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        failed.run(f"drbdadm detach {RESOURCE}")
        load.wait_progress(at=sound)
        mark.expect(failed, "MQHA1001S", allow="3903")
        mark.expect(sound, "MQHA1002E", allow="3902")
        holds_for("both tell of the disk", lambda: [node.status()["HA status"] for node in (failed, sound)],
                  2, that=lambda seen: seen == ["Disk failed", "Remote disk failed"])
        load.wait_progress()
        for node in pair.nodes:
            assert "suspend and resume" in node.status()["HA next step"]

        failed.run("mqha suspend")
        load.wait_progress(at=sound)
        for node in pair.nodes:
            assert "AMQ3599I" not in ids_of(mark.since(node))
        failed.run("mqha resume")
        pair.wait_normal(primary=pair.a)
        assert drbd_disk(failed) == "UpToDate"
        load.wait_progress()
        load.assert_nothing_lost()
        load.assert_one_writer()


def test_the_only_current_copy_hangs_up_before_it_tells_of_an_error_of_its_disk(pair):
    """Its peer is the target of a resync. In sync, the same error leaves the link alone."""
    a, b = pair.nodes
    pair.spoil()
    volume = a.run(f"drbdadm sh-ll-dev {RESOURCE}").stdout.strip()
    replica = f"--resource {RESOURCE}-replica-clone --node {a.host_name}"
    fail = f"dmsetup wipe_table --force --nolockfs {volume}"
    with Load(also=pair.nodes) as load:
        a.run(fail)
        load.wait_progress(at=b)
        b.wait_status({"HA status": "Remote disk failed"})
        a.run(f"lvchange --refresh {volume} && mqha suspend && mqha resume")
        judge(pair, load)

        cut_replication(pair, load)
        a.run(fail)
        wait_for("A to stop trying", lambda: a.run(f"drbdsetup status {RESOURCE}").stdout,
                 until=lambda seen: "disk:Diskless" in seen and "Connecting" not in seen)
        wait_for("the status to name the disk", lambda: a.run(f"mqha status {QM}").stdout,
                 until=lambda seen: f"the disk of {a.host_name} has failed" in seen)
        a.heal()
        a.run(f"crm_resource --ban --promoted {replica}")
        wait_for("A to step down", lambda: "role:Secondary" in a.run(f"drbdsetup status {RESOURCE}").stdout)
        # Any connection would end Outdated there, even one to a secondary without a disk.
        holds_for("B stays apart", lambda: (drbd_role(b), b.run(f"drbdadm dstate {RESOURCE}").stdout.strip()),
                  25, that=lambda seen: seen == ("Secondary", "Outdated/DUnknown"))
        assert "Restore a backup" not in a.run("journalctl -t mqha-agent").stdout
        assert "the peer may lack some of its writes" in a.run("journalctl -t mqha-hook").stdout

        a.run(f"mqha suspend && crm_resource --clear {replica} && lvchange --refresh {volume}")
        resuming = a.start("mqha resume")
        wait_for("A to have its disk again", lambda: drbd_disk(a), until=lambda disk: disk == "UpToDate")
        a.run(f"mqha clean {QM}")  # its broker may have failed too often
        resuming.wait(120)
        judge(pair, load)
