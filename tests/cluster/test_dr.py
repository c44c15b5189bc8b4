"""Disaster recovery from the pair to a single machine, at 50 ms and 20 Mbit/s.

`make bench-dr` has the ratios, and test_dr_local.py the roles between two single machines.
"""

import json
import re
from contextlib import suppress

import pytest

from harness import FLOATING, QM, LabError, Load, Mark, holds_for, wait_for
from harness.brokers import PACKAGES
from harness.configuration import logins_required
from harness.dr import (SLOW, WAN, Journal, assert_only_newer_lost, far_of, fill, protect, received, serves,
                        state, stated_safe, wait_copied, wait_state)
from harness.inventory import SPARE, SPARE_FLOATING, Exit, await_output, nothing_left, refused
from harness.monitoring import start_snmp, stop_snmp, walk
from harness.usual import CLIENTS
from harness.web import get, metrics, web_service
from mqlab import group, nameserver

pytestmark = pytest.mark.lab(dr=True)

VOLUME = f"/var/lib/mqha/volumes/{QM}"
LINK = "/var/lib/mqha/dr/link.json"
BETWEEN_ROUNDS = "flock $(ls -t /run/mqha/dr/*.copy-lock | head -n 1)"


@pytest.fixture
def far(pair):
    return protect(pair)


def dr(node, words, qm=QM):
    verb, _, options = words.partition(" ")
    return node.run(f"mqha dr {verb} {qm} {options}", timeout=SLOW).stdout


def drop_snapshots(*nodes):
    for node in nodes:
        for name in set(re.findall(r"mqha-[\w.]+\.dr\b", node.run("lvs -o lv_name").stdout)):
            node.run(f"mqha snapshot drop {name} --yes")


def come_back(pair, far, qm=QM):
    """From Partitioned, with the far site serving."""
    wait_state(pair.a, "Primary", "Partitioned", qm)
    dr(pair.a, "demote --yes", qm)
    wait_state(pair.a, "Secondary", "Normal", qm)
    dr(far, "switch", qm)
    drop_snapshots(*pair.nodes)


@pytest.mark.core
def test_a_switch_there_and_back_loses_nothing(pair, far):
    refused(far, f"mqha start {QM}", Exit.REFUSED, "DR secondary")
    with Load(also=[far]) as load:
        dr(pair.b, "switch")
        load.wait_progress(at=far)
        wait_state(pair.b, "Secondary", "Normal")
        dr(pair.a, "switch")
        load.wait_progress()
        load.stop()
        load.assert_nothing_lost()
    assert not serves(far)
    wait_state(far, "Secondary", "Normal")


def test_clients_are_served_whatever_the_wan_does(pair, far):
    journal = Journal(pair.a)
    notices = Mark(journal)
    dr(pair.a, "add --target 20")
    with Load(timeout=5) as load:
        far.cut("wan")
        notices.expect(journal, "1352; 1360", allow="*")
        load.wait_progress()
        assert "[dr]" in pair.a.run("mqha doctor").stdout
        for _ in range(4):
            for flap in (far.heal, far.cut):
                flap("wan")
                load.wait_progress(count=100)
        far.heal("wan")
        pair.lab.shape_wan(WAN[0], 0.05)
        fill(FLOATING, 2)
        load.wait_progress(count=500)
        pair.lab.shape_wan(*WAN)
        notices.expect(journal, "1352 1350; 1360 1361", allow="*", timeout=120)
        assert len({ack.broker for ack in load.acked}) == 1
        load.assert_nothing_lost()
    dr(pair.a, "add --target 60")


def test_adding_shows_progress_and_removing_leaves_nothing(pair, far):
    dr(pair.b, "remove")
    assert state(pair.a) is None and far.queue_managers() == []
    fill(FLOATING, 8)
    with nothing_left(far), Load() as load:
        assert "to go." in dr(pair.b, "add --rate 500K")
        load.wait_progress()
        load.assert_nothing_lost()
        dr(pair.a, "remove")
    for node in pair.nodes:
        assert not node.run("lvs -o lv_name | grep mqha-dr; dmsetup ls | grep round", check=False).stdout


def test_a_disaster_loses_no_more_than_was_stated_and_the_old_site_stays_barred(pair, far):
    mark = pair.mark()
    with Load(rate=200) as load:
        wait_copied(pair.a)
        load.wait_progress(count=300)
        stated = stated_safe(pair.a)
        for node in pair.nodes:
            node.power_off()
        load.stop()
        stated = max(stated, stated_safe(far))
        dr(far, "promote --yes")
        assert_only_newer_lost(load, far, stated)
    with Load(far.address(), also=[FLOATING, *pair.nodes]) as load:
        pair.lab.each(lambda node: node.power_on())
        wait_state(pair.a, "Primary", "Partitioned", timeout=300)
        pair.a.wait_status({"HA control": "Disabled"})
        assert {ack.address for ack in load.acked} == {far.address()}
        refused(pair.a, f"mqha start {QM}", Exit.REFUSED, "was promoted")
        come_back(pair, far)
        load.wait_progress(at=FLOATING)
        load.stop()
        load.assert_nothing_lost(FLOATING)
    assert [notice for node in pair.nodes for notice in mark.since(node) if "MQHA1021S" in str(notice)] == []


def test_a_serving_pair_stops_when_it_learns_of_a_promotion(pair, far):
    far.cut("wan")
    dr(far, "promote --yes")
    assert serves(pair.a) and serves(far)
    far.heal("wan")
    wait_state(far, "Primary", "Partitioned")
    holds_for("only the far site serves", lambda: [serves(node) for node in (*pair.nodes, far)], 15,
              that=lambda seen: seen == [False, False, True])
    come_back(pair, far)


def read_from_disk(node):
    """Bytes, of the queue manager's logical volume."""
    volume = f"$(dmsetup table mqha.tap.{QM} | cut -d' ' -f4)"
    return int(node.run(f"cat /sys/dev/block/{volume}/stat").stdout.split()[2]) * 512


def test_a_round_reads_and_sends_what_changed_and_not_the_store(pair, far):
    """Only device-mapper's counts can tell of these overwrites."""
    log = f"{VOLUME}/data/ballast"
    pair.a.run(f"head -c 40M /dev/urandom >{log} && sync -f {VOLUME}")
    for _ in range(2):
        wait_copied(pair.a)
    for megabyte in (3, 17, 31):
        sent, read = received(far), read_from_disk(pair.a)
        pair.a.run(f"date >>{log} && dd if=/dev/urandom of={log} bs=300K count=1 seek={megabyte}M "
                   "oflag=seek_bytes conv=notrunc,fdatasync")
        wait_copied(pair.a)
        assert received(far) - sent < 2 << 20 and read_from_disk(pair.a) - read < 30 << 20
        copied = far.run(f"{BETWEEN_ROUNDS} sha256sum {VOLUME}/dr/current/data/ballast").stdout.split()[0]
        assert copied == pair.a.run(f"sha256sum {log}").stdout.split()[0]
    pair.a.run(f"rm {log}")


# Each write replaces the whole file, and spans many of the snapshot's chunks. The file's time is not synced.
OVERWRITER = f"""
import itertools, mmap, os
file, block = os.open("{VOLUME}/data/large", os.O_WRONLY | os.O_CREAT | os.O_DIRECT), mmap.mmap(-1, 1 << 20)
for number in itertools.count(1):
    block[:] = number.to_bytes(8, "big") * (1 << 17)
    os.pwrite(file, block, 0)
    os.fdatasync(file)
    os.system("sleep 0.05")
"""
READER = f"""
data = open("{VOLUME}/dr/current/data/large", "rb").read()
print(*sorted({{int.from_bytes(data[at:at + 8], "big") for at in range(0, len(data), 4096)}}))
"""


def test_a_large_overwrite_does_not_leak_into_a_snapshot(pair, far):
    with pair.a.start("exec python3", stdin=OVERWRITER) as writer:
        wait_for("the first write", lambda: pair.a.run(f"test -s {VOLUME}/data/large"))
        last = 0
        for _ in range(4):
            wait_copied(pair.a)
            numbers = list(map(int, far.run(f"{BETWEEN_ROUNDS} python3", stdin=READER).stdout.split()))
            assert last < numbers[0] and numbers[-1] - numbers[0] <= 1, numbers
            last = numbers[0]
        writer.kill()
    pair.a.run(f"rm {VOLUME}/data/large")


def test_rounds_go_on_after_a_takeover_that_does_not_wait_for_the_wan(pair, far):
    with Load() as load:
        far.cut("wan")
        pair.a.power_off()
        load.wait_progress()
        assert state(pair.b)["role"] == "Primary"
        far.heal("wan")
        before = len(load.acked)
        wait_copied(pair.b)
        assert json.loads(dr(far, "test --json"))["messages"] >= before
        load.assert_nothing_lost()
    pair.a.power_on()
    pair.wait_normal(primary=pair.a)
    wait_copied(pair.a)
    assert "mqha.round" not in pair.b.run("dmsetup ls").stdout


def test_a_pair_can_be_the_far_site(pair, far):
    far.run(f"mqha create {SPARE} --standalone --size 128M --port 7000", timeout=SLOW)
    dr(far, "add", SPARE)
    holder, other = sorted(pair.nodes, key=lambda node: node.status(SPARE)["HA role"] != "Primary")
    with Load(far.address(), 7000, also=pair.nodes) as load:
        holder.power_off()
        wait_copied(far, SPARE)
        holder.power_on()
        for node in pair.nodes:
            node.wait_status({"HA status": "Normal", "DR status": "Normal"}, SPARE, 300)
        dr(other, "switch", SPARE)
        pair.wait_normal(SPARE, primary=holder)  # which it prefers
        load.wait_progress(at=holder)
        dr(far, "switch", SPARE)
        load.wait_progress()
        load.stop()
        load.assert_nothing_lost()
    far.run(f"mqha dr remove {SPARE} && mqha stop {SPARE} && mqha delete {SPARE} --yes", timeout=SLOW)
    assert pair.a.queue_managers() == pair.b.queue_managers() == [QM]


def test_growing_and_a_backup_work_beside_rounds(pair, far):
    pair.spoil()
    with Load() as load:
        pair.a.run(f"mqha grow {QM} 256M && mqha backup {QM} /tmp/q.tar", timeout=SLOW)
        wait_copied(pair.a)
        load.assert_nothing_lost()
    assert json.loads(far.run(f"mqha status {QM} --json").stdout)["size_mb"] == 256
    assert "mqha-dr.json" not in pair.a.run("tar -tf /tmp/q.tar").stdout
    refused(far, f"mqha backup {QM} /tmp/q.tar", Exit.REFUSED, "DR secondary")
    dr(far, "test")


def test_a_dns_name_follows_a_switch(pair, far):
    name, key = f"orders.{nameserver.ZONE}", nameserver.tool("tsig-keygen", "orders")
    try:
        nameserver.create([key])
        pair.a.run(f"mqha dns set {QM} {name} eth0 --server {nameserver.ADDRESS} --key-file -", stdin=key)
        for node in (far, pair.a):
            dr(far, "switch")
            wait_for(f"{name} to point at {node}", lambda: nameserver.resolve(name),
                     until=lambda seen: seen == [node.address()])
        pair.a.run(f"mqha dns remove {QM}")
    finally:
        nameserver.forget()


def test_monitoring_shows_it(pair, far):
    with web_service(pair.b):  # beside mqha-dr, on a port of its own
        series = metrics(pair.b)
        assert series[f'mqha_qm_dr_status{{qm="{QM}",status="Normal"}}'] == 1
        assert series[f'mqha_qm_dr_recovery_point_seconds{{qm="{QM}"}}'] <= 60
        assert get(pair.b, "/").status == 200
    start_snmp(pair.b, pair.a)
    try:
        row = {value for oid, value in walk(pair.b).items() if oid.startswith("1.6.")}
        assert {QM, "Primary", "Normal"} <= row
    finally:
        for node in pair.nodes:
            stop_snmp(node)
    assert pair.b.status().shows({"DR role": "Primary", "DR status": "Normal"})
    assert "dr add" in pair.a.run("mqha audit").stdout + pair.b.run("mqha audit").stdout


@pytest.fixture
def logins(pair):
    with logins_required(pair, far_of(pair)):
        yield


@pytest.mark.usefixtures("logins")
@pytest.mark.lab(dr=True, packages=PACKAGES)
@pytest.mark.parametrize("broker", sorted(CLIENTS))
def test_each_broker_switches_and_survives_a_disaster(pair, broker):
    pair.a.run(f"mqha create {SPARE} --broker {broker} --size 768M --port 7000 && "
               f"mqha address add {SPARE} {SPARE_FLOATING} eth0", timeout=SLOW)
    far = protect(pair, SPARE)
    uri = pair.a.run(f"mqha uri {SPARE} --with-password").stdout.strip()

    def connector(address, port, timeout=30, dial=5):
        return CLIENTS[broker].connect(address, port, timeout, dial, uri=uri.replace(SPARE_FLOATING, address))

    with Load(SPARE_FLOATING, 7000, also=[far], rate=10, timeout=5, dial=0.5, limit=1800,
              connector=connector) as load:
        for serving in (far, SPARE_FLOATING):
            dr(pair.a, "switch", SPARE)
            load.wait_progress(SLOW, at=serving)
        load.stop()
        wait_copied(pair.a, SPARE)
        assert json.loads(dr(pair.a, "test --json", SPARE))["messages"] >= len(load.acked)
        far.cut("wan")
        dr(far, "promote --yes", SPARE)
        load.assert_nothing_lost(far)
        far.heal("wan")
        come_back(pair, far, SPARE)
    dr(pair.a, "remove", SPARE)


def cut_after(node, command, lines, *victims):
    """False if the command ended before it had printed that many."""
    with node.start(command) as job:
        wait_for(f"line {lines} of {command}", lambda: job.stdout.count("\n") >= lines or not job.running,
                 SLOW, interval=0.01)
        if not job.running:
            job.wait(SLOW)
            return False
        for victim in victims:
            victim.power_off()
        with suppress(LabError):
            job.wait(SLOW, check=False)
    for victim in victims:
        victim.power_on()
    return True


def settle(pair):
    """Bring it back to the pair as the manual says, whatever a command left."""
    pair.wait_online(300)

    def step():
        seen = state(pair.a)
        if not seen or seen["role"] != "Secondary" and seen["status"] != "Partitioned":
            dr(pair.a, "add")
        elif seen["status"] == "Partitioned":
            dr(pair.a, "demote --yes")
        elif seen["status"] == "Inactive" and seen["recovery_point_seconds"] is None:
            dr(pair.a, "promote --yes")  # it was demoted with no last round, so there is no switch to finish
        elif seen["status"] == "Inactive" or (seen["role"], seen["status"]) == ("Secondary", "Normal"):
            dr(pair.a, "switch")
        return seen

    wait_for("the pair to be the primary", step, 900,
             until=lambda seen: seen and (seen["role"], seen["status"]) == ("Primary", "Normal"))
    pair.restore()
    drop_snapshots(*pair.nodes)


@pytest.mark.parametrize("site", ["main", "far"])
@pytest.mark.parametrize("verb", ["add", "switch", "promote", "demote", "remove", "test"])
def test_a_command_survives_a_power_cut_at_each_step(pair, far, verb, site):
    victims = pair.nodes if site == "main" else [far]
    for lines in range(0, 20):
        with Load() as load:
            load.stop()
            wait_copied(pair.a)
            if verb == "add":
                dr(pair.a, "remove")
            if verb == "promote":
                dr(pair.a, "demote")
            options = " --yes" if verb in ("promote", "demote") else ""
            typed_on = far if verb in ("promote", "test") else pair.a
            cut = cut_after(typed_on, f"mqha dr {verb} {QM}{options}", lines, *victims)
            settle(pair)
            load.assert_nothing_lost()
            wait_copied(pair.a)
            assert json.loads(dr(far, "test --json"))["messages"] >= len(load.acked)
        if not cut:
            return
    pytest.fail("the command has more steps than were tried")


def cut_once_stored(keeper, node, command, victims):
    """The commands that link print no steps. Each replaces or removes one machine's record of the link."""
    with keeper.start(f"exec 3<{LINK}; echo watching; while [ {LINK} -ef /dev/fd/3 ]; do :; done") as watch:
        await_output(watch, "watching")
        with node.start(command):
            watch.wait(SLOW)
            for victim in victims:
                victim.power_off()
    for victim in victims:
        victim.power_on()


@pytest.mark.parametrize("site", ["main", "far"])
def test_linking_survives_a_power_cut_at_each_step(pair, far, site):
    secret = "echo 9f3c-a71e-05d8-b264 |"
    for keeper in (far, pair.b, pair.a):
        with far.start(f"{secret} mqha dr prepare --secret-file -") as waiting:
            await_output(waiting, "Waiting up to")
            cut_once_stored(keeper, pair.a, f"{secret} mqha dr link {far.address('wan')} --secret-file -",
                            pair.nodes if site == "main" else [far])
        pair.restore()
        group.link_sites(far, pair.a)
        wait_copied(pair.a)


def test_unlinking_survives_a_power_cut_at_each_step(pair, far):
    dr(pair.a, "remove")
    for keeper in (pair.b, pair.a):
        cut_once_stored(keeper, pair.a, "mqha dr unlink", pair.nodes)
        pair.restore()
        pair.a.run("mqha dr unlink")
        for node in pair.nodes:
            assert json.loads(node.run("mqha dr --json").stdout) is None
        group.link_sites(far, pair.a)
    protect(pair)
    wait_copied(pair.a)
