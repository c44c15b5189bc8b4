"""A failed disk is reported on both nodes, and never reads Normal."""

import pytest

from harness import Load, holds_for
from harness.faults import RESOURCE, drbd_disk, ids_of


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
