"""Living with Partitioned, and the way out of it."""

import json
import re
from contextlib import contextmanager

from harness import QM, Load
from harness.faults import (OUTAGE, PARTITIONED, cut_replication, drop_snapshots,
                            ids_of, signal_broker, slow_lvm, snapshots, stays_secondary, wait_new_broker,
                            wait_partitioned)

BROKER_FAILURE_LIMIT = 3


@contextmanager
def partitioned(pair):
    """Each node has acknowledged messages that the other lacks, and A serves. Gives both loads, stopped."""
    pair.separate()
    with Load(pair.b.address()) as on_b, Load(pair.a.address()) as on_a:
        pair.reunite()
        pair.wait_online()
        wait_partitioned(pair.a, pair.b)
        on_a.stop()
        on_b.stop()
        yield on_a, on_b


def resolve_for_a(pair):
    pair.a.run(f"mqcli makehaprimary --no-snapshot {QM}")
    pair.wait_normal(primary=pair.a)


def numbers_under(node, directory, load):
    """The load's messages in the broker's append-only files, in which each word follows its length."""
    log = node.run(f"find {directory} -name '*.aof' -exec cat {{}} +").stdout
    words = " ".join(word for word in log.split() if not word.startswith("$"))
    return {int(number) for number in re.findall(rf"{load.key} \S+ n (\d+)", words)}


def test_broker_crashes_never_start_the_other_copy(pair):
    with partitioned(pair) as (on_a, _):
        mark = pair.mark()
        for _ in range(BROKER_FAILURE_LIMIT - 1):
            wait_new_broker(pair.a, signal_broker(pair.a))
        signal_broker(pair.a)
        mark.expect(pair.a, "MQHA1020E MQHA1021S", allow="3903")
        pair.a.wait_status(PARTITIONED | {"HA blocked location": "This appliance"})
        stays_secondary(pair.b)

        pair.a.run(f"mqha clean {QM}")
        wait_partitioned(pair.a, pair.b)
        mark.expect(pair.a, "MQHA1021S MQHA1022I", allow=f"MQHA1020E 3903 3902 {OUTAGE}")
        mark.expect(pair.b, "", allow=f"MQHA1012S MQHA1013I {OUTAGE}")
        on_a.assert_nothing_lost()
        resolve_for_a(pair)


def test_partitioned_survives_reboots(pair):
    with partitioned(pair) as (on_a, _):
        mark = pair.mark()
        for node in (pair.b, pair.a):
            node.reboot()
            pair.wait_online()
            wait_partitioned(pair.a, pair.b)
        assert "AMQ3902I" not in ids_of(mark.since(pair.b))
        on_a.assert_nothing_lost()
        resolve_for_a(pair)


def test_compare_shows_both_copies(pair):
    with partitioned(pair):
        assert f"mqha make-primary {QM}" in pair.b.status()["HA next step"]
        copies = json.loads(pair.b.run(f"mqha compare {QM} --json").stdout)
        assert copies["partitioned"] and copies["diverged"]
        for side, node, role in (("local", pair.b, "Secondary"), ("remote", pair.a, "Primary")):
            copy = copies[side]
            assert (copy["node"], copy["role"], copy["wrote_alone"]) == (node.host_name, role, True)
            assert copy["changed_bytes"] > 0 and copy["last_written"] >= copies["diverged"]
        logs = [file["path"] for file in copies["files"] if file["path"].endswith(".aof")]
        assert logs

        text = pair.a.run(f"mqha compare {QM}").stdout
        for part in ("Partitioned", "Diverged at:", f"{pair.a.host_name} (this appliance)", pair.b.host_name,
                     "Last written:", "Changed since in sync:", *logs, f"mqha make-primary {QM}"):
            assert part in text
        assert snapshots(pair.a) == []
        resolve_for_a(pair)


def test_serving_side_wins_and_the_loser_is_kept_as_a_snapshot(pair):
    with partitioned(pair) as (on_a, on_b):
        mark = pair.mark()
        printed = pair.a.run(f"mqcli makehaprimary {QM}").stdout
        pair.wait_normal(primary=pair.a)
        mark.expect(pair.a, "MQHA1040W 3577 3598 3599")
        mark.expect(pair.b, "3577 3592 3598 3599", allow="MQHA1014W MQHA1015I")
        on_a.assert_nothing_lost()
        assert on_b.lost(pair.a)

    (snapshot,) = snapshots(pair.a)
    name = snapshot["name"]
    assert snapshot["node"] == pair.b.host_name and name in printed
    assert name in pair.b.run("mqha snapshot list").stdout
    directory = pair.b.run(f"mqha snapshot mount {name}").stdout.strip()
    assert {ack.number for ack in on_b.acked} <= numbers_under(pair.b, directory, on_b)
    assert "Read-only file system" in pair.b.run(f"touch {directory}/new", check=False).stderr
    drop_snapshots(pair.b)
    assert snapshots(pair.a) == []
    assert name not in pair.b.run("lvs mqha; cat /proc/mounts").stdout


def test_without_room_for_a_snapshot_the_loser_is_discarded_only_on_request(pair):
    with partitioned(pair) as (on_a, _):
        pair.b.run("lvcreate --yes --zero n --extents 100%FREE --name filler mqha")
        refusal = pair.a.run(f"mqcli makehaprimary {QM}", check=False)
        assert refusal.status != 0 and "--no-snapshot" in refusal.stderr
        wait_partitioned(pair.a, pair.b)
        assert json.loads(pair.a.run(f"mqha compare {QM} --json").stdout)["files"]

        resolve_for_a(pair)
        assert snapshots(pair.a) == []
        on_a.assert_nothing_lost()
    pair.b.run("lvremove --yes mqha/filler")


def test_the_choice_of_a_copy_outlasts_a_resync_that_is_put_off(pair):
    with partitioned(pair) as (on_a, _), slow_lvm(pair.b):
        mark = pair.mark()
        resolve_for_a(pair)
        assert "AMQ3576E" in ids_of(mark.since(pair.b))
        on_a.assert_nothing_lost()


def test_makehaprimary_is_refused_when_not_partitioned(pair):
    def assert_refused():
        for node in pair.nodes:
            for option in ("", "--force"):
                refusal = node.run(f"mqcli makehaprimary {option} {QM}", check=False)
                assert refusal.status == 4 and "is not partitioned" in refusal.stderr

    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        assert_refused()
        cut_replication(pair, load)
        assert_refused()
        for node in pair.nodes:
            mark.expect(node, "3576 3594")
        load.assert_nothing_lost()
        load.assert_one_writer()
