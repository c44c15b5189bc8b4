"""Reports wait for no command and no dead peer, and members of a group may run them."""

import json

from harness import QM
from harness.inventory import SPARE, SPARE_PORT, Exit, await_output, refused

REPORTS = ["status", "list", "group", "links", "history", "audit --last 1", f"uri {QM}", f"compare {QM}",
           "snapshot list", f"logs {QM} --last 1", f"queues {QM}", "keys", "timing", "route status", "ports"]


def test_reports_answer_while_a_command_runs_and_the_next_says_for_whom_it_waits(pair):
    a, b = pair.nodes
    with a.start(f"SUDO_USER=ann exec mqha create {SPARE} --size 64M --port {SPARE_PORT}") as creating:
        await_output(creating, "Defining")
        holder = json.loads(a.run("cat /run/mqha/command-holder").stdout)["pid"]
        a.run(f"kill -STOP {holder}")
        for node in pair.nodes:
            node.run(" && ".join(f"mqha {report}" for report in [*REPORTS, "export"]))
        with b.start(f"mqha clean {QM}") as waiting:
            said = await_output(waiting, "is still running")
            assert f"'mqha create {SPARE}', run by " in said and f" on {a.host_name} at " in said
            a.run(f"kill -CONT {holder}")
            creating.wait(300)
            waiting.wait(300)
    b.power_off()
    a.wait_status({"HA status": "Secondary appliance unavailable"})
    a.run(" && ".join(f"mqha {report}" for report in REPORTS))


def test_a_member_of_the_group_runs_every_report_and_sees_no_secret(pair):
    a = pair.a
    member, other = (f"setpriv --reuid=nobody --regid=nogroup {groups}"
                     for groups in ("--groups=mqha", "--clear-groups"))
    a.run("groupadd --force --system mqha && systemctl start mqha-reports.socket")
    password = a.run(f"mqha password {QM}").stdout.strip()
    said = "".join(a.run(f"{member} mqha {report}").stdout
                   for report in [*REPORTS, "export", "doctor", f"config {QM}", f"dns {QM}", "dr"])
    assert "is ready to fail over" in said and password not in said
    assert a.run(f"{member} mqcli dsphakeys").stdout == a.run("mqcli dsphakeys").stdout
    assert "mqha-support-" in a.run(f"set -o pipefail; {member} mqha support-bundle - | tar -tz").stdout
    for command in (f"password {QM}", f"uri {QM} --with-password", "export --secrets", "timing vm",
                    f"stop {QM}",
                    "support-bundle /tmp/member.tar.gz"):
        refused(a, f"{member} mqha {command}", Exit.DENIED, "only root")
    refused(a, f"{other} mqha doctor", Exit.DENIED, "group mqha")
    a.run(f"{other} mqha status && systemctl stop mqha-reports.socket")
