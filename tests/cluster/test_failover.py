"""Losing a node, a broker or mqhad, and the journal that has to tell of it."""

import re
from contextlib import contextmanager

import pytest

from harness import FLOATING, QM, Load, Mark, Notice, wait_for
from harness.faults import (HEARTBEATS, REPLICATION, SERVING, judge, lost_a_cancellation, service_stopped,
                            signal_broker, wait_controller_joined, wait_new_broker)
from harness.inventory import broker_pid
from harness.load import connect

JOURNAL = "/var/lib/mqha/journal"


def survive_power_cut(pair):
    with Load(also=pair.nodes) as load:
        load.wait_progress(count=25)
        pair.a.power_off()
        load.wait_progress()
        pair.b.wait_status(SERVING)
        load.assert_nothing_lost()
        pair.a.power_on()
        pair.wait_normal(primary=pair.a)
        load.wait_progress()
        load.assert_nothing_lost()
        load.assert_one_writer()


def kill_mqhad(node):
    pid = wait_for("mqhad to run", lambda: int(node.run("systemctl show -P MainPID mqhad").stdout))
    node.run(f"kill -KILL {pid}")


def last_said(node):
    return {notice.subject: notice.id for notice in node.notices()}


def assert_numbered_without_gaps(node):
    numbers = [notice.seq for notice in node.notices()]
    assert numbers == list(range(numbers[0], numbers[0] + len(numbers)))


def syslog(node):
    return node.run("journalctl --boot --identifier mqhad --output cat").stdout


def flap_heartbeat(pair, interface=HEARTBEATS[0]):
    """A's journal need not work meanwhile. Each node notices the cut in its own time."""
    mark = Mark(pair.b)
    pair.a.cut(interface)
    mark.expect(pair.b, "3904")
    wait_for("A to notice", lambda: pair.a.run("mqha links").stdout.lower(),
             until=lambda shown: "unavailable" in shown)
    pair.a.heal()
    mark.expect(pair.b, "3904 3905")


@contextmanager
def journal_on_full_disk(node):
    """Removing `filler` there makes room. Empty lines use up the rest of the journal's last page."""
    with service_stopped(node, "mqhad"):
        node.run(f"cp -a {JOURNAL} /run/journal-copy && mount -t tmpfs -o size=8m full {JOURNAL} && "
                 f"mv /run/journal-copy/* {JOURNAL}")
        node.run(f"! cat /dev/zero >{JOURNAL}/filler && ! yes '' >>{JOURNAL}/notices.jsonl")
    yield
    with service_stopped(node, "mqhad"):
        node.run(f"cp {JOURNAL}/notices* /run/journal-copy && umount {JOURNAL} && "
                 f"mv /run/journal-copy/* {JOURNAL} && rmdir /run/journal-copy && sync")


@pytest.mark.core
def test_power_cut_loses_nothing(pair):
    survive_power_cut(pair)


@pytest.mark.core
def test_power_cut_loses_messages_if_the_broker_does_not_sync(pair):
    """Shows that the scenario above can fail. The setting ends with the broker's process."""
    with connect(FLOATING) as client:
        client.call("CONFIG", "SET", "appendfsync", "no")
    with pytest.raises(AssertionError, match="acknowledged messages are lost"):
        survive_power_cut(pair)


def test_secondary_loses_power_and_returns(pair):
    mark = pair.mark()
    with Load() as load:
        pair.b.power_off()
        mark.expect(pair.a, "3904 3904; 3906 3597; 3576", allow="3594")
        load.wait_progress()
        meanwhile = Mark(pair.a)
        pair.b.power_on()
        pair.wait_normal(primary=pair.a)
        meanwhile.expect(pair.a, "3905 3907; 3577 3598 3599", allow="3594")
        mark.expect(pair.b, "3577 3592 3598 3599", allow="3576 3594 3569 3903")
        load.assert_nothing_lost()
    assert len({ack.broker for ack in load.acked}) == 1


@pytest.mark.parametrize("signal", [pytest.param("KILL", id="crashed", marks=pytest.mark.core),
                                    pytest.param("STOP", id="hung")])
def test_failed_broker_is_restarted_in_place(pair, signal):
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        wait_new_broker(pair.a, signal_broker(pair.a, signal), timeout=120)
        load.wait_progress()
        mark.expect(pair.a, "MQHA1020E")
        load.assert_nothing_lost()
        load.assert_one_writer()
    pair.a.run(f"mqcli cleanha -m {QM}")
    pair.wait_normal(primary=pair.a)
    mark.expect(pair.a, "MQHA1020E MQHA1022I")
    mark.expect(pair.b, "")


def test_killing_mqhad_moves_nothing(pair):
    mark, broker = pair.mark(), broker_pid(pair.a)
    for node in pair.nodes:
        kill_mqhad(node)
    pair.wait_normal(primary=pair.a)
    for node in pair.nodes:
        mark.expect(node, "", settle=2)
    assert broker_pid(pair.a) == broker


def test_score_returns_after_pacemakers_controller_is_killed(pair):
    def controller(node):
        return node.run("pidof pacemaker-controld", check=False).stdout.split()

    # First the node that is not the DC, whose scores the DC erases.
    dc = pair.a.run("crmadmin --dc_lookup --quiet").stdout.strip()
    for node in sorted(pair.nodes, key=lambda node: node.name == dc):
        node.run(f"mqcli sethapreferred {QM}")
        pair.wait_normal(primary=node)
        node.run("crm_resource --wait")
        node.run("systemctl restart mqhad")  # The new one has sent no score.
        pair.wait_normal(primary=node)
        [pid] = controller(node)
        node.run(f"kill -KILL {pid}")
        wait_for("a new controller", lambda: controller(node), until=lambda pids: pids and pid not in pids)
        wait_controller_joined(node)
        pair.wait_online()
        wait_for("both scores in the CIB", lambda: node.run("cibadmin --query --scope status").stdout,
                 until=lambda status: len(re.findall(r'name="master-mqha-[^"]*" value="\d', status)) == 2)
        node.run("crm_resource --wait")
        pair.wait_normal(primary=node)


def test_mqhad_killed_during_a_failover(pair):
    mark = pair.mark()
    with Load(also=pair.nodes) as load:
        pair.a.power_off()
        mark.expect(pair.b, "3904", allow="3906 3597 3576 3594 3902")
        stored = pair.b.notices()
        kill_mqhad(pair.b)
        load.wait_progress()
        pair.b.wait_status(SERVING | {"HA status": "Secondary appliance unavailable"})
        mark.expect(pair.b, "3904 3904; 3906; 3597; 3576; 3902", allow="3594", settle=2)
        load.assert_nothing_lost()
        load.assert_one_writer()
    assert len({ack.broker for ack in load.acked}) == 2
    assert pair.b.notices()[:len(stored)] == stored
    assert_numbered_without_gaps(pair.b)
    truth = {f"status:{QM}": "AMQ3597E", f"role:{QM}": "AMQ3902I", f"replication:{QM}": "AMQ3576E",
             "peer": "AMQ3906S", "heartbeat:eth13": "AMQ3904E", "heartbeat:eth17": "AMQ3904E"}
    assert truth.items() <= last_said(pair.b).items()


def test_journal_survives_a_torn_tail(pair):
    mark = pair.mark()
    with service_stopped(pair.a, "mqhad"):
        stored = pair.a.notices()
        pair.a.run(f"cat >>{JOURNAL}/notices.jsonl", stdin=f'{{"seq":{stored[-1].seq + 1},"time":"20')
        assert pair.a.notices() == stored
    pair.wait_normal(primary=pair.a)
    flap_heartbeat(pair)
    said = mark.expect(pair.a, "3904 3905")
    assert pair.a.notices() == stored + said
    assert_numbered_without_gaps(pair.a)


def test_journal_survives_a_full_disk(pair):
    mark = pair.mark()
    with journal_on_full_disk(pair.a):
        pair.wait_normal(primary=pair.a)
        flap_heartbeat(pair)
        wait_for("mqhad to complain", lambda: syslog(pair.a), until=lambda log: "kept in memory" in log)
        assert pair.a.status()["HA status"] == "Normal"
        assert mark.since(pair.a) == []
        pair.a.run(f"rm {JOURNAL}/filler")
        mark.expect(pair.a, "3904 3905")
    assert_numbered_without_gaps(pair.a)


def test_journal_follower_and_syslog_agree_on_a_burst_of_notices(pair):
    mark, after = pair.mark(), pair.b.notices()[-1].seq
    with pair.b.start(f"mqha events --follow --json --after {after}") as follower:
        for interface in HEARTBEATS:
            flap_heartbeat(pair, interface)
        pair.b.run("mqcli sethagrp -s && mqcli sethagrp -r")
        pair.wait_normal(primary=pair.a)
        said = mark.expect(pair.b, "3904 3905 3904 3905 3911 3569 3591 3909 3577 3599",
                           allow="3576 3594 3903 3592 3598")
        wait_for("the follower to catch up", lambda: follower.stdout.count("\n") >= len(said))
        assert [Notice.parse(line) for line in follower.stdout.splitlines()] == said
    lines = [f"{notice.id}: {notice.text}" for notice in said]
    wait_for("the same in syslog", lambda: re.findall(r"(?m)^(?:AMQ|MQHA)\d{4}.*", syslog(pair.b)),
             until=lambda logged: logged[-len(lines):] == lines)
    assert_numbered_without_gaps(pair.b)
    truth = {f"status:{QM}": "AMQ3599I", f"role:{QM}": "AMQ3903I", f"replication:{QM}": "AMQ3577I",
             "suspension": "AMQ3909I", "heartbeat:eth13": "AMQ3905I", "heartbeat:eth17": "AMQ3905I"}
    assert truth.items() <= last_said(pair.b).items()


@pytest.mark.lab(witness=True)
def test_a_takeover_does_not_wait_for_a_cancellation_that_pacemaker_loses(pair):
    """A's monitor, which B started as the DC, fails just before the nodes join with A as the DC."""
    def wait_logged(text):
        wait_for(f"Pacemaker to log '{text}'", lambda: a.run(f"journalctl --boot --grep '{text}'"))

    a, b = pair.nodes
    with Load(also=pair.nodes) as load:
        for node in pair.nodes:
            node.power_off()
            load.wait_progress()
            node.power_on()
            pair.wait_normal(primary=a)
            pair.wait_witnessed()
            a.run("crm_resource --wait")
        # Neither mqhad nor the scheduler may deal with the failure before the join.
        with service_stopped(a, "mqhad"):
            a.cut(*HEARTBEATS, REPLICATION)
            load.wait_progress(at=b)
            b.run("crm_resource --wait")
            a.run("crm_attribute --name transition-delay --update 8s")
            a.heal(REPLICATION)
            wait_logged("expected .Promoted. but got")
            a.heal(*HEARTBEATS)
            wait_logged("Initiating cancel operation .*replica_monitor_10000")
            a.run("crm_attribute --name transition-delay --delete")
        pair.wait_normal(primary=b)
        load.wait_progress(at=b)
        b.power_off()
        load.wait_progress(at=a)
        assert not lost_a_cancellation(a, 300), "the takeover has waited for Pacemaker"
        wait_for("Pacemaker to give the cancellation up", lambda: lost_a_cancellation(a, 300), 240)
        b.power_on()
        judge(pair, load)
