"""Three contenders on an NFSv4 export of a fourth node."""

import json

import pytest

from harness import QM, Load, Mark, wait_for
from harness.contenders import (DIRECTORY, EVERYTHING, LAB, PORT, SLOW, Site, assert_one_node, others,
                                refused, settle)
from harness.load import BrokerError, connect
from harness.waiting import holds_for
from mqlab import nfs

# The firewall would shut in the NFS server, which is no part of mqha.
pytestmark = [pytest.mark.lab(**LAB), pytest.mark.firewall(False)]


@pytest.mark.parametrize("broker", ["valkey", "activemq"])
def test_contenders_survive_each_fault(unpaired, broker):
    unpaired.spoil()
    site = Site(unpaired.lab)
    contenders = site.contenders
    for node, shift in zip(site.nodes[1:], ("+1 hour", "-1 hour")):
        node.run(f"date -s '{shift}'")
    primary, epoch = site.enable(broker, "--memory 256M")

    with site.load(broker) as load:
        def taken_over(among):
            found = settle(among, epoch)
            load.wait_progress(SLOW)
            load.wait_progress(SLOW, at=found[0].host)
            return found

        for signal, victim in (("KILL", "broker"), ("KILL", "guard"), ("STOP", "holder"), ("STOP", "guard")):
            pids = primary.pids()
            primary.signal(signal, pids[victim])
            primary.wait_gone(pids["broker"])
            primary, epoch = taken_over(contenders)
            assert [each for each in contenders if each.has_address()] == [primary]

        notices, old = Mark(*contenders), primary
        old.host.power_off()
        primary, epoch = taken_over(others(contenders, old))
        notices.expect(primary, "1203 3902", allow=EVERYTHING)
        site.power_on(old)
        primary, epoch = settle(contenders)

        notices, old = Mark(*contenders), primary
        old.host.cut(nfs.INTERFACE)
        notices.expect(old, "1202 1210", allow=EVERYTHING)
        assert not old.has_address()
        primary, epoch = taken_over(others(contenders, old))
        refused(old.ask("status", "&>/run/said; code=$?; cat /run/said >&2; exit $code", check=False), 6,
                "has not answered")
        old.host.heal()
        notices.expect(old, "1210 1211", allow=EVERYTHING, timeout=SLOW)
        primary, epoch = settle(contenders)

        site.server.power_off()
        site.server.power_on()
        nfs.start(site.server)
        load.wait_progress(SLOW)
        primary, epoch = settle(contenders)

        # The last broker reads from the server what the cut-off one might have spoiled.
        others(contenders, primary)[0].ask("handover", timeout=SLOW)
        taken_over(contenders)
        load.stop()
        load.assert_nothing_lost()
        assert_one_node(load)
        if broker == "valkey":
            load.assert_one_writer()


def test_the_server_refuses_a_primary_whose_clock_stood_still(unpaired):
    unpaired.spoil()
    contenders = Site(unpaired.lab).contenders
    for count, contender in enumerate(contenders, 1):
        contender.start(f"-p {PORT}")
        old, epoch = settle(contenders[:count])
    survivors = others(contenders, old)
    findings = json.loads(old.ask("check", "--json").stdout)["findings"]
    assert [each["severity"] for each in findings if each["check"] == "refusal"] == ["ok"], findings

    with connect(old.host.address(), PORT) as client:
        client.append("paused", 1)
    broker = old.disable_deadline()
    old.host.pause()
    holds_for(f"{old} to stay paused", lambda: old.host.paused, 3 * nfs.LEASE)
    primary, epoch = settle(survivors, epoch)
    with connect(primary.host.address(), PORT) as client:
        client.append("paused", 2)
    old.host.unpause()

    def stale_copy():
        with connect(old.host.address(), PORT) as client:
            return client.numbers("paused")

    # The old broker lives and takes itself for the primary. Only its failed sync ends it.
    assert wait_for("the old broker to answer", stale_copy) == {1}
    with pytest.raises(BrokerError), connect(old.host.address(), PORT, timeout=60) as client:
        client.append("paused", 3)
    old.wait_gone(broker)

    # The worst moment to wake: it writes all through the takeover, with its files open at the server.
    [last] = others(survivors, primary)
    with Load(primary.host.address(), PORT, timeout=5) as load:
        broker = primary.disable_deadline()
        load.wait_progress()
        settle([last], epoch)
        primary.wait_gone(broker)
        load.stop()
        load.assert_nothing_lost(last.host)
    with connect(last.host.address(), PORT) as client:
        assert client.numbers("paused") == {1, 2}


def test_mounts_owners_and_the_lock_file(unpaired):
    unpaired.spoil()
    site = Site(unpaired.lab)
    contenders = first, second, third = site.contenders
    nfs.mount(first.host, site.server, "vers=3,nolock", "/mnt/old")
    refused(first.host.run(f"mqha contend --dir /mnt/old/orders {QM}", check=False), 4, "before version 4")
    nfs.export(site.server, "root_squash")
    refused(first.ask("", QM, check=False), 4, "no_root_squash")
    nfs.export(site.server)
    for node in site.nodes:
        node.run("echo 2 >/proc/sys/vm/drop_caches")

    second.host.run("usermod -u 1234 $(getent passwd valkey redis | cut -d: -f1) && date -s '+1 hour'")
    primary, epoch = site.enable("valkey")
    refused(third.ask("", f"--node other -p 7001 {QM}", check=False), 4, "not 7001")
    checked = json.loads(first.ask("check", "--json").stdout)
    said = " ".join(finding["text"] for finding in checked["findings"])
    assert checked["trusted"] and "NFSv4" in said and f"1234 on {second}" in said, said
    assert f"seen here: {second}, {third}" in said
    for contender in contenders:
        wait_for(f"{contender} to see a fresh heartbeat", contender.status,
                 until=lambda seen: seen["state"] == "Running" and seen["heartbeat_age_exact"])

    with site.load("valkey") as load:
        for successor in (second, third):
            first.ask("handover", successor.name, timeout=SLOW)
            load.wait_progress(at=successor.host)
        primary, epoch = settle(contenders)

        heartbeat = f"{nfs.EXPORT}/orders/mgr_heartbeat"
        for damage in (f"rm {heartbeat}", f"cp {heartbeat} /srv/copy && mv /srv/copy {heartbeat}"):
            notices = Mark(*contenders)
            site.server.run(damage)
            notices.expect(primary, "1202", allow=EVERYTHING)
            primary, epoch = settle(contenders, epoch)
            load.wait_progress()

        primary.host.run(f"mqha contend disable {QM}", timeout=SLOW)
        settle(others(contenders, primary), epoch)
        load.wait_progress()
        load.stop()
        load.assert_nothing_lost()
        load.assert_one_writer()

    primary.host.run(f"umount {nfs.MOUNT} && mkdir {DIRECTORY}")
    refused(primary.ask("", QM, check=False), 5, "was on NFS")
