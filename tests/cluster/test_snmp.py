"""Notices as traps, journald entries and runs of a script; and the state by snmpwalk."""

import json

import pytest

from harness import QM, Load, wait_for
from harness.faults import HEARTBEATS, REPLICATION, service_stopped, wait_partitioned
from harness.inventory import report
from harness.monitoring import (SCRIPT, Receiver, qm_row, start_script, start_snmp, stop_script, stop_snmp,
                                walk, write_script)

MESSAGE_ID = "7d1c5a0e93b84f6aa2c4e8b1605f3d97"
PRIORITIES = {"info": "5", "warning": "4", "error": "3", "severe": "2"}
DAEMON, CAN_FAIL_OVER = "1.1.3.0", "1.1.5.0"
STATUS, ROLE, RUNNING, QM_CAN_FAIL_OVER, VOLUME_PERCENT = 3, 5, 6, 10, 14
OTHER_JOURNAL = "/var/lib/mqha/journals/trial"


@pytest.fixture
def traps(pair):
    """Both nodes send to an snmptrapd on B, over eth0. Gives what has arrived over v2c and over v3."""
    receiver = Receiver(pair.b, pair.nodes)
    for node in pair.nodes:
        start_snmp(node, pair.b)
    yield receiver.routes.values()
    for node in pair.nodes:
        if node.powered:
            stop_snmp(node)
    stop_script(pair.b)
    pair.b.run(f"rm -rf {OTHER_JOURNAL}")
    receiver.close()


def last_numbers(pair):
    return {node: node.notices()[-1].seq for node in pair.nodes}


def flap_heartbeat(pair):
    start = last_numbers(pair)
    for change, told in ((pair.a.cut, "AMQ3904E"), (pair.a.heal, "AMQ3905I")):
        change(HEARTBEATS[0])
        for node in pair.nodes:
            wait_for(f"{told} on {node}", lambda: node.notices(start[node]),
                     until=lambda notices: told in [notice.id for notice in notices])


def wait_walk_agrees(node, other, links, *options):
    """With `mqha status`, and with these states of the three links: 1 for available, 2 for not."""

    def look():
        objects, status = walk(node, *options), report(node)
        place = {node.host_name: 1, other.host_name: 2, None: 3}
        running = {"Running": 1, "Running elsewhere": 2}.get(status["state"], 3)
        said = {2: QM, STATUS: int((status["status_id"] or "00000")[-5:-1]), 4: status["status"],
                ROLE: {"Primary": 1, "Secondary": 2, "None": 3}.get(status["role"]), RUNNING: running,
                7: 1 if status["control"] == "Enabled" else 2, 8: place[status["preferred"]],
                QM_CAN_FAIL_OVER: {None: 0, True: 1, False: 2}[status["can_fail_over"]],
                11: 1 if status["in_sync"] else 2, 15: status["size_mb"],
                VOLUME_PERCENT: status.get("file_system", {}).get("percent", -1),
                21: status["broker"], 22: status["port"],
                23: {None: 0, True: 1, False: 2}[status["clients"]["served"]], 24: status["clients"]["cause"]}
        row = qm_row(objects, QM)
        nodes = {objects.get(f"1.3.1.2.{index}"): objects.get(f"1.3.1.4.{index}") for index in (1, 2)}
        wires = {objects.get(f"1.4.1.2.{index}"): objects.get(f"1.4.1.4.{index}") for index in (1, 2, 3)}
        return {"walked": [{column: row[column] for column in said}, nodes, wires],
                "wanted": [said, {node.host_name: 1, other.host_name: 1 if other.powered else 3},
                           dict(zip((*HEARTBEATS, REPLICATION), links))]}

    wait_for(f"the walk of {node} to agree with its status", look,
             until=lambda seen: seen["walked"] == seen["wanted"])


def wait_journald_agrees(node, since):
    def look():
        lines = node.run(f"journalctl --boot --all --output json --identifier mqhad MESSAGE_ID={MESSAGE_ID}")
        logged = [{name: value for name, value in json.loads(line).items()
                   if name.startswith("MQHA_") or name in ("MESSAGE", "PRIORITY", "SYSLOG_FACILITY")}
                  for line in lines.stdout.splitlines()]
        stored = [{f"MQHA_{name.upper()}": str(value) for name, value in notice.fields.items()
                   if name not in ("text", "time")}
                  | {"MESSAGE": f"{notice.id}: {notice.text}", "SYSLOG_FACILITY": "3",
                     "PRIORITY": PRIORITIES[notice.fields["severity"]]} for notice in node.notices(since)]
        return {"logged": [entry for entry in logged if int(entry["MQHA_SEQ"]) > since], "stored": stored}

    wait_for(f"journald on {node} to have the notices' fields", look,
             until=lambda seen: seen["stored"] and seen["logged"] == seen["stored"])


@pytest.mark.core
def test_a_power_cut_by_trap_walk_journald_and_script(pair, traps):
    a, b = pair.nodes
    script = start_script(b)
    start = last_numbers(pair)
    wait_walk_agrees(a, b, [1, 1, 1])

    # What A raises now has to outlive both its snmpd and its power.
    a.run("systemctl stop snmpd && sync")
    flap_heartbeat(pair)
    for route in traps:
        route.expect(b, "3904 3905")
        assert [trap for trap in route.read(a) if trap["seq"] > start[a] and trap["id"] == "AMQ3904E"] == []
    a.power_off()
    for route in traps:
        route.expect(b, "3905 3904 3904; 3906 3597 3902")
    wait_walk_agrees(b, a, [2, 2, 2], "v3", "snmpbulkwalk")

    a.power_on()
    pair.wait_normal(primary=a)
    for route in traps:
        route.expect(a, "3904 3905 3577 3599 3902")
        for node in pair.nodes:
            route.wait_journal(node, start[node])
    script.wait_journal(b, start[b])
    wait_journald_agrees(b, start[b])


def test_a_partition_by_trap_and_walk(pair, traps):
    a, b = pair.nodes
    start = last_numbers(pair)
    with service_stopped(a, "snmpd"):
        pair.separate()
        with Load(b.address()), Load(a.address()):
            pair.reunite()
            pair.wait_online()
            wait_partitioned(a, b)
    for route in traps:
        route.expect(a, "3906 3597 3596")
        route.expect(b, "3906 3597 3902 3596; 3902 3903")
    for node, other in ((a, b), (b, a)):
        wait_walk_agrees(node, other, [1, 1, 1], "v3")
        assert qm_row(walk(node), QM)[STATUS] == 3596
        wait_for(f"{node} to say that it cannot fail over", lambda: walk(node)[CAN_FAIL_OVER] == 2)

    # A script that is set only now hears of the alarm that stands.
    past = last_numbers(pair)[b]
    heard = start_script(b).expect(b, "3596")
    assert [record for record in heard if record["seq"] <= past and record["severity"] == "info"] == []

    with service_stopped(b, "mqha-snmp"):
        a.run(f"mqcli makehaprimary --no-snapshot {QM}")
        pair.wait_normal(primary=a)
    for route in traps:
        for node in pair.nodes:
            route.expect(node, "3596 3599")
            route.wait_journal(node, start[node])


def test_polls_without_mqhad_and_other_journals(pair, traps):
    b = pair.b
    wait_walk_agrees(b, pair.a, [1, 1, 1])
    for stop, start in (("systemctl stop mqhad", "systemctl start mqhad"),
                        ("systemctl kill --kill-whom=main -s STOP mqhad", "systemctl kill -s CONT mqhad")):
        b.run(stop)
        objects = wait_for("mqhad to be missed", lambda: walk(b, "v2c", "snmpbulkwalk"),
                           until=lambda objects: objects.get(DAEMON) == 2)
        b.run(start)
        row = qm_row(objects, QM)
        assert [row[2], row[STATUS], row[ROLE], row[RUNNING], objects[CAN_FAIL_OVER]] == [QM, 0, 0, 0, 0]
        wait_walk_agrees(b, pair.a, [1, 1, 1])

    def write_journal(time, *notices):
        records = [{"seq": seq, "time": time, "id": name, "severity": "info", "subject": "trial",
                    "text": "A trial"} for seq, name in notices]
        b.run(f"mkdir -p {OTHER_JOURNAL} && cd {OTHER_JOURNAL} && cat > new && mv new notices.jsonl",
              stdin="".join(json.dumps(line) + "\n" for line in [{"format": 1, "after": 0}, *records]))

    write_journal("2026-01-01T00:00:00.000Z", (1, "AMQ3909I"), (5, "AMQ3908I"))
    for route in traps:
        route.expect(b, "3909 MQHA1110W 3908")
    write_journal("2026-01-02T00:00:00.000Z", (1, "AMQ3907I"))
    for route in traps:
        arrived = route.expect(b, "3908 MQHA1111W 3907")
        assert [trap["seq"] for trap in arrived if trap["journal"] == "trial"] == [1, 0, 5, 0, 1]


def test_a_script_that_hangs_or_cannot_run_holds_up_nothing(pair, traps):
    a, b = pair.nodes
    script = start_script(b, '[ "$MQHA_ID" != AMQ3904E ] || { sleep 4321 & wait; }', timeout=3600)

    def hanging():
        return b.run("pgrep --full --exact 'sleep 4321'", check=False).status == 0

    flap_heartbeat(pair)
    for route in traps:
        route.expect(b, "3904 3905")
    wait_for("the script to hang", hanging)
    assert "AMQ3905I" not in [record["id"] for record in script.read(b)]

    # The run that a restart cuts short is repeated, now with a deadline that passes.
    b.run("sed -i 's/^script_timeout.*/script_timeout = 3/' /etc/mqha/mqha.conf")
    b.run("systemctl restart mqha-notify")
    script.expect(b, "3904 3904 3905; MQHA1112E MQHA1113I")
    wait_for("the script's child to be gone", lambda: not hanging())

    start = last_numbers(pair)
    b.run(f"rm {SCRIPT}")
    flap_heartbeat(pair)
    for route in traps:
        failures = [trap["text"] for trap in route.expect(b, "MQHA1112E MQHA1113I MQHA1112E")
                    if trap["id"] == "MQHA1112E"]
        assert "did not finish within 3 s" in failures[0] and "No such file" in failures[-1]
    write_script(b)
    script.wait_journal(b, start[b])
    pair.wait_normal(primary=a)
