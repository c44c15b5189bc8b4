"""Contenders on a local directory, in namespaces of this host and with its Redis. This needs no lab."""

import json
from contextlib import ExitStack

import pytest

from harness import FLOATING, QM, Mark, boxes, wait_for
from harness.contenders import (DIRECTORY, EVERYTHING, PORT, Contender, assert_one_node, boxed_load, others,
                                refused, settle)
from mqlab import product
from mqlab.nfs import MOUNT

HEARTBEAT = f"{DIRECTORY}/mgr_heartbeat"
BRISK = f"-p {PORT} --heartbeat 0.5 --deadline 6"
PATIENT = f"-p {PORT} --heartbeat 0.5 --deadline 600"  # longer than any wait here, so only proof will do
RELEASED = "b01c6c0239f2124de2e270924a193804a8d28ed7"
NOBODY = "setpriv --reuid nobody --regid nogroup --clear-groups env HOME=/run/home"


@pytest.fixture
def machines():
    """The clients' box, and three machines."""
    with ExitStack() as stack:
        site, hosts = boxes.make(stack, 3)
        site.run(f"mkdir {DIRECTORY}")
        yield site, hosts
        print(site.run("tail -n 60 /mnt/*.log", check=False).stdout)


def contend(hosts, options):
    """They start together, so any of them may found the queue manager."""
    contenders = [Contender(host) for host in hosts]
    for contender in contenders:
        contender.start(options)
    primary, epoch = settle(contenders)
    primary.ask("address", f"{FLOATING} eth0")
    return contenders, primary, epoch


def loaded(site, contenders):
    return boxed_load(site, contenders[0], also=[each.host.address() for each in contenders])


def judge(load):
    load.wait_progress()
    load.stop()
    load.assert_nothing_lost()
    load.assert_one_writer()
    assert_one_node(load)


def log_inode(site):
    """With its birth, since the number is used again."""
    return site.run(f"stat -c '%i %w' {DIRECTORY}/terms/*/appendonlydir/*.incr.aof").stdout


@pytest.mark.core
def test_crashes_and_handovers_wait_for_no_deadline(machines):
    site, hosts = machines
    contenders, primary, epoch = contend(hosts, PATIENT)
    never_copied = log_inode(site)
    with loaded(site, contenders) as load:
        for victims in (["broker"], ["supervisor"], ["serving"], ["holder"], ["guard"], ["guard", "holder"]):
            pids, notices = primary.pids(), Mark(*contenders)
            primary.signal("STOP", *(pids[name] for name in victims if len(victims) > 1))
            primary.signal("KILL", *(pids[name] for name in victims))
            primary.wait_gone(*(pid for name, pid in pids.items() if name != "guard"))
            if "guard" in victims:
                primary.start(PATIENT)
            else:
                notices.expect(primary, "1202", allow=EVERYTHING)
            if victims == ["broker"]:
                notices.expect(primary, "1020 1202", allow=EVERYTHING)
            primary, epoch = settle(contenders, epoch)
            notices.expect(primary, "3902 1200", allow=EVERYTHING)
            load.wait_progress()
            assert [each for each in contenders if each.has_address()] == [primary]

        for successor in others(contenders, primary):
            notices = Mark(*contenders)
            assert f"running on {successor}" in primary.ask("handover", successor.name).stdout
            notices.expect(primary, "1201 3903")
            primary, epoch = settle(contenders, epoch)
            assert primary is successor
            assert site.run(f"head -1 {DIRECTORY}/mgr_primary_node").stdout == f"{primary}\n"
            load.wait_progress(at=primary.host.address())

        pids, notices = primary.pids(), Mark(primary)
        primary.signal("TERM", pids["guard"])
        primary.wait_gone(*pids.values())
        notices.expect(primary, "1201 3569")
        settle(others(contenders, primary), epoch)
        assert not primary.has_address()
        assert log_inode(site) == never_copied
        judge(load)


def test_stopped_processes_and_a_dead_machine(machines):
    site, hosts = machines
    contenders, primary, epoch = contend(hosts, BRISK)
    with loaded(site, contenders) as load:
        for victims in (["holder"], ["serving"], ["supervisor"], ["guard"],
                        ["guard", "holder", "serving", "supervisor", "broker"]):
            pids, old = primary.pids(), primary
            old.signal("STOP", *(pids[name] for name in victims))
            settle(others(contenders, old), epoch)
            old.wait_gone(pids["broker"])
            wait_for(f"{old} to lose the address", lambda: not old.has_address())
            old.signal("CONT", *pids.values())
            if "guard" in victims:
                old.wait_gone(*pids.values())
                old.start(BRISK)
            primary, epoch = settle(contenders, epoch)
            load.wait_progress()

        before, notices = log_inode(site), Mark(*contenders)
        primary.host.power_off()
        survivors = others(contenders, primary)
        primary, epoch = settle(survivors, epoch)
        notices.expect(primary, "1203 3902", allow=EVERYTHING)
        assert log_inode(site) != before
        assert "Not running:" in primary.ask("status").stdout
        judge(load)


def test_a_deleted_replaced_or_overwritten_lock_file(machines):
    site, hosts = machines
    contenders, primary, epoch = contend(hosts, BRISK)
    with loaded(site, contenders) as load:
        # The copy names a primary whose end is proven.
        site.run(f"cp {HEARTBEAT} {MOUNT}/old")
        primary.ask("handover")
        primary, epoch = settle(contenders, epoch)
        for damage, told in ((f"mv {MOUNT}/old {HEARTBEAT}", "deleted or replaced"),
                             (f"rm {HEARTBEAT}", "deleted or replaced"),
                             (f"echo >{HEARTBEAT}", "overwritten")):
            notices, old = Mark(*contenders), primary
            load.wait_progress()
            site.run(damage)
            said = notices.expect(old, "1202", allow=EVERYTHING)
            assert any(f"{HEARTBEAT} was {told}" in notice.text for notice in said), said
            primary, epoch = settle(contenders, epoch)
            notices.expect(primary, "1203 3902", allow=EVERYTHING)
        judge(load)


def test_a_full_and_a_hung_directory(machines):
    site, hosts = machines
    contenders, primary, epoch = contend(hosts, BRISK)
    with loaded(site, contenders) as load:
        notices = Mark(*contenders)
        site.run(f"cat /dev/zero >{MOUNT}/filler; sync -f {MOUNT}; cat /dev/zero >>{MOUNT}/filler",
                 check=False)
        said = notices.expect(primary, "1212; 1020", allow=EVERYTHING)
        assert any(f"{DIRECTORY} is full" in notice.text for notice in said), said
        site.run(f"rm {MOUNT}/filler")
        notices.expect(primary, "1212 1213", allow=EVERYTHING)
        load.wait_progress()
        primary, epoch = settle(contenders, epoch)

        notices = Mark(*contenders)
        site.run(f"fsfreeze --freeze {MOUNT}")
        try:
            said = notices.expect(primary, "1202 1210", allow=EVERYTHING)
            assert any(f"{DIRECTORY} has not answered" in notice.text for notice in said), said
            assert not primary.has_address()
            for standby in others(contenders, primary):
                notices.expect(standby, "1210")
            assert primary.status()["state"] == "Heartbeat overdue"
            # Its process hangs on, and would keep a pipe open.
            refused(primary.ask("check", "&>/run/said; code=$?; cat /run/said >&2; exit $code", check=False),
                    6, "has not answered")
        finally:
            site.run(f"fsfreeze --unfreeze {MOUNT}")
        settle(contenders, epoch)
        for contender in contenders:
            notices.expect(contender, "1210 1211", allow=EVERYTHING)
        judge(load)


@pytest.mark.skipif(not product.find_commit(RELEASED),
                    reason=f"the released commit {RELEASED[:7]} is not in this tree's git history")
def test_a_released_directory_is_migrated_once_every_contender_is_upgraded(machines):
    site, hosts = machines
    released = boxes.installed_commit(RELEASED)
    for host in hosts:
        host.run(f"mount --bind {released} /usr/local")
    contenders, primary, epoch = contend(hosts[:2], BRISK)
    [standby], outsider = others(contenders, primary), Contender(hosts[2])

    def stop(contender):
        [pid] = [each["pid"] for each in contender.status()["contenders"] if each["node"] == contender.name]
        contender.signal("TERM", pid)
        contender.wait_gone(pid)

    with loaded(site, contenders) as load:
        stop(standby)
        standby.host.run("umount -l /usr/local")
        standby.start(BRISK)
        settle(contenders)
        for successor in (standby, primary):
            standby.ask("handover", successor.name)
            load.wait_progress(at=successor.host.address())
        _, epoch = settle(contenders, epoch)
        stop(primary)
        _, epoch = settle([standby], epoch)
        assert f"{primary} last ran an older mqha" in standby.ask("status").stdout
        assert standby.status()["data"] == f"{DIRECTORY}/data"

        primary.host.run("umount -l /usr/local")
        primary.start(BRISK)
        settle(contenders)
        load.wait_progress()
        assert standby.status()["migration_obstacle"] is None
        standby.host.power_off()
        _, epoch = settle([primary], epoch)
        assert primary.status()["data"] == f"{DIRECTORY}/terms/{epoch}"

        # By the command, and as its unit starts it.
        refused(outsider.ask("", QM, check=False), 1, "upgrade this node")
        settings = json.dumps({"format": 1, "name": QM, "directory": DIRECTORY, "node": outsider.name,
                               "heartbeat": "1", "deadline": "10"})
        refused(outsider.host.run(f"/usr/local/libexec/mqha/mqha-contend run '{settings}'", check=False), 1,
                "upgrade this node")
        judge(load)

    stop(primary)
    site.run(f"rm {DIRECTORY}/definition.json")
    for contender in (outsider, primary):
        refused(contender.ask("", QM, check=False), 4, "has data but no definition.json")


def test_a_takeover_waits_for_room_to_copy(machines):
    site, hosts = machines
    contenders, primary, epoch = contend(hosts[:2], BRISK)
    [standby] = others(contenders, primary)
    with loaded(site, contenders) as load:
        site.run(f"head -c 16M /dev/urandom | tee {MOUNT}/filler >{primary.status()['data']}/large; sync -f "
                 f"{MOUNT}")
        notices = Mark(standby)
        primary.host.power_off()
        said = notices.expect(standby, "1203; 1020", allow=f"{EVERYTHING} 1212")
        assert any("cannot copy" in notice.text and "No space" in notice.text for notice in said), said
        site.run(f"rm {MOUNT}/filler")
        settle([standby], epoch)
        assert site.run(f"stat -c %s {standby.status()['data']}/large").stdout == f"{16 << 20}\n"
        judge(load)


def test_refusals_reports_and_configuration(machines):
    site, hosts = machines
    outsider = Contender(hosts[2])
    refused(outsider.ask("status", check=False), 3, "holds no queue manager")
    contenders, primary, epoch = contend(hosts[:2], PATIENT)
    [standby] = others(contenders, primary)
    for arguments, status, part in ((f"-p 7001 {QM}", 4, f"has port {PORT}, not 7001"),
                                    (f"--broker nats {QM}", 4, "has the broker valkey"),
                                    ("OTHER", 4, f"holds queue manager {QM}"),
                                    (f"--node {primary} {QM}", 4, "already runs"),
                                    (f"--deadline 2 {QM}", 2, "from 4 to 600")):
        refused(outsider.ask("", arguments, check=False), status, part)
    refused(standby.ask("", QM, check=False), 4, "already runs")
    refused(standby.ask("handover", "nobody", check=False), 3, "not a standby")
    refused(standby.ask("apply", check=False), 4, f"run this on {primary}")
    refused(primary.ask("address", "10.99.0.1 eth0", check=False), 2, "subnet")
    refused(Contender(hosts[2], as_user=NOBODY).ask("", QM, check=False), 4, "cannot be trusted")

    for asker in (primary, standby, outsider):
        seen = wait_for("an exact age", asker.status, until=lambda seen: seen["heartbeat_age_exact"])
        assert (seen["primary"], seen["standbys"], seen["addresses"]) == \
            (primary.name, [standby.name], [f"{FLOATING}@eth0"])
    assert outsider.ask("uri").stdout.split() == [f"redis://box{n}:{PORT}" for n in (1, 2)]
    checked = json.loads(outsider.ask("check", "--json").stdout)
    assert checked["trusted"] and {each["severity"] for each in checked["findings"]} == {"ok"}, checked
    assert "box1, box2" in checked["findings"][-1]["text"]

    edited = json.loads(standby.ask("config", "--json").stdout)["directory"] + "/valkey.conf"
    with boxed_load(site, primary) as load:
        site.run(f"echo no-such-setting >{edited}")
        refused(primary.ask("apply", check=False), 1, "last working configuration")
        load.wait_progress()
        site.run(f"echo appendfsync no >{edited}")
        refused(primary.ask("apply", check=False), 4, "--yes")
        primary.ask("apply", "--yes")
        assert settle(contenders) == (primary, epoch)
        primary.ask("handover")
        assert "appendfsync no" in wait_for("a warning", lambda: standby.status()["warnings"])[0]
        load.wait_progress()
        load.assert_nothing_lost()
    primary.ask("address", f"{FLOATING} --remove")
    assert not standby.has_address()


def test_a_dns_name_follows(machines):
    site, hosts = machines
    contenders, primary, epoch = contend(hosts[:2], PATIENT)
    [standby] = others(contenders, primary)
    with boxes.nameserver(site) as (key, published):
        primary.ask("dns", f"orders.lab.test eth0 --server {site.address()} --key-file -", stdin=key)
        assert published() == primary.host.address()
        primary.ask("handover")
        wait_for("the name to follow", lambda: published() == standby.host.address())
    notices = Mark(primary)
    primary.ask("handover")
    notices.expect(primary, "1080", allow=EVERYTHING)
    assert "is not updated" in wait_for("the problem", lambda: standby.ask("status").stdout,
                                        until=lambda said: "DNS name:" in said)
    assert "left for you" in primary.ask("dns", "--remove").stderr
    notices.expect(primary, "1080 1081", allow=EVERYTHING)


@pytest.mark.core
def test_without_root_on_one_machine(machines):
    site, [host, *_] = machines
    host.run(f"install -d -o nobody /run/home && chown nobody {DIRECTORY}")
    contenders = [Contender(host, node, NOBODY) for node in ("one", "two")]
    for contender in contenders:
        contender.start(PATIENT)
    primary, epoch = settle(contenders)
    with boxed_load(site, primary, host.address()) as load:
        pids = primary.pids()
        primary.signal("KILL", pids["guard"])
        successor, _ = settle(others(contenders, primary), epoch)
        load.wait_progress()
        load.assert_nothing_lost()
        load.assert_one_writer()
    assert "AMQ3902I" in successor.said()
    refused(successor.ask("address", f"{FLOATING} eth0", check=False), 7, "root")
    assert host.run("ls /run/home/.local/state/mqha/journals").stdout.split() == [f"{QM}.one", f"{QM}.two"]
    assert host.run("ls -d /run/mqha /var/lib/mqha", check=False).stdout == ""
