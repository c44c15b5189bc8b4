"""Parts that hang, fill up or half work: clients are served if they safely can be, and else status says why.

`judged` allows no notice of a broker's failure, so no scenario here passes if the broker gets the blame.
"""

import json
from contextlib import ExitStack, suppress
from functools import partial

import pytest

from harness import FLOATING, QM, LabError, Load, holds_for, wait_for
from harness.configuration import add_lines, config_path
from harness.faults import (OUTAGE, REPLICATION, SERVING, TAKEOVER_SECONDS, WHY, acknowledges_nothing,
                            assert_one_broker, boot_id, drbd_role, holds_floating, ids_of, is_drbd_8,
                            service_stopped, snapshots, wait_says)
from harness.inventory import SPARE, SPARE_FLOATING, SPARE_PORT, broker_pid, create, report
from harness.load import connect
from harness.stalls import (SERVED_WITHIN_SECONDS, STALL_LIMIT_SECONDS, clients, judged, wait_dropped,
                            wait_served, wait_unserved)
from harness.witness import SERVICE, wait_owner
from mqlab.faults import (FrozenFileSystem, FullVolume, HungDisk, HungDisks, HungFlush, LargeFramesDropped,
                          NewHostName, SlowDisk, SteppedClock)

ANY = "*"  # `judged` looks at the other notices
DISK = "MQHA1174E MQHA1175I"
DROP = "MQHA1172E MQHA1173I"
RESIGNATION = "MQHA1001S MQHA1002E"
WITNESS = "MQHA1050E MQHA1051I"
SPACE = "MQHA1030W MQHA1031I"

# A remedy that was wrongly due would have come by then.
LONG_ENOUGH = STALL_LIMIT_SECONDS + 2

WITNESSED = pytest.mark.lab(witness=True)
both_modes = pytest.mark.parametrize("pair", [pytest.param(None, id="alone"),
                                              pytest.param(None, id="witness", marks=WITNESSED)],
                                     indirect=True)
each_bad_disk = pytest.mark.parametrize("bad_disk", [
    pytest.param(HungDisk, id="hung", marks=pytest.mark.core),
    pytest.param(HungDisk, id="hung-witness", marks=WITNESSED),
    pytest.param(SlowDisk, id="slow"),
    pytest.param(SlowDisk, id="slow-witness", marks=WITNESSED),
])


def is_primary(node):
    """With DRBD 8.4 a command could wait for the disk. Version 9 shows no state in /proc."""
    seen = node.run("cat /proc/drbd").stdout
    return "ro:Primary/" in seen if seen.startswith("version: 8") else drbd_role(node) == "Primary"


def wait_cause_of_takeover(node, cause):
    wait_for(f"a takeover on record at {node}",
             lambda: json.loads(node.run(f"mqha history {QM} --json").stdout)[-1:],
             until=lambda last: [(each["to"], each["cause"]) for each in last] == [(node.host_name, cause)])


def wait_taken_over(load, old, new):
    __tracebackhide__ = True
    load.wait_progress(SERVED_WITHIN_SECONDS)
    new.wait_status(SERVING)
    assert not holds_floating(old)
    load.assert_nothing_lost()
    wait_served(old, new)
    wait_cause_of_takeover(new, "stalled")


def skip_unless_uml(pair):
    if pair.lab.state.hypervisor != "uml":
        pytest.skip("only a UML node can have all its disks hang")


@each_bad_disk
def test_secondary_with_a_bad_disk_is_dropped_and_taken_back(pair, bad_disk):
    a, b = pair.nodes
    with judged(pair, f"{DISK} {DROP} {RESIGNATION}") as (load, mark):
        with bad_disk(b):
            wait_dropped(pair, load, mark, f"the disk of {b.host_name}")
            mark.expect(b, "MQHA1174E", allow=ANY)
        mark.expect(a, "MQHA1172E MQHA1173I", allow=ANY)
        mark.expect(b, "MQHA1174E MQHA1175I", allow=ANY)
    assert_one_broker(load)
    assert "MQHA1174E" not in ids_of(mark.since(a))


@each_bad_disk
def test_primary_with_a_bad_disk_gives_way_and_returns(pair, bad_disk):
    a, b = pair.nodes
    booted = boot_id(a)
    with judged(pair, f"{DISK} {RESIGNATION} MQHA1179S") as (load, mark), bad_disk(a):
        wait_taken_over(load, a, b)
        mark.expect(a, "MQHA1174E; MQHA1001S", allow=ANY)
    assert snapshots(a) == [] and (boot_id(a) == booted or "MQHA1179S" in ids_of(mark.since(a)))
    assert "MQHA1174E" not in ids_of(mark.since(b))


def test_primary_whose_flush_drbd_has_lost_resets_itself_and_returns(pair):
    """Only 8.4 loses it. On 9 the node returns without a reset."""
    a, b = pair.nodes
    booted, loses = boot_id(a), is_drbd_8(a)
    with judged(pair, f"{DISK} {RESIGNATION} MQHA1179S") as (load, mark):
        with HungFlush(a):
            wait_taken_over(load, a, b)
        if loses:
            wait_for("A to boot again", lambda: boot_id(a), 120, until=lambda seen: seen != booted)
        mark.expect(a, f"MQHA1174E {'MQHA1179S' if loses else ''} MQHA1175I", allow=ANY)
    assert (boot_id(a) != booted) == loses


@both_modes
def test_primary_that_is_not_preferred_gives_way_for_good(pair):
    """It also has the higher node id, and no fail-back hides what it was left with."""
    a, b = pair.nodes
    a.run(f"mqha move {QM} {b.host_name}")
    pair.wait_normal(primary=b)
    with judged(pair, f"{DISK} {RESIGNATION}") as (load, _), HungDisk(b):
        wait_taken_over(load, b, a)
    assert len({ack.broker for ack in load.acked}) == 2


@pytest.mark.parametrize("milliseconds", [400, 1500])
def test_nothing_is_dropped_or_moved_when_both_disks_are_equally_slow(pair, milliseconds):
    with judged(pair, DISK, timeout=60, dial=5) as (load, mark):
        with SlowDisk(pair.b, QM, milliseconds), SlowDisk(pair.a, QM, milliseconds):
            if milliseconds > 1000:  # below that, clients count as served
                wait_unserved(pair.a, "both-disks")
            holds_for("A replicates", lambda: report(pair.a), LONG_ENOUGH,
                      that=lambda seen: seen["in_sync"] and seen["role"] == "Primary")
            load.wait_progress(count=1)
    assert_one_broker(load)
    assert "AMQ3576E" not in ids_of(mark.since(pair.a))


@pytest.mark.parametrize("side", ["a", "b"])
def test_another_queue_manager_serves_on_while_a_disk_hangs(pair, side):
    create(pair.a, floating=SPARE_FLOATING)
    pair.wait_normal(SPARE, primary=pair.a)
    with Load(SPARE_FLOATING, SPARE_PORT) as other:
        with judged(pair, f"{DISK} {DROP} {RESIGNATION}") as (load, mark), HungDisk(getattr(pair, side)):
            other.wait_progress(count=100)
            load.wait_progress(SERVED_WITHIN_SECONDS)
            other.wait_progress()
            pair.wait_normal(SPARE, primary=pair.a)
        other.wait_progress()
        other.assert_nothing_lost()
    assert_one_broker(other)
    for node in pair.nodes:
        assert [notice for notice in mark.since(node) if notice.qm == SPARE] == []


@both_modes
def test_dropped_copy_waits_when_the_primary_is_lost_even_after_a_reboot(pair):
    """Its disk never takes the news that it is outdated, so only a mark on the root disk can tell it."""
    a, b = pair.nodes

    def assert_waits():
        wait_says(b, WHY, "outdated", *(["sole owner"] if pair.witness else []))
        assert f"make-primary --force {QM}" in wait_unserved(b, "no-current-copy")["fix"]
        holds_for("B is not primary", lambda: not is_primary(b), TAKEOVER_SECONDS)

    with judged(pair, f"{DISK} {DROP} {RESIGNATION} {WITNESS}") as (load, mark):
        HungDisk(b).inject()
        wait_dropped(pair, load, mark, f"the disk of {b.host_name}")
        a.power_off()
        assert_waits()
        mark.expect(b, "MQHA1012S; MQHA1170S", allow=ANY)

        b.power_off()
        b.power_on()
        assert_waits()
        a.power_on()
        mark.expect(b, "MQHA1170S MQHA1171I", allow=ANY, timeout=120)


@both_modes
def test_primary_whose_root_disk_hangs_too_resets_itself(pair):
    skip_unless_uml(pair)
    a, b = pair.nodes
    with judged(pair, f"{DISK} {RESIGNATION} {WITNESS}") as (load, _):
        with HungDisks(a):
            load.wait_progress(SERVED_WITHIN_SECONDS)
            b.wait_status(SERVING)
            wait_for("A to reset itself", lambda: not a.powered)
            assert "the root disk hangs" in a.console.read_text(errors="replace")
            load.assert_nothing_lost()
            wait_served(b)
        a.wait_reachable()


@WITNESSED
def test_pair_with_a_witness_goes_on_when_the_secondarys_root_disk_hangs_too(pair):
    skip_unless_uml(pair)
    with judged(pair, f"{DISK} {DROP} {RESIGNATION} {WITNESS}") as (load, mark), HungDisks(pair.b):
        load.wait_progress(SERVED_WITHIN_SECONDS)
        wait_owner(pair.a)
        mark.expect(pair.a, "MQHA1172E", allow=ANY)
        wait_served(pair.a)
    assert_one_broker(load)


def test_pair_without_a_witness_is_safe_when_the_secondarys_root_disk_hangs_too(pair):
    """B can store no promise, so A may go on only if B has fallen silent."""
    skip_unless_uml(pair)
    a, b = pair.nodes
    with judged(pair, f"{DISK} {DROP} {RESIGNATION}") as (load, mark), HungDisks(b):
        mark.expect(a, "MQHA1172E", allow=ANY)
        seen = wait_for("A to raise the alarm, or to write without B",
                        lambda: (ids_of(mark.since(a)), report(a)),
                        until=lambda seen: "MQHA1170S" in seen[0] or
                        (seen[1]["status"] == "Secondary appliance unavailable" and not seen[1]["frozen"]))
        if seen[1]["frozen"]:
            mark.expect(a, "MQHA1010S; MQHA1170S", allow=ANY)
            wait_unserved(a, "frozen")
            acknowledges_nothing(load)
        else:
            a.wait_status(SERVING | {"HA status": "Secondary appliance unavailable"})
            load.wait_progress()
    assert_one_broker(load)


@both_modes
def test_link_that_drops_large_frames_is_named_and_not_used_until_it_works(pair):
    a, b = pair.nodes
    with judged(pair, DROP) as (load, mark):
        with LargeFramesDropped(b):
            wait_dropped(pair, load, mark, "the replication link")
            holds_for("A stays away from B", lambda: report(a), LONG_ENOUGH,
                      that=lambda seen: seen["dropped"] and not seen["replicating"])
            load.wait_progress()
        mark.expect(a, "MQHA1172E MQHA1173I", allow=ANY)
    assert_one_broker(load)
    assert ids_of(mark.since(a)).count("MQHA1172E") == 1


def test_peer_that_holds_up_the_mount_is_dropped(pair):
    """No broker runs yet, so no probe writes, and the promotion holds the replica's lock."""
    a, b = pair.nodes
    clone = f"crm_resource --meta --resource mqha-{QM}-replica-clone"
    with judged(pair, f"{DROP} {OUTAGE} MQHA1005I 3913") as (load, mark):
        a.run(f"{clone} --set-parameter target-role --parameter-value Unpromoted && crm_resource --wait")
        assert not is_primary(a) and not is_primary(b)
        with LargeFramesDropped(b):
            a.run(f"{clone} --delete-parameter target-role")
            [primary] = wait_for("a promotion", lambda: [node for node in pair.nodes if is_primary(node)])
            wait_dropped(pair, load, mark, "the replication link", primary)


@both_modes
def test_primary_with_a_frozen_file_system_gives_way_and_thaws_it(pair):
    with judged(pair, RESIGNATION) as (load, mark):
        FrozenFileSystem(pair.a).inject()
        load.wait_progress(SERVED_WITHIN_SECONDS)
        mark.expect(pair.b, "3902", allow=ANY)


def wait_full(pair, qm):
    """The broker has ended for want of room, and both nodes say so."""
    __tracebackhide__ = True
    wait_for("the broker to be parked", lambda: pair.a.run(f"test -e /run/mqha/{qm}.parked"))
    for node in pair.nodes:
        assert f"mqha grow {qm}" in wait_unserved(node, "space", qm)["fix"]
        assert node.status(qm).shows({"HA blocked location": "None", "HA failed action": ""})


@pytest.mark.core
def test_full_volume_moves_nothing_and_serves_again_once_it_is_grown(pair):
    a, b = pair.nodes
    create(a, floating=SPARE_FLOATING)
    pair.wait_normal(SPARE, primary=a)
    with judged(pair, SPACE, qm=SPARE, address=SPARE_FLOATING, port=SPARE_PORT) as (load, mark):
        FullVolume(a, SPARE).inject()
        wait_full(pair, SPARE)
        mark.expect(a, "MQHA1030W", allow=ANY)
        a.run(f"mqha grow {SPARE} 128M")
        load.wait_progress(SERVED_WITHIN_SECONDS)
        mark.expect(a, "MQHA1030W MQHA1031I", allow=ANY)
    assert "AMQ3902I" not in ids_of(mark.since(b))


def test_full_volume_is_an_outage_with_an_alarm_until_there_is_room(pair):
    a, b = pair.nodes
    with judged(pair, SPACE) as (load, mark):
        with FullVolume(a):
            wait_full(pair, QM)
            for node in pair.nodes:
                said = mark.expect(node, "MQHA1170S", allow=ANY)
                assert all(f"mqha grow {QM}" in notice.text for notice in said if notice.id == "MQHA1170S")
        load.wait_progress(SERVED_WITHIN_SECONDS)
        mark.expect(a, "MQHA1170S MQHA1171I; MQHA1030W MQHA1031I", allow=ANY)
    assert "AMQ3902I" not in ids_of(mark.since(b))


def test_broker_that_takes_no_new_client_is_left_to_serve_those_that_it_has(pair):
    """It is out of descriptors. At its own limit Valkey would give a refusal, which the probe accepts."""
    a, broker = pair.a, broker_pid(pair.a)
    limit = a.run(f"prlimit --pid {broker} --nofile --noheadings --output SOFT").stdout.strip()
    with judged(pair, "MQHA1176W MQHA1177I", timeout=30) as (load, mark), connect(FLOATING) as client:
        # It logs each try to accept. Redis 7.0 lacks this level.
        with suppress(LabError), connect(FLOATING) as quieting:
            quieting.call("CONFIG", "SET", "loglevel", "nothing")
        client.call("PING")
        a.run(f"prlimit --pid {broker} --nofile=3:")
        mark.expect(a, "MQHA1176W")
        holds_for("the broker serves on", lambda: clients(a), LONG_ENOUGH,
                  that=lambda seen: seen["served"] and seen["turned_away"])
        load.wait_progress()
        a.run(f"prlimit --pid {broker} --nofile={limit}:")
        client.call("CONFIG", "SET", "loglevel", "notice")
        mark.expect(a, "MQHA1176W MQHA1177I")
    assert broker_pid(a) == broker


@pytest.mark.parametrize("floating", [SPARE_FLOATING, None])
def test_configuration_that_binds_loopback_alone_is_refused(pair, floating):
    a = pair.a
    create(a, floating=floating)
    pair.wait_normal(SPARE, primary=a)
    with judged(pair, qm=SPARE, address=floating or a.address(), port=SPARE_PORT) as (load, _):
        add_lines(a, "bind 127.0.0.1\n")
        refusal = a.run(f"mqha apply {SPARE}", check=False)
        assert refusal.status != 0 and "answers on loopback" in refusal.stderr, refusal
        load.wait_progress(SERVED_WITHIN_SECONDS)
        a.run(f"sed -i '$d' {config_path(a)} && mqha apply {SPARE}")


def test_broker_that_comes_to_listen_on_loopback_alone_is_an_outage(pair):
    a = pair.a
    with judged(pair):
        with connect(FLOATING) as client:
            client.call("CONFIG", "SET", "bind", "127.0.0.1")
        for node in pair.nodes:
            assert f"mqha apply {QM}" in wait_unserved(node, "loopback-only")["fix"]
        a.run(f"mqha apply {QM}")


@pytest.mark.parametrize("lost", ["a", "b"])
@pytest.mark.parametrize("change", [
    pytest.param(NewHostName, id="host-name"),
    pytest.param(NewHostName, id="host-name-witness", marks=WITNESSED),
    pytest.param(partial(SteppedClock, seconds=-86400), id="clock-back"),
    pytest.param(SteppedClock, id="clock-forward-witness", marks=WITNESSED),
])
def test_node_with_a_new_host_name_or_time_goes_on_when_its_peer_is_lost(pair, change, lost):
    gone, survivor = pair.nodes if lost == "a" else reversed(pair.nodes)
    with change(survivor), judged(pair, WITNESS) as (load, _):
        gone.power_off()
        load.wait_progress(SERVED_WITHIN_SECONDS, at=survivor)
        load.assert_nothing_lost()
        wait_served(survivor)
        gone.power_on()


@both_modes
def test_hook_that_is_killed_is_run_again(pair):
    """Replication stays cut, so only a new hook can thaw the volume."""
    a, b = pair.nodes

    def hooks():
        return a.run("pgrep -f '^[^ ]*/mqha-hook fence-peer'", check=False).stdout.split()

    with judged(pair, WITNESS) as (load, mark):
        with ExitStack() as unanswering:
            unanswering.enter_context(service_stopped(b, "mqha-peer"))
            if pair.witness:
                unanswering.enter_context(service_stopped(pair.witness, SERVICE))
            a.cut(REPLICATION)
            for _ in range(2):
                killed = wait_for("the hook", hooks)
                a.run(f"kill -KILL {' '.join(killed)}")
                wait_for("another hook", hooks, until=lambda running: set(running) - set(killed))
            wait_unserved(a, "frozen")
            mark.expect(a, "MQHA1010S", allow=ANY)
            acknowledges_nothing(load, 1)
        load.wait_progress(SERVED_WITHIN_SECONDS)
        a.heal()
    assert_one_broker(load)
