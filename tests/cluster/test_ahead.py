"""Taking over ahead of Pacemaker: that Pacemaker confirms it, and each way in which it may not."""

import json
import re
from contextlib import contextmanager

import pytest

from harness import QM, Load, fence_device, holds_for, wait_for
from harness.faults import PASSING, RESOURCE, SERVING, holds_floating, is_drbd_8, judge
from harness.inventory import SPARE, SPARE_PORT, broker_pid, delete, report

witnessed = pytest.mark.lab(witness=True)
BROKER = f"mqha-{QM}-broker"
HELPER = "/sys/module/drbd/parameters/usermode_helper"


def signal(node, name, program):
    node.run(f"kill -{name} $(pidof {program})")


@contextmanager
def pacemaker_held(*nodes):
    """Its scheduler decides nothing, and all else goes on."""
    for node in nodes:
        node.run("crm_resource --wait")
    for node in nodes:
        signal(node, "STOP", "pacemaker-schedulerd")
    try:
        yield
    finally:
        for node in nodes:
            if node.powered:
                signal(node, "CONT", "pacemaker-schedulerd")


def went_ahead(node):
    return node.run("journalctl -b -t mqha-agent -o cat").stdout.count("taking over ahead of Pacemaker")


def pacemaker_runs_it_on(node):
    return node.run(f"crm_resource --resource {BROKER} --locate --quiet", check=False).stdout.split()


def expect_confirmed(node, pid):
    """With the same broker, and no failed action."""
    wait_for("Pacemaker to confirm", lambda: (pacemaker_runs_it_on(node), report(node)["ahead"]),
             until=lambda seen: seen == ([node.host_name], False))
    node.run("crm_resource --wait")
    assert broker_pid(node) == pid and not node.status()["HA failed action"]


def cut_and_go_ahead(pair, load):
    pair.a.power_off()
    load.wait_progress()
    return broker_pid(pair.b)


def finish(pair, load):
    pair.a.power_on()
    judge(pair, load)


@pytest.mark.core
def test_clients_are_served_and_told_the_truth_before_pacemaker_confirms(pair):
    def history():
        return [each for each in json.loads(b.run(f"mqha history {QM} --json").stdout)
                if each["to"] == b.host_name]

    b = pair.b
    earlier = history()
    with Load(also=pair.nodes) as load:
        with pacemaker_held(b):
            pid = cut_and_go_ahead(pair, load)
            b.wait_status(SERVING)
            wait_for("the report", lambda: report(b), until=lambda seen: seen["ahead"] and
                     seen["local"]["running"] and seen["clients"]["served"])
            wait_for("the history", history,
                     until=lambda seen: seen != earlier and seen[-1]["cause"] == "peer-lost")
            assert b.host_name not in pacemaker_runs_it_on(b)
            # Pacemaker now has to probe for both resources.
            b.run(f"for part in replica broker; do timeout 2 crm_resource --refresh --force "
                  f"--node {b.host_name} --resource mqha-{QM}-$part; done", check=False)
            holds_for("the score to stay", lambda: b.run(
                f"attrd_updater --query --name master-mqha-{QM}-replica").stdout.count('value="100"') == 1, 2)
        expect_confirmed(b, pid)
        finish(pair, load)


def test_a_move_needs_only_the_stop_from_pacemaker(pair):
    before = went_ahead(pair.b)
    with Load(also=pair.nodes) as load:
        pair.a.run(f"mqha move {QM} {pair.b.host_name}")
        assert went_ahead(pair.b) == before + 1
        expect_confirmed(pair.b, broker_pid(pair.b))
        pair.a.run(f"mqha prefer {QM}")
        judge(pair, load)


def test_maintenance_gives_no_permit_and_one_that_begins_while_ahead_changes_nothing(pair):
    a, b = pair.nodes
    maintain = "crm_attribute --name maintenance-mode "
    meanwhile = f"{PASSING} 3913 MQHA1005I"
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        with pacemaker_held(b):
            pid = cut_and_go_ahead(pair, load)
            b.run(maintain + "--update true")
        mark.expect(b, "MQHA1190W", allow=meanwhile)
        load.wait_progress()
        b.run(maintain + "--delete")
        expect_confirmed(b, pid)
        mark.expect(b, "MQHA1190W MQHA1191I", allow=meanwhile)
        finish(pair, load)

        a.run(maintain + "--update true")
        b.wait_status({"HA control": "Disabled"})
        a.power_off()
        b.wait_status({"HA status": "Secondary appliance unavailable"})
        holds_for("nothing to start", lambda: b.status()["HA role"] == "Secondary", 3)
        b.run(maintain + "--delete")
        load.wait_progress()
        finish(pair, load)


def test_a_fence_device_or_a_constraint_gives_no_permit(pair):
    a, b = pair.nodes
    before = went_ahead(b)
    with Load(also=pair.nodes) as load:
        a.run(f"crm_resource --ban --resource {BROKER} --node {a.host_name}")
        pair.wait_normal(primary=b)
        a.run(f"crm_resource --clear --resource {BROKER}")
        a.run(f"mqha prefer {QM}")
        pair.wait_normal(primary=a)
        with fence_device.installed(a, b):
            wait_for("the device to be known", lambda: b.run("test -e /var/lib/mqha/fencing"))
            a.power_off()
            load.wait_progress()
            assert went_ahead(b) == before
            finish(pair, load)


def test_an_operators_ban_undoes_a_takeover(pair):
    b = pair.b
    with Load(also=pair.nodes) as load:
        with pacemaker_held(b):
            cut_and_go_ahead(pair, load)
            b.run(f"crm_resource --ban --resource {BROKER} --node {b.host_name}")
            b.wait_status({"HA role": "Secondary"})
            assert not holds_floating(b)
        b.run(f"crm_resource --clear --resource {BROKER}")
        load.wait_progress()
        finish(pair, load)


@witnessed
def test_the_only_owner_serves_until_its_peer_can_where_pacemaker_prefers_that(pair):
    """By a rule that mqha does not judge. Pacemaker's promotion of the peer is refused meanwhile."""
    a, b = pair.nodes
    rule = (f'<rsc_location id="shun" rsc="mqha-{QM}-replica-clone"><rule id="shun-rule" role="Promoted" '
            'score="-INFINITY"><expression id="shun-node" attribute="#uname" operation="ne" '
            f'value="{a.host_name}"/></rule></rsc_location>')
    with Load(also=pair.nodes) as load:
        with pacemaker_held(b):
            pid = cut_and_go_ahead(pair, load)
            b.run("cibadmin --create --scope constraints --xml-pipe", stdin=rule)
        b.run("crm_resource --wait")
        holds_for("the only copy to serve", lambda: broker_pid(b) == pid and holds_floating(b), 8)
        a.power_on()
        pair.wait_normal(primary=a, timeout=240)
        a.run("""cibadmin --delete --xml-text '<rsc_location id="shun"/>'""")
        judge(pair, load)


def test_the_agents_finish_when_the_daemon_dies_and_restart_a_broker_that_crashed(pair):
    b = pair.b
    with Load(also=pair.nodes) as load:
        with pacemaker_held(b):
            pid = cut_and_go_ahead(pair, load)
            shortened = b.run(f"cat {HELPER}").stdout.endswith("/mqha-hook\n")
            assert shortened == is_drbd_8(b)
            b.run("systemctl stop mqhad")
            assert b.run(f"cat {HELPER}").stdout == "/sbin/drbdadm\n"
            load.wait_progress()
            b.run(f"kill -KILL {pid}")
        wait_for("another broker", lambda: broker_pid(b) != pid)
        load.wait_progress()
        b.run("systemctl start mqhad")
        finish(pair, load)
    pair.a.run(f"mqha clean {QM}")


@contextmanager
def slow_spare(pair):
    """Its broker loads for as long as /run/slow exists."""
    for node in pair.nodes:
        node.run("mkdir -p /etc/mqha/profiles && install /dev/stdin /usr/local/bin/loading && sync",
                 stdin="#!/bin/sh\nwhile [ -e /run/slow ]; do sleep 0.2; done\n[ ! -e /run/broken ]\n")
    pair.a.run("sed '/^\\[run\\]/a prepare = /usr/local/bin/loading' /usr/share/mqha/profiles/valkey.profile "
               ">/etc/mqha/profiles/slow.profile && sync")
    wait_for("the profile on the peer", lambda: pair.b.run("sync /etc/mqha/profiles/slow.profile"))
    pair.a.run(f"mqha create {SPARE} --size 64M --port {SPARE_PORT} --broker slow")
    yield
    delete(pair.a)
    for node in pair.nodes:
        node.run("rm -rf /etc/mqha/profiles /run/slow /run/broken")


def test_a_slow_start_holds_up_no_other_and_the_agents_finish_for_a_killed_worker(pair):
    a, b = pair.nodes
    with slow_spare(pair), Load(also=pair.nodes) as load:
        b.run("touch /run/slow")
        cut_and_go_ahead(pair, load)
        wait_for("the start to give way", lambda: b.run(f"test -e /run/mqha/{SPARE}.may-give-way"))
        b.run("crm_resource --wait")
        assert b.status(SPARE)["Status"] == "Starting" and not report(b, SPARE)["local"]["running"]
        b.run(f"mqha stop {QM} && mqha start {QM}")

        b.run(f"kill -KILL {broker_pid(b, SPARE, 'starter')}")
        wait_for("Pacemaker to find that", lambda: b.status(SPARE)["HA failed action"])
        b.run("rm /run/slow")
        b.wait_status({"Status": "Running"}, qm=SPARE)
        b.run(f"mqha clean {SPARE}")
        finish(pair, load)
        pair.wait_normal(SPARE, primary=a)

        # A failure after that counts as a failed start, and so moves it.
        a.run(f"mqha stop {SPARE} && touch /run/slow /run/broken")
        with a.start(f"mqha start {SPARE}") as start:
            wait_for("the start to give way", lambda: a.run(f"test -e /run/mqha/{SPARE}.may-give-way"))
            a.run("rm /run/slow")
            start.wait(120)
        pair.wait_normal(SPARE, primary=b)
        # Pacemaker 2.1 may count the report twice, and so reach its limit before it starts it again.
        assert re.search("broker (start failed|ended)", a.status(SPARE)["HA failed action"])


@witnessed
def test_on_fast_a_stall_shorter_than_the_token_ends_with_pacemaker_following(pair):
    a, b = pair.nodes
    a.run("mqha timing fast")
    pair.spoil()
    for node in pair.nodes:
        node.run("sed -i 's/token: .*/token: 30000/' /etc/corosync/corosync.conf")
    a.run("corosync-cfgtool -R")
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        a.pause()
        wait_for("the takeover", lambda: holds_floating(b))
        pid = broker_pid(b)
        a.unpause()
        wait_for("Pacemaker to confirm", lambda: b.run(f"test ! -e /run/mqha/{QM}.broker-ahead"))
        assert "undoing" not in b.run("journalctl -b -t mqha-worker -o cat").stdout, pid
        judge(pair, load)
    assert "AMQ3906S" not in [notice.id for notice in mark.since(b)]


@witnessed
def test_on_fast_nothing_hangs_up_for_a_restart_of_the_daemons_or_early_without_the_witness(pair):
    a, b = pair.nodes

    def hang_ups(node):
        return re.findall(r"nothing for (\d+) ms", node.run("journalctl -b -t mqha-worker -o cat").stdout)

    a.run("mqha timing fast")
    before = hang_ups(a)
    with Load(also=pair.nodes) as load:
        b.run("systemctl restart mqhad mqha-peer")
        pair.wait_normal(primary=a)
        assert hang_ups(a) == before and "Connected" in a.run(f"drbdadm cstate {RESOURCE}").stdout
        pair.witness.run("systemctl stop mqha-witness")
        b.power_off()
        a.wait_status({"HA status": "Secondary appliance unavailable"})
        pair.witness.run("systemctl start mqha-witness")
        load.wait_progress()
        # It says how long DRBD had been quiet, which is the rule that it went by.
        assert all(int(quiet) >= 1100 for quiet in hang_ups(a)[len(before):])
        b.power_on()
        judge(pair, load)
