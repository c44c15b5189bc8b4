"""Reports wait for no command and no dead peer, and members of a group may run them."""

import json
import os
import statistics

import pytest

from harness import QM, wait_for
from harness.inventory import SPARE, SPARE_PORT, Exit, await_output, refused

REPORTS = ["status", "list", "group", "links", "history", "audit --last 1", f"uri {QM}", f"compare {QM}",
           "snapshot list", f"logs {QM} --last 1", f"queues {QM}", "keys", "timing", "route status", "ports"]
COUNT = 32
TIMER = ("import subprocess, sys, time; began = time.monotonic(); "
         "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
         "print(time.monotonic() - began)")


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


def seconds(node, command):
    return float(node.run(f"python3 -c '{TIMER}' mqha {command}").stdout)


@pytest.mark.skipif(not os.environ.get("MQHA_LAB_MEMORY"), reason="32 brokers need MQHA_LAB_MEMORY=3G")
def test_status_and_list_stay_prompt_with_32_queue_managers(pair):
    """It compares medians of the same machine with each other, and asserts no time of its own."""
    a, b = pair.nodes
    pair.spoil()

    def medians(lasts=lambda: True):
        samples = [(seconds(a, "status"), seconds(a, "list")) for _ in range(15) if lasts()]
        assert len(samples) >= 3, "it was over too soon"
        return [statistics.median(column) for column in zip(*samples)]

    for number in range(1, COUNT):
        a.run(f"mqha create Q{number} --size 64M --port {6400 + number}", timeout=600)
    a.run(f"mqha backup {QM} /tmp/many.tar.gz", timeout=600)
    usual = medians()
    with a.start(f"mqha restore /tmp/many.tar.gz --name {SPARE} --port {SPARE_PORT} --size 1G") as restoring:
        await_output(restoring, "Defining")
        during = medians(lambda: restoring.running)
        restoring.wait(900)
    b.power_off()
    wait_for("all to go on alone", lambda: a.run("mqha list").stdout, 600,
             until=lambda seen: seen.count("SERVED(Yes)") == seen.count("appliance unavailable") == COUNT + 1)
    alone = medians()
    print(f"status, list: usually {usual}, during a restore {during}, with the peer dead {alone}")
    assert all(now <= 2 * before for times in (during, alone) for now, before in zip(times, usual))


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
